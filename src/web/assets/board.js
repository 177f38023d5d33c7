// Draws the board, and reads and writes its notation.

import { pieceName } from "./words.js";

/** @typedef {{text: string, from: string, to: string, victim: string}} Turn `from` is a cell, "G@", "F@" or "". */

/** @type {(text: string) => Turn} */
export function parseTurn(text) {
  const [arrival, victim = ""] = text.split("x");
  return { text, from: arrival.slice(0, -2), to: arrival.slice(-2), victim };
}

/** @type {(index: number, columns: number) => string} */
const cellName = (index, columns) => "abcdefgh"[index % columns] + (Math.floor(index / columns) + 1);

/** @type {(name: string, columns: number) => number} */
export const cellIndex = (name, columns) => (Number(name[1]) - 1) * columns + "abcdefgh".indexOf(name[0]);

/** @type {(cells: string[], columns: number) => string} */
export function formatRows(cells, columns) {
  const rows = [];
  for (let first = 0; first < cells.length; first += columns) rows.unshift(cells.slice(first, first + columns).join(""));
  return rows.join("/").replace(/\.+/g, (empty) => String(empty.length));
}

/** @type {(letter: string) => SVGElement} */
export function drawPiece(letter) {
  const [picture, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  picture.setAttribute("class", letter === letter.toUpperCase() ? "white" : "black");
  picture.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#piece-${letter.toLowerCase()}`);
  picture.append(use);
  return picture;
}

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Board {
  /**
   * @param {HTMLElement} element
   * @param {(cell: string) => void} onPick
   */
  constructor(element, onPick) {
    this.element = element;
    this.onPick = onPick;
    this.columns = 0;
    /** @type {HTMLButtonElement[]} */
    this.buttons = [];
  }

  /** @type {(columns: number, rows: number) => void} */
  build(columns, rows) {
    this.columns = columns;
    document.body.style.setProperty("--columns", String(columns));
    document.body.style.setProperty("--rows", String(rows));
    this.buttons = Array.from({ length: columns * rows }, (_, index) => {
      const [button, column, row] = [document.createElement("button"), index % columns, Math.floor(index / columns)];
      button.dataset.cell = cellName(index, columns);
      button.dataset.label = column === 0 || row === 0 ? cellName(index, columns) : "";
      // The board is one stop for Tab; the arrows move within it.
      button.tabIndex = index === 0 ? 0 : -1;
      button.onfocus = () => this.buttons.forEach((other) => (other.tabIndex = other === button ? 0 : -1));
      button.onclick = () => this.onPick(cellName(index, columns));
      button.onkeydown = (event) => {
        const [right, up] = ARROWS[event.key] ?? [0, 0];
        if (!right && !up) return;
        event.preventDefault();
        if (column + right >= 0 && column + right < columns) this.buttons[index + right + up * columns]?.focus();
      };
      return button;
    });
    this.element.replaceChildren();
    for (let row = rows - 1; row >= 0; row--) this.element.append(...this.buttons.slice(row * columns, (row + 1) * columns));
  }

  /**
   * @param {string[]} cells
   * @param {number} columns
   * @param {Record<string, string[]>} marks The cells that get each class
   */
  draw(cells, columns, marks) {
    if (columns !== this.columns || cells.length !== this.buttons.length) this.build(columns, cells.length / columns);
    this.buttons.forEach((button, index) => {
      const name = cellName(index, columns);
      const isDark = ((index % columns) + Math.floor(index / columns)) % 2 === 0;
      const classes = Object.keys(marks).filter((mark) => marks[mark].includes(name));
      button.className = ["cell", isDark ? "dark" : "", ...classes].join(" ");
      button.setAttribute("aria-label", `${name}: ${pieceName(cells[index])}`);
      button.replaceChildren(...(cells[index] === "." ? [] : [drawPiece(cells[index])]));
    });
  }
}
