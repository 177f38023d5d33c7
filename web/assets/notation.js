// Turns and positions as the engine writes them. Nothing here knows what is legal.

/**
 * @typedef {{text: string, from: string, to: string, victim: string}} Turn `from` is a cell, "G@", "F@" or "".
 */
/**
 * @typedef {Record<string, string>} Pieces The letter on each cell that is not empty; White's are capitals.
 */
/** @typedef {{pieces: Pieces, mover: number, isPlacing: boolean}} Position */
/** @typedef {{columns: number, rows: number}} Size */

export const SIDES = ["white", "black"];
/** In the order of a list of chances. */
export const RESULTS = ["1-0", "1/2-1/2", "0-1"];

/** @type {(text: string) => Turn} */
export function parseTurn(text) {
  const [arrival, victim = ""] = text.split("x");
  return { text, from: arrival.slice(0, -2), to: arrival.slice(-2), victim };
}

/** @type {(from: string) => boolean} */
export const isCell = (from) => /^[a-h][1-8]$/.test(from);

/** @type {(column: number, row: number) => string} */
export const cellName = (column, row) => `${"abcdefgh"[column]}${row + 1}`;

/** @type {(cell: string) => {column: number, row: number}} */
export const locate = (cell) => ({ column: "abcdefgh".indexOf(cell[0]), row: Number(cell[1]) - 1 });

/** @type {(letter: string, side: number) => string} */
export const coloured = (letter, side) =>
  side === 0 ? letter.toUpperCase() : letter.toLowerCase();

/** @type {(letter: string) => number} */
export const sideOf = (letter) => (letter === letter.toUpperCase() ? 0 : 1);

/** @type {(turn: Turn, before: Position) => string} */
export const pieceOf = ({ from }, before) =>
  before.pieces[from] ?? coloured(from[0] ?? "n", before.mover);

/** @type {(text: string) => Position} */
export function parsePosition(text) {
  const [rows, mover, phase] = text.split(" ");
  /** @type {Pieces} */
  const pieces = {};
  for (const [row, written] of rows.split("/").reverse().entries()) {
    const letters = written.replace(/\d/g, (empty) => ".".repeat(Number(empty)));
    for (const [column, letter] of [...letters].entries()) {
      if (letter !== ".") pieces[cellName(column, row)] = letter;
    }
  }
  return { pieces, mover: mover === "w" ? 0 : 1, isPlacing: phase === "p" };
}

/** @type {(position: Position, size: Size) => string} */
export function formatPosition({ pieces, mover, isPlacing }, { columns, rows }) {
  /** @type {(row: number) => string} */
  const letters = (row) =>
    Array.from({ length: columns }, (_, column) => pieces[cellName(column, row)] ?? ".").join("");
  const board = Array.from({ length: rows }, (_, row) => letters(rows - 1 - row)).join("/");
  return `${board.replace(/\.+/g, (empty) => String(empty.length))} ${"wb"[mover]} ${isPlacing ? "p" : "m"} 0`;
}

/**
 * A side's pieces on the board, its Fortress aside.
 * @type {(pieces: Pieces, side: number) => number}
 */
export const countPieces = (pieces, side) =>
  Object.values(pieces).filter((letter) => sideOf(letter) === side && letter.toLowerCase() !== "f")
    .length;
