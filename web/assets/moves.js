// Draws the list of turns, with each variation under the turn that it replaces.

import { element, make, redraw } from "./dom.js";
import { mistakeOf } from "./review.js";
import { word } from "./words.js";

/** @import { Step } from "./game.js" */
/** @import { Session } from "./session.js" */

/**
 * The step of each button in the list, by the button's id.
 * @type {Map<string, Step>}
 */
const listed = new Map();
/** @type {Step | null} */
let scrolledTo = null;

/**
 * The number of each listed turn.
 * @type {Map<Step, number>}
 */
const numbers = new Map();

/**
 * Whether White made the turn that led to this step.
 * @type {(step: Step | null) => boolean}
 */
const isWhites = (step) => step?.parent?.mover === 0;

/**
 * A new number begins when White moves after Black. Several turns in a row share one.
 * @param {Step} root
 */
function numberTurns(root) {
  numbers.clear();
  for (const step of root.tree()) {
    const before = step.parent?.parent ? step.parent : null;
    const begins = !before || (isWhites(step) && !isWhites(before));
    numbers.set(step, (before ? (numbers.get(before) ?? 0) : 0) + Number(begins));
  }
}

/** @type {(step: Step) => string} */
const numbered = (step) => `${numbers.get(step)}${isWhites(step) ? "." : "…"}`;

/**
 * Divides turns into rows, each with a place for one of White's and then one of Black's.
 * @type {(steps: Step[]) => (Step | undefined)[][]}
 */
function pairsOf(steps) {
  /** @type {(Step | undefined)[][]} */
  const pairs = [];
  for (const step of steps) {
    const last = pairs.at(-1);
    if (isWhites(step)) pairs.push([step, undefined]);
    else if (last && !last[1]) last[1] = step;
    else pairs.push([undefined, step]);
  }
  return pairs;
}

/** @type {(session: Session, step: Step, prefix?: string) => HTMLElement} */
function drawTurn({ game, view }, step, prefix = "") {
  const id = `turn-${listed.size}`;
  listed.set(id, step);
  const mistake = mistakeOf(game, step);
  // The list is a single tab stop, and the arrow keys move within it.
  const isStop = step === view || (!view.parent && listed.size === 1);
  const attributes = {
    id,
    type: "button",
    class: `turn ${mistake?.kind ?? ""}`,
    tabindex: isStop ? 0 : -1,
    "data-turn": step.turn,
  };
  const made = make("button", attributes, prefix + step.turn + (mistake?.sign ?? ""));
  made.setAttribute(
    "aria-label",
    `${numbered(step)} ${step.turn}${mistake ? `, ${word(mistake.kind)}` : ""}`,
  );
  if (step === view) made.setAttribute("aria-current", "true");
  return made;
}

/**
 * Draws the variation that begins with `first`, and then each one that branches off it.
 * @type {(session: Session, first: Step, isNested?: boolean) => HTMLElement[]}
 */
function drawLines(session, first, isNested = false) {
  const steps = [first];
  for (let step = first.children[0]; step; step = step.children[0]) steps.push(step);
  const turns = steps.map((step) =>
    drawTurn(session, step, step === first || isWhites(step) ? `${numbered(step)} ` : ""),
  );
  const branches = steps
    .flatMap((step) => step.children.slice(1))
    .flatMap((step) => drawLines(session, step, true));
  return [make("div", { class: isNested ? "line nested" : "line" }, ...turns), ...branches];
}

/** @type {(session: Session) => void} */
export function drawMoves(session) {
  const { game, view } = session;
  listed.clear();
  numberTurns(game.root);
  /** @type {(step: Step) => HTMLElement[]} */
  const linesAfter = (step) =>
    step.children
      .filter((child) => !game.isMain(child))
      .flatMap((child) => drawLines(session, child));
  const rows = [];
  for (const pair of pairsOf(game.main.slice(1))) {
    const steps = pair.flatMap((step) => step ?? []);
    const number = make(
      "span",
      { class: "number", "aria-hidden": "true" },
      String(numbers.get(steps[0])),
    );
    rows.push(
      make(
        "div",
        { class: "pair" },
        number,
        ...pair.map((step) => (step ? drawTurn(session, step) : make("span"))),
      ),
    );
    rows.push(...steps.flatMap((step) => linesAfter(game.main[step.ply - 1])));
  }
  rows.push(...linesAfter(game.tip));
  const list = element("turns");
  const hadFocus = list.contains(document.activeElement);
  redraw(list, rows.length > 0 ? rows : [make("p", {}, word("no_turns"))]);
  list.onclick = ({ target }) => session.go(listed.get(/** @type {Element} */ (target).id));
  const current = /** @type {HTMLElement | null} */ (list.querySelector("[tabindex='0']"));
  if (hadFocus) current?.focus({ preventScroll: true });
  // Scroll only the list, because on a phone the board must stay in view.
  if (scrolledTo !== view && current) list.scrollTop = current.offsetTop - list.clientHeight / 2;
  scrolledTo = view;
}
