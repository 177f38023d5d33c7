// Draws and names what the cells hold, in any game but Nutcrackers.

import { make, shape } from "./dom.js";
import { SIDES } from "./notation.js";
import { word } from "./words.js";

/** @import { Content } from "./board.js" */
/** @import { CellPicture } from "./engine.js" */

const EMPTY = ".";
/** The letters of a game with one kind of piece, which say nothing but the side. */
const PLAIN_LETTERS = "XOxo";

/**
 * A letter without a case belongs to neither side.
 * @type {(letter: string) => string}
 */
function ownerOf(letter) {
  if (letter !== letter.toLowerCase()) return SIDES[0];
  return letter === letter.toUpperCase() ? "neutral" : SIDES[1];
}

/** @type {(letter: string) => string} */
const kindOf = (letter) => (PLAIN_LETTERS.includes(letter) ? "" : letter.toUpperCase());

/** @type {(letter: string, count?: number) => SVGElement} */
export function drawDisc(letter, count = 0) {
  const text = kindOf(letter) + (count || "");
  return shape(
    "svg",
    { class: `piece ${ownerOf(letter)}`, viewBox: "0 0 100 100", "aria-hidden": "true" },
    shape("circle", { class: "disc", cx: 50, cy: 50, r: 45 }),
    shape("text", { x: 50, y: 50, "font-size": text.length > 2 ? 34 : 52 }, text),
  );
}

/** @type {(picture: CellPicture, cell: number) => boolean} */
export const isEmpty = ({ letters, counts }, cell) => letters[cell] === EMPTY && !counts?.[cell];

/** @type {(picture: CellPicture, cell: number) => Content} */
export function contentOf({ letters, counts }, cell) {
  const letter = letters[cell];
  const count = counts?.[cell];
  if (letter !== EMPTY) {
    const owner = ownerOf(letter);
    const parts = [kindOf(letter), owner === "neutral" ? "" : word(owner), count];
    return { name: parts.filter(Boolean).join(", "), parts: [drawDisc(letter, count)] };
  }
  if (!count) return { name: word("empty"), parts: [] };
  return { name: String(count), parts: [make("span", { class: "count" }, String(count))] };
}
