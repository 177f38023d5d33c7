// Draws the board, and reports the cells that are picked by pointer, by dragging or by keyboard.

import { button, element, make, prefersReducedMotion, redraw, shape } from "./dom.js";
import { SIDES, cellName, isCell, locate, sideOf } from "./notation.js";
import { pieceName, word } from "./words.js";

/** @import { Pieces, Size, Turn } from "./notation.js" */

/**
 * @typedef {object} Picture
 * @property {Size} size
 * @property {Pieces} pieces
 * @property {Pieces} [captured] Captured by the last turn
 * @property {Record<string, string[]>} [marks] For each CSS class, the cells that get it
 * @property {Record<string, Turn | undefined>} [turns] For each CSS class, the turn to draw in it
 */

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const SPOKEN_MARKS = ["selected", "target", "victim"];
const MIN_DRAG_PIXELS = 8;

/** @type {(letter: string, extra?: string) => SVGElement} */
export function drawPiece(letter, extra = "") {
  const picture = shape("use", { href: `#piece-${letter.toLowerCase()}` });
  return shape(
    "svg",
    { class: `piece ${SIDES[sideOf(letter)]} ${extra}`, "aria-hidden": "true" },
    picture,
  );
}

/**
 * An arrow for a move or a ring for a placement, and a cross on the victim. A cell is one unit
 * wide.
 * @type {(turn: Turn, kind: string, rows: number) => SVGElement}
 */
function drawTurn({ from, to, victim }, kind, rows) {
  /** @type {(cell: string, degrees?: number) => string} */
  const at = (cell, degrees = 0) =>
    `translate(${locate(cell).column + 0.5} ${rows - locate(cell).row - 0.5}) rotate(${degrees})`;
  const group = shape("g", { class: kind, "data-turn": from + to });
  if (isCell(from)) {
    const right = locate(to).column - locate(from).column;
    const down = locate(from).row - locate(to).row;
    const tip = Math.hypot(right, down) - (kind === "played" ? 0.36 : 0.12);
    const tail = kind === "played" ? 0 : 0.26;
    const d = `M${tail} -.065H${tip - 0.28}V-.19L${tip} 0L${tip - 0.28} .19V.065H${tail}z`;
    group.append(
      shape("path", {
        class: "arrow",
        d,
        transform: at(from, (Math.atan2(down, right) * 180) / Math.PI),
      }),
    );
  } else if (kind !== "played") {
    group.append(shape("circle", { class: "ring", r: 0.36, transform: at(to) }));
  }
  if (victim) {
    const d = "M-.045 -.3h.09v.255h.255v.09h-.255v.255h-.09v-.255h-.255v-.09h.255z";
    group.append(
      shape("path", { class: "cross", d, transform: at(victim, 45), "data-victim": victim }),
    );
  }
  return group;
}

export class Board {
  /** @type {Map<string, HTMLElement>} */
  #cells = new Map();
  #size = { columns: 0, rows: 0 };
  /** @type {{cell: string, x: number, y: number, isMoving: boolean} | null} */
  #drag = null;
  /** The cell on which a dragged piece was dropped. That piece needs no animation. */
  #dropped = "";

  /**
   * @param {object} handlers
   * @param {(cell: string) => void} handlers.pick A cell was clicked, or a piece dropped on it
   * @param {(cell: string) => boolean} handlers.mayDrag
   * @param {(cell: string) => void} handlers.lift A drag has begun
   */
  constructor(handlers) {
    this.handlers = handlers;
    // A click leaves the focus off the board, so that the arrow keys still step through the game.
    element("board").onmousedown = (event) => {
      event.preventDefault();
      /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
    };
    addEventListener("pointermove", (event) => this.#moveDragged(event));
    addEventListener("pointerup", (event) => this.#drop(event));
    addEventListener("pointercancel", (event) => this.#drop(event));
  }

  /** @param {Size} size */
  #build({ columns, rows }) {
    this.#size = { columns, rows };
    document.body.style.setProperty("--columns", String(columns));
    document.body.style.setProperty("--rows", String(rows));
    element("arrows").setAttribute("viewBox", `0 0 ${columns} ${rows}`);
    element("files").replaceChildren(
      ...Array.from({ length: columns }, (_, column) => make("span", {}, cellName(column, 0)[0])),
    );
    element("ranks").replaceChildren(
      ...Array.from({ length: rows }, (_, row) => make("span", {}, cellName(0, row)[1])),
    );
    this.#cells.clear();
    for (let row = rows - 1; row >= 0; row--) {
      for (let column = 0; column < columns; column++) {
        this.#cells.set(cellName(column, row), this.#buildCell(column, row));
      }
    }
    element("board").replaceChildren(...this.#cells.values());
  }

  /** @type {(column: number, row: number) => HTMLElement} */
  #buildCell(column, row) {
    const name = cellName(column, row);
    // The board is a single tab stop, and the arrow keys move within it.
    const tabindex = name === "a1" ? 0 : -1;
    const cell = button({ "data-cell": name, tabindex }, () => this.handlers.pick(name));
    cell.onfocus = () => this.#cells.forEach((other) => (other.tabIndex = other === cell ? 0 : -1));
    cell.onkeydown = (event) => {
      if (!(event.key in ARROWS) || event.altKey) return;
      const [right, up] = ARROWS[event.key];
      event.preventDefault();
      this.#cells.get(cellName(column + right, row + up))?.focus();
    };
    cell.onpointerdown = ({ clientX, clientY, button }) => {
      this.#dropped = "";
      if (button === 0 && this.handlers.mayDrag(name)) {
        this.#drag = { cell: name, x: clientX, y: clientY, isMoving: false };
      }
    };
    return cell;
  }

  /** @type {(cell: string) => SVGElement | null | undefined} */
  #pieceOn(cell) {
    return this.#cells.get(cell)?.querySelector("svg");
  }

  /** @param {PointerEvent} event */
  #moveDragged({ clientX, clientY }) {
    const drag = this.#drag;
    if (!drag) return;
    const distance = Math.hypot(clientX - drag.x, clientY - drag.y);
    if (!drag.isMoving && distance < MIN_DRAG_PIXELS) return;
    if (!drag.isMoving) this.handlers.lift(drag.cell);
    drag.isMoving = true;
    this.#pieceOn(drag.cell)?.style.setProperty(
      "translate",
      `${clientX - drag.x}px ${clientY - drag.y}px`,
    );
  }

  /** @param {PointerEvent} event */
  #drop({ clientX, clientY, type }) {
    const drag = this.#drag;
    this.#drag = null;
    if (!drag?.isMoving) return;
    this.#pieceOn(drag.cell)?.style.removeProperty("translate");
    const cell = document.elementFromPoint(clientX, clientY)?.getAttribute("data-cell");
    if (type !== "pointerup" || !cell || cell === drag.cell) return;
    this.#dropped = cell;
    this.handlers.pick(cell);
  }

  focus() {
    [...this.#cells.values()].find((cell) => cell.tabIndex === 0)?.focus({ preventScroll: true });
  }

  /** @param {Picture} picture */
  draw({ size, pieces, captured = {}, marks = {}, turns = {} }) {
    if (size.columns !== this.#size.columns || size.rows !== this.#size.rows) this.#build(size);
    for (const [name, cell] of this.#cells) {
      const { column, row } = locate(name);
      const classes = Object.keys(marks).filter((mark) => marks[mark].includes(name));
      const spoken = SPOKEN_MARKS.filter((mark) => classes.includes(mark)).map(
        (mark) => `, ${word(`mark_${mark}`)}`,
      );
      cell.className = ["cell", (column + row) % 2 ? "light" : "dark", ...classes].join(" ");
      cell.setAttribute("aria-label", `${name}: ${pieceName(pieces[name])}${spoken.join("")}`);
      if (pieces[name]) redraw(cell, [drawPiece(pieces[name])]);
      else redraw(cell, captured[name] ? [drawPiece(captured[name], "fallen")] : []);
    }
    redraw(
      element("arrows"),
      Object.entries(turns).flatMap(([kind, turn]) =>
        turn ? [drawTurn(turn, kind, size.rows)] : [],
      ),
    );
  }

  /**
   * Animates the arrival of a turn's piece, which must already be drawn on its new cell.
   * @param {Turn} turn
   */
  slide({ from, to }) {
    const wasDropped = this.#dropped === to;
    this.#dropped = "";
    if (wasDropped || prefersReducedMotion()) return;
    const width = this.#cells.get(to)?.offsetWidth ?? 0;
    const right = width * (locate(from).column - locate(to).column);
    const down = width * (locate(to).row - locate(from).row);
    const first = isCell(from)
      ? { translate: `${right}px ${down}px` }
      : { scale: 1.3, opacity: 0.2 };
    this.#pieceOn(to)?.animate([{ ...first, offset: 0 }], { duration: 200, easing: "ease-out" });
  }
}
