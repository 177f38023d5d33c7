// Builds the page's texts, in English or in Ukrainian.

import { label, make, write } from "./dom.js";
import { ENGLISH } from "./english.js";
import { RESULTS, SIDES, isCell, parseTurn, pieceOf, sideOf } from "./notation.js";
import { UKRAINIAN } from "./ukrainian.js";

/** @import { Ending, Preset, Problem, Settings } from "./engine.js" */
/** @import { Player } from "./game.js" */
/** @import { Position } from "./notation.js" */

let language = "en";

export const languageCode = () => language;

/** @type {(code: string) => void} */
export function setLanguage(code) {
  language = code.startsWith("uk") ? "uk" : "en";
}

/** @type {(key: string) => boolean} */
const isKnown = (key) => Object.hasOwn(ENGLISH, key);

/** @type {(key: string, values?: Record<string, string | number>) => string} */
export function word(key, values = {}) {
  /** @type {Record<string, string>} */
  const words = language === "uk" ? UKRAINIAN : ENGLISH;
  return isKnown(key)
    ? words[key].replace(/\{(\w+)\}/g, (_, name) => String(values[name] ?? ""))
    : key;
}

/** Fills in the fixed parts of the page. */
export function translate() {
  if (document.body.dataset.language === language) return;
  document.body.dataset.language = language;
  document.documentElement.lang = language;
  document.title = word("title");
  document
    .querySelectorAll("[data-word]")
    .forEach((part) => write(part, word(part.getAttribute("data-word") ?? "")));
  for (const part of document.querySelectorAll("[data-name]")) {
    label(part, word(part.getAttribute("data-name") ?? ""));
  }
}

/** @type {(letter?: string) => string} */
export const pieceName = (letter) =>
  letter ? `${word(letter.toLowerCase())} (${word(SIDES[sideOf(letter)])})` : word("empty");

/** @type {(rules: unknown) => boolean} */
const isPreset = (rules) => isKnown(`preset_${rules}`);

/** @type {(rules: unknown) => string} */
export const rulesName = (rules) => word(isPreset(rules) ? `preset_${rules}` : "house_rules");

/**
 * The settings of the base game.
 * @type {Record<string, unknown>}
 */
const BASE_SETTINGS = {
  pieces: 12,
  captures_to_win: 10,
  generals: false,
  fortress: false,
  long_lines: "allowed",
  protect_lines: false,
  must_capture: false,
  placement_lines: "allowed",
  step_back: "allowed",
  quiet_limit: 100,
  repetitions: 3,
};

/**
 * Describes the board and every setting that differs from the base game. Empty for a preset.
 * @type {(rules: unknown, settings: Settings) => string}
 */
export function houseRulesText(rules, settings) {
  if (isPreset(rules)) return "";
  const changes = Object.entries(settings).filter(
    ([key, value]) => key in BASE_SETTINGS && value !== BASE_SETTINGS[key],
  );
  const phrases = changes.map(([key, value]) => {
    const forValue = `house_${key}_${value}`;
    return word(isKnown(forValue) ? forValue : `house_${key}`, asValues(settings));
  });
  return [`${settings.columns} × ${settings.rows}`, ...phrases].join(" · ");
}

/** @type {(settings: Settings) => Record<string, string>} */
const asValues = (settings) =>
  Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, String(value)]));

/** @type {(preset: Preset) => string} */
export const aboutPreset = ({ rules, settings }) =>
  houseRulesText(rules, settings) || word(`about_${rules}`);

/** @type {(presets: Preset[]) => HTMLElement[]} */
export const presetOptions = (presets) =>
  presets.map(({ name, rules }) => make("option", { value: name }, rulesName(rules)));

/** @type {(players: Player[], side: number) => string} */
export function playerName(players, side) {
  const { level, name } = players[side];
  if (level) return word("bot_name", { level });
  return name ?? word(players[1 - side].level ? "you" : SIDES[side]);
}

/**
 * A turn as a sentence: as a `report` of what was played, or as `advice`.
 * @type {(text: string, before: Position, mood: "report" | "advice") => string}
 */
export function turnText(text, before, mood) {
  const turn = parseTurn(text);
  /** @type {(letter?: string) => string} */
  const object = (letter = "n") => word(`the_${letter.toLowerCase()}`);
  const values = {
    ...turn,
    side: word(SIDES[before.mover]),
    piece: object(pieceOf(turn, before)),
    prey: object(before.pieces[turn.victim]),
  };
  const arrival = word(`${mood}_${isCell(turn.from) ? "move" : "place"}`, values);
  return `${arrival}${turn.victim ? word(`${mood}_capture`, values) : ""}.`;
}

/**
 * `humanSide` is the user's side in a game against the bot, or else -1.
 * @type {(ending: Ending, humanSide: number) => string}
 */
export function endingText({ result, reason }, humanSide) {
  const winner = [0, -1, 1][RESULTS.indexOf(result)];
  let outcome;
  if (winner < 0) outcome = "draw";
  else if (humanSide < 0) outcome = `${SIDES[winner]}_wins`;
  else outcome = winner === humanSide ? "won" : "lost";
  const loser = word(SIDES[1 - winner] ?? "");
  return `${word(outcome)}: ${word(`by_${reason}`, { side: loser })}.`;
}

/** @type {(proven: {result: string, turns: number | null}) => string} */
export function provenText({ result, turns }) {
  if (result === RESULTS[1]) return word("proven_draw");
  const verdict = word(`${SIDES[result === RESULTS[0] ? 0 : 1]}_will_win`);
  return turns === null
    ? word("proven_win_in_time", { verdict })
    : word("proven_win", { verdict, turns });
}

/**
 * Says why the engine refused. With `isPlaced`, it also says at which turn of a list.
 * @type {(problem: Problem, isPlaced?: boolean) => string}
 */
export function causeText({ code, values }, isPlaced = false) {
  const side = word(String(values.side ?? "").toLowerCase());
  // The engine's name for rules that are not a preset would mean nothing to a player.
  const rules = isPreset(values.rules)
    ? word("named_rules", { name: rulesName(values.rules) })
    : word("unnamed_rules");
  const given = String(values.given ?? "").replaceAll("`", "");
  const cause = word(isKnown(`error_${code}`) ? `error_${code}` : "error_failure", {
    ...values,
    side,
    rules,
    given,
  });
  return isPlaced && values.number ? `${word("at_turn", values)} ${cause}` : cause;
}

/** @type {(settings: Settings) => string[]} */
export function rulesText(settings) {
  const applies = {
    board: true,
    placement: true,
    no_placed_lines: settings.placement_lines === "forbidden",
    movement: true,
    capture: true,
    step_back_no_capture: settings.step_back === "no_capture",
    step_back_forbidden: settings.step_back === "forbidden",
    must_capture: settings.must_capture,
    may_decline: !settings.must_capture,
    no_fours: settings.long_lines === "forbidden",
    protect_lines: settings.protect_lines,
    generals: settings.generals,
    fortress: settings.fortress,
    win: true,
    quiet: true,
    repetition: settings.repetitions > 0,
    ours: true,
  };
  return Object.entries(applies).flatMap(([name, isInForce]) =>
    isInForce ? [word(`rule_${name}`, asValues(settings))] : [],
  );
}
