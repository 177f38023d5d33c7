// The look of Nutcrackers, with its rules and its turns in words.

import { make } from "./dom.js";
import { SIDES, coloured, countPieces, isCell, parseTurn, pieceOf } from "./notation.js";
import { NutcrackersPicker } from "./nutcrackers-picker.js";
import { drawPiece, geometryOf } from "./nutcrackers-pieces.js";
import { isKnown, isPreset, word } from "./words.js";

/** @import { Settings } from "./engine.js" */
/** @import { Game, Step } from "./game.js" */
/** @import { Look, Rules } from "./look.js" */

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
 * @type {(rules: Rules) => string}
 */
function houseRulesText({ rules, settings }) {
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

/**
 * A turn as a sentence: as a `report` of what was played, or as `advice`.
 * @type {(text: string, before: Step, mood: "report" | "advice") => string}
 */
function turnText(text, { position: before }, mood) {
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

/** @type {(rules: Rules) => string[]} */
function rulesText({ settings }) {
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

/**
 * The pile shows the side's pieces in hand, and later the enemy pieces that it has captured.
 * @type {(game: Game, view: Step, side: number) => Element[]}
 */
function holdings({ settings }, view, side) {
  const { pieces, isPlacing } = view.position;
  const pileSide = isPlacing ? side : 1 - side;
  const missing = settings.pieces - countPieces(pieces, pileSide);
  const pile = Array.from({ length: missing }, () => drawPiece(coloured("n", pileSide)));
  const count = word(isPlacing ? "in_hand" : "captured", {
    count: missing,
    goal: settings.captures_to_win,
  });
  return [make("span", { class: "pile" }, ...pile), make("span", {}, count)];
}

/** @type {Look} */
export const NUTCRACKERS_LOOK = {
  newPicker: (session) => new NutcrackersPicker(session),
  emptyBoard: geometryOf({ columns: 6, rows: 5 }),
  introduction: ({ stored }) => (stored.start ? "" : word("in_short")),
  action: ({ position }) => (position.isPlacing ? "place" : "move"),
  turnText,
  pieceOfSide: (side) => drawPiece(coloured("n", side)),
  holdings,
  houseRulesText,
  aboutPreset: (preset) => houseRulesText(preset) || word(`about_${preset.rules}`),
  showsOnlyPreset: true,
  aboutLevel: (level) => word(`about_level${level}`),
  rulesText,
  readsNotation: true,
};
