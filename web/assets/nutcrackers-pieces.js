// Draws and names the pieces of Nutcrackers, on its board.

import { shape } from "./dom.js";
import { SIDES, cellName, sideOf } from "./notation.js";
import { word } from "./words.js";

/** @import { Geometry, Picture } from "./board.js" */
/** @import { Pieces, Size } from "./notation.js" */

/** @type {(letter: string, extra?: string) => SVGElement} */
export function drawPiece(letter, extra = "") {
  const picture = shape("use", { href: `#piece-${letter.toLowerCase()}` });
  return shape(
    "svg",
    { class: `piece ${SIDES[sideOf(letter)]} ${extra}`, "aria-hidden": "true" },
    picture,
  );
}

/** @type {(letter?: string) => string} */
export const pieceName = (letter) =>
  letter ? `${word(letter.toLowerCase())} (${word(SIDES[sideOf(letter)])})` : word("empty");

/** @type {(size: Size) => Geometry} */
export const geometryOf = ({ columns, rows }) => ({
  columns,
  rows,
  grid: "squares",
  labels: Array.from({ length: columns }, (_, column) => cellName(column, 0)[0]),
  names: Array.from({ length: columns * rows }, (_, cell) =>
    cellName(cell % columns, Math.floor(cell / columns)),
  ),
});

/**
 * `captured` has what the last turn captured.
 * @type {(size: Size, pieces: Pieces, captured?: Pieces) => Picture}
 */
export function pictureOf(size, pieces, captured = {}) {
  /** @type {(cell: string) => Element[]} */
  const partsOf = (cell) => {
    if (pieces[cell]) return [drawPiece(pieces[cell])];
    return captured[cell] ? [drawPiece(captured[cell], "fallen")] : [];
  };
  return {
    geometry: geometryOf(size),
    contentOf: (cell) => ({ name: pieceName(pieces[cell]), parts: partsOf(cell) }),
  };
}
