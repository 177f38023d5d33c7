// Parses and formats the engine's notation for turns and positions. It does not know the rules.

/**
 * `from` is a cell for a move. For a placement it is "G@", "F@", or "" for an ordinary piece.
 * @typedef {{text: string, from: string, to: string, victim: string}} Turn
 */
/**
 * The letter on each occupied cell. White's letters are upper case.
 * @typedef {Record<string, string>} Pieces
 */
/** @typedef {{pieces: Pieces, mover: number, isPlacing: boolean}} Position */
/** @typedef {{columns: number, rows: number}} Size */

export const SIDES = ["white", "black"];
/** In the same order as the `chances` of an evaluation. */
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
  const compactBoard = board.replace(/\.+/g, (empty) => String(empty.length));
  return `${compactBoard} ${"wb"[mover]} ${isPlacing ? "p" : "m"} 0`;
}

/**
 * Counts a side's pieces on the board, without its Fortress.
 * @type {(pieces: Pieces, side: number) => number}
 */
export const countPieces = (pieces, side) =>
  Object.values(pieces).filter((letter) => sideOf(letter) === side && letter.toLowerCase() !== "f")
    .length;
