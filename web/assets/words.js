// Builds the page's texts, in English or in Ukrainian.

import { element, label, make, write } from "./dom.js";
import { ENGLISH } from "./english.js";
import { RESULTS, SIDES } from "./notation.js";
import { ownTexts } from "./own-texts.js";
import { UKRAINIAN } from "./ukrainian.js";

/** @import { Ending, Preset, Problem } from "./engine.js" */
/** @import { Player } from "./game.js" */

let language = "en";

export const languageCode = () => language;

/** @type {(code: string) => void} */
export function setLanguage(code) {
  language = code.startsWith("uk") ? "uk" : "en";
}

/** @type {(key: string) => boolean} */
export const isKnown = (key) => Object.hasOwn(ENGLISH, key);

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
  const title = ownTexts.title || word("title");
  document.title = title;
  write(element("title"), title);
  document
    .querySelectorAll("[data-word]")
    .forEach((part) => write(part, word(part.getAttribute("data-word") ?? "")));
  for (const part of document.querySelectorAll("[data-name]")) {
    label(part, word(part.getAttribute("data-name") ?? ""));
  }
}

/** @type {(rules: unknown) => boolean} */
export const isPreset = (rules) =>
  Boolean(ownTexts.presetName(rules)) || isKnown(`preset_${rules}`);

/** @type {(rules: unknown) => string} */
export function rulesName(rules) {
  if (!isPreset(rules)) return word("house_rules");
  return ownTexts.presetName(rules) || word(`preset_${rules}`);
}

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
 * `humanSide` is the user's side in a game against the bot, or else -1.
 * @type {(ending: Ending, humanSide: number) => string}
 */
export function endingText({ result, reason, margin }, humanSide) {
  const winner = [0, -1, 1][RESULTS.indexOf(result)];
  let outcome;
  if (winner < 0) outcome = "draw";
  else if (humanSide < 0) outcome = `${SIDES[winner]}_wins`;
  else outcome = winner === humanSide ? "won" : "lost";
  const loser = word(SIDES[1 - winner] ?? "");
  const cause = ownTexts.reason(reason) || word(`by_${reason}`, { side: loser });
  const lead = margin ? word("with_margin", { margin: Math.abs(margin) }) : "";
  return `${word(outcome)}${lead}: ${cause}.`;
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
export function causeText(problem, isPlaced = false) {
  const ownCause = ownTexts.cause(problem);
  if (ownCause) return ownCause;
  const { code, values } = problem;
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
