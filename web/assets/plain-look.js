// The look of any game but Nutcrackers. It draws what the engine says about the cells.

import { make } from "./dom.js";
import { SIDES } from "./notation.js";
import { PlainPicker } from "./plain-picker.js";
import { drawDisc } from "./plain-pieces.js";
import { isKnown, word } from "./words.js";

/** @import { Game, Step } from "./game.js" */
/** @import { Look, Rules } from "./look.js" */

/** @type {(rules: Rules) => string} */
const settingsText = ({ settings }) =>
  Object.entries(settings)
    .filter(([key]) => key !== "preset")
    .map(([key, value]) => `${key}: ${value}`)
    .join(" · ");

/**
 * A side's score. A game without scores shows its facts instead, which are the mover's.
 * @type {(game: Game, view: Step, side: number) => Element[]}
 */
function holdings(game, view, side) {
  const { scores, facts } = view.picture;
  if (scores) return [make("span", { class: "score" }, String(scores[side]))];
  if (view.mover !== side) return [];
  const text = facts.map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`).join(" · ");
  return [make("span", { class: "facts", title: text }, text)];
}

/** @type {Look} */
export const PLAIN_LOOK = {
  newPicker: (session) => new PlainPicker(session),
  emptyBoard: { columns: 1, rows: 1, grid: "squares", labels: [], names: [] },
  introduction: ({ board }) => board?.about[0] ?? "",
  action: () => "play",
  turnText: (turn, before, mood) => word(`${mood}_turn`, { side: word(SIDES[before.mover]), turn }),
  pieceOfSide: (side) => drawDisc("Xo"[side]),
  holdings,
  houseRulesText: (rules) => (typeof rules.rules === "string" ? "" : settingsText(rules)),
  aboutPreset: settingsText,
  showsOnlyPreset: false,
  aboutLevel: (level) =>
    word(isKnown(`plain_level${level}`) ? `plain_level${level}` : `about_level${level}`),
  rulesText: ({ board }) => [...(board?.about ?? []), word("how_to_play")],
  readsNotation: false,
};
