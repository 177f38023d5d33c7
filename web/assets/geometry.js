// Where the cells of a board lie, and what is drawn under them. A cell is one unit wide, and the
// units count from the top left.

import { shape } from "./dom.js";
import { SIDES } from "./notation.js";

/** @import { Geometry } from "./board.js" */

/** The distance from a hexagon's centre to a corner, and that between two of their rows. */
const RADIUS = 1 / Math.sqrt(3);
const ROW_HEIGHT = 1.5 * RADIUS;
/** The room for the labels, left of the hexagons and below them. */
const LABEL_ROOM = 0.6;

/** @type {(geometry: Geometry, cell: string) => {column: number, row: number}} */
export function placeOf({ names, columns }, cell) {
  const index = names.indexOf(cell);
  return { column: index % columns, row: Math.floor(index / columns) };
}

/**
 * The board's width and height.
 * @type {(geometry: Geometry) => number[]}
 */
export function extentOf({ columns, rows, grid }) {
  if (grid !== "hexagons") return [columns, rows];
  return [LABEL_ROOM + columns + (rows - 1) / 2, (rows - 1) * ROW_HEIGHT + 2 * RADIUS + LABEL_ROOM];
}

/** @type {(geometry: Geometry, column: number, row: number) => number[]} */
function centreAt({ rows, grid }, column, row) {
  if (grid !== "hexagons") return [column + 0.5, rows - row - 0.5];
  return [LABEL_ROOM + column + 0.5 + row / 2, RADIUS + (rows - 1 - row) * ROW_HEIGHT];
}

/** @type {(geometry: Geometry, cell: string) => number[]} */
export function centreOf(geometry, cell) {
  const { column, row } = placeOf(geometry, cell);
  return centreAt(geometry, column, row);
}

/**
 * Some corners of a hexagon. They are numbered clockwise, and 0 is at the top.
 * @type {(geometry: Geometry, column: number, row: number, corners: number[]) => number[]}
 */
function cornersAt(geometry, column, row, corners) {
  const [x, y] = centreAt(geometry, column, row);
  return corners.flatMap((corner) => {
    const angle = (corner * Math.PI) / 3;
    return [x + RADIUS * Math.sin(angle), y - RADIUS * Math.cos(angle)];
  });
}

/** @type {(length: number) => number[]} */
const upTo = (length) => [...Array(length).keys()];

/**
 * The edges that each side must join, in its colour.
 * @type {(geometry: Geometry, joinsRows: number) => SVGElement[]}
 */
function drawGoals(geometry, joinsRows) {
  const { columns, rows } = geometry;
  const edges = [
    upTo(columns).flatMap((column) => cornersAt(geometry, column, 0, [4, 3, 2])),
    upTo(rows).flatMap((row) => cornersAt(geometry, 0, row, [4, 5, 0])),
    upTo(columns).flatMap((column) => cornersAt(geometry, column, rows - 1, [5, 0, 1])),
    upTo(rows).flatMap((row) => cornersAt(geometry, columns - 1, row, [3, 2, 1])),
  ];
  return edges.map((points, index) =>
    shape("polyline", { class: `goal ${SIDES[(joinsRows + index) % 2]}`, points: points.join() }),
  );
}

/** @type {(geometry: Geometry) => SVGElement[]} */
function drawHexagons(geometry) {
  const { columns, rows, labels, joinsRows } = geometry;
  const hexagons = upTo(rows).flatMap((row) =>
    upTo(columns).map((column) => {
      const points = cornersAt(geometry, column, row, upTo(6)).join();
      return shape("polygon", { class: "hexagon", points });
    }),
  );
  /** @type {(text: string, column: number, row: number) => SVGElement} */
  const label = (text, column, row) => {
    const [x, y] = centreAt(geometry, column, row);
    return shape("text", { x, y }, text);
  };
  return [
    ...(typeof joinsRows === "number" ? drawGoals(geometry, joinsRows) : []),
    ...hexagons,
    ...labels.map((text, column) => label(text, column + 0.55, -1.1)),
    ...upTo(rows).map((row) => label(String(row + 1), -1, row)),
  ];
}

/** @type {(geometry: Geometry) => SVGElement[]} */
function drawLines({ columns, rows }) {
  const upright = upTo(columns).map((column) => `M${column + 0.5} .5V${rows - 0.5}`);
  const level = upTo(rows).map((row) => `M.5 ${row + 0.5}H${columns - 0.5}`);
  return [
    shape("rect", { class: "wood", width: columns, height: rows, rx: 0.1 }),
    shape("path", { class: "lines", d: [...upright, ...level].join("") }),
  ];
}

/**
 * What lies under the cells. Squares draw themselves.
 * @type {(geometry: Geometry) => SVGElement[]}
 */
export function drawGround(geometry) {
  if (geometry.grid === "hexagons") return drawHexagons(geometry);
  return geometry.grid === "points" ? drawLines(geometry) : [];
}
