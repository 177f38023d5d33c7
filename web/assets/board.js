// Draws the board, and reports the cells that are picked by pointer, by dragging or by keyboard.

import { button, element, make, prefersReducedMotion, redraw, shape } from "./dom.js";
import { centreOf, drawGround, extentOf, placeOf } from "./geometry.js";
import { isSame } from "./versions.js";
import { word } from "./words.js";

/** @import { Turn } from "./notation.js" */

/**
 * @typedef {object} Geometry
 * @property {number} columns
 * @property {number} rows
 * @property {"squares" | "points" | "hexagons"} grid
 * @property {string[]} labels One for each column
 * @property {string[]} names One for each cell, row by row from the bottom left
 * @property {number | null} [joinsRows] The side that must join the bottom row to the top one
 */

/** @typedef {{name: string, parts: Element[]}} Content What a cell holds, in words and drawn. */

/**
 * @typedef {object} Picture
 * @property {Geometry} geometry
 * @property {(cell: string) => Content} contentOf
 * @property {Record<string, string[]>} [marks] For each CSS class, the cells that get it
 * @property {Record<string, Turn | undefined>} [turns] For each CSS class, the turn to draw in it
 * @property {Turn} [arrival] The turn that led here, if its piece can be animated
 */

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const SPOKEN_MARKS = ["selected", "target", "victim"];
const MIN_DRAG_PIXELS = 8;

/**
 * How far to the right and down one cell lies from another, in cells.
 * @type {(geometry: Geometry, from: string, to: string) => number[]}
 */
function offset(geometry, from, to) {
  const start = centreOf(geometry, from);
  return centreOf(geometry, to).map((end, axis) => end - start[axis]);
}

/**
 * An arrow for a move or a ring for a placement, and a cross on the victim. A cell is one unit
 * wide.
 * @type {(turn: Turn, kind: string, geometry: Geometry) => SVGElement}
 */
function drawTurn({ from, to, victim }, kind, geometry) {
  /** @type {(cell: string, degrees?: number) => string} */
  const at = (cell, degrees = 0) =>
    `translate(${centreOf(geometry, cell).join(" ")}) rotate(${degrees})`;
  const group = shape("g", { class: kind, "data-turn": from + to });
  if (geometry.names.includes(from)) {
    const [right, down] = offset(geometry, from, to);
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
  /** @type {Geometry} */
  #geometry = { columns: 0, rows: 0, grid: "squares", labels: [], names: [] };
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

  /** @param {Geometry} geometry */
  #build(geometry) {
    const { columns, rows, grid, labels, names } = geometry;
    const [width, height] = extentOf(geometry);
    this.#geometry = geometry;
    document.body.dataset.grid = grid;
    document.body.style.setProperty("--columns", String(width));
    document.body.style.setProperty("--rows", String(height));
    for (const id of ["ground", "arrows"]) {
      element(id).setAttribute("viewBox", `0 0 ${width} ${height}`);
    }
    element("ground").replaceChildren(...drawGround(geometry));
    element("files").replaceChildren(...labels.map((label) => make("span", {}, label)));
    const ranks = names.length > 0 ? Array.from({ length: rows }, (_, row) => String(row + 1)) : [];
    element("ranks").replaceChildren(...ranks.map((rank) => make("span", {}, rank)));
    this.#cells.clear();
    for (let row = rows - 1; row >= 0; row--) {
      for (const name of names.slice(row * columns, (row + 1) * columns)) {
        this.#cells.set(name, this.#buildCell(name));
      }
    }
    element("board").replaceChildren(...this.#cells.values());
  }

  /** @type {(name: string) => HTMLElement} */
  #buildCell(name) {
    const geometry = this.#geometry;
    const { columns, names } = geometry;
    const { column, row } = placeOf(geometry, name);
    // The board is a single tab stop, and the arrow keys move within it.
    const tabindex = name === names[0] ? 0 : -1;
    const cell = button({ "data-cell": name, tabindex }, () => this.handlers.pick(name));
    const [x, y] = centreOf(geometry, name);
    cell.style.setProperty("--x", String(x));
    cell.style.setProperty("--y", String(y));
    cell.onfocus = () => this.#cells.forEach((other) => (other.tabIndex = other === cell ? 0 : -1));
    cell.onkeydown = (event) => {
      if (!(event.key in ARROWS) || event.altKey) return;
      const [right, up] = ARROWS[event.key];
      event.preventDefault();
      if (column + right < 0 || column + right >= columns) return;
      this.#cells.get(names[(row + up) * columns + column + right])?.focus();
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
  draw({ geometry, contentOf, marks = {}, turns = {} }) {
    if (!isSame(geometry, this.#geometry)) this.#build(geometry);
    for (const [name, cell] of this.#cells) {
      const { column, row } = placeOf(geometry, name);
      const content = contentOf(name);
      const classes = Object.keys(marks).filter((mark) => marks[mark].includes(name));
      const spoken = SPOKEN_MARKS.filter((mark) => classes.includes(mark)).map(
        (mark) => `, ${word(`mark_${mark}`)}`,
      );
      cell.className = ["cell", (column + row) % 2 ? "light" : "dark", ...classes].join(" ");
      cell.setAttribute("aria-label", `${name}: ${content.name}${spoken.join("")}`);
      redraw(cell, content.parts);
    }
    redraw(
      element("arrows"),
      Object.entries(turns).flatMap(([kind, turn]) =>
        turn ? [drawTurn(turn, kind, geometry)] : [],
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
    const isMove = this.#cells.has(from);
    const pixels = isMove
      ? offset(this.#geometry, to, from).map((cells) => `${width * cells}px`)
      : [];
    const first = isMove ? { translate: pixels.join(" ") } : { scale: 1.3, opacity: 0.2 };
    this.#pieceOn(to)?.animate([{ ...first, offset: 0 }], { duration: 200, easing: "ease-out" });
  }
}
