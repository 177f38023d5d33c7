// Draws the review of a game: its mistakes, and the chart of its chances.

import { button, element, make, redraw, shape, write } from "./dom.js";
import { SIDES } from "./notation.js";
import { word } from "./words.js";

/** @import { Game, Step } from "./game.js" */
/** @import { Session } from "./session.js" */

/** Each with the least fall in its player's expected score that it stands for, the worst first. */
const MISTAKE_KINDS = [
  { kind: "blunder", sign: "??", fall: 0.35 },
  { kind: "mistake", sign: "?", fall: 0.2 },
  { kind: "inaccuracy", sign: "?!", fall: 0.1 },
];

/** Keeps a mistake's dot inside the chart, in percent of its height. */
const DOT_MARGIN = 6;

/** @type {(step: Step | null) => number[] | undefined} */
const reviewedChances = (step) => (step?.ending || step?.reviewed ? step.chances : undefined);

/** @type {(chances: number[]) => number} */
const whiteScore = ([white, draw]) => white + draw / 2;

/**
 * What was wrong with the turn that led to `step`.
 * @type {(game: Game, step: Step) => {kind: string, sign: string, better: string} | undefined}
 */
export function mistakeOf(game, step) {
  const before = step.parent?.reviewed;
  const after = reviewedChances(step);
  if (!before || !after || before.best === step.turn || !game.allowsHints) return undefined;
  if (step.ply <= (game.stored.openingTurns ?? 0)) return undefined;
  const whiteGain = whiteScore(after) - whiteScore(before.chances);
  const fall = step.parent?.mover === 1 ? whiteGain : -whiteGain;
  const mistake = MISTAKE_KINDS.find((known) => fall >= known.fall);
  return mistake && { ...mistake, better: before.best };
}

/** @type {(session: Session) => void} */
function drawChart(session) {
  const { game, view } = session;
  const { main } = game;
  /** @type {(step: Step) => number} */
  const across = (step) => (100 * step.ply) / Math.max(main.length - 1, 1);
  const firstMissing = main.findIndex((step) => !reviewedChances(step));
  const done = firstMissing < 0 ? main : main.slice(0, firstMissing);
  /** @type {(name: string, height: (chances: number[]) => number) => SVGElement} */
  const band = (name, height) => {
    const edge = done.map((step) => `${across(step)},${100 - 100 * height(step.chances ?? [])}`);
    return shape("polygon", {
      class: name,
      points: `0,100 ${edge.join(" ")} ${across(done.at(-1) ?? game.root)},100`,
    });
  };
  const bands = [
    band("for-black", () => 1),
    band("for-draw", ([white, draw]) => white + draw),
    band("for-white", ([white]) => white),
  ];
  const dots = done.flatMap((step) => {
    const mistake = mistakeOf(game, step);
    if (!mistake) return [];
    const y = 100 - 100 * whiteScore(step.chances ?? []);
    const cy = `${Math.min(Math.max(y, DOT_MARGIN), 100 - DOT_MARGIN)}%`;
    return [shape("circle", { class: mistake.kind, cx: `${across(step)}%`, cy, r: 4.5 })];
  });
  const cursorStep = view.path().findLast((step) => game.isMain(step)) ?? game.root;
  const x = `${across(cursorStep)}%`;
  redraw(element("chart"), [
    shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, ...bands),
    shape("line", { class: "even", x1: 0, x2: "100%", y1: "50%", y2: "50%" }),
    shape("line", { class: "cursor", x1: x, x2: x, y1: 0, y2: "100%" }),
    ...dots,
  ]);
  element("chart").onclick = ({ clientX }) => {
    const { left, width } = element("chart").getBoundingClientRect();
    session.go(main[Math.round(((clientX - left) / width) * (main.length - 1))]);
  };
}

/**
 * Draws the count of one side's mistakes of one kind. A click goes to the next of them.
 * @type {(session: Session, side: number, kind: string) => HTMLElement}
 */
function drawCount(session, side, kind) {
  const find = () =>
    session.game.main.filter(
      (step) => step.parent?.mover === side && mistakeOf(session.game, step)?.kind === kind,
    );
  const { length } = find();
  const goToNext = () =>
    session.go(find().find((step) => step.ply > session.view.ply) ?? find()[0]);
  const label = word("next_fault", {
    side: word(SIDES[side]),
    kind: word(`count_${kind}`),
    count: length,
  });
  const attributes = { id: `${SIDES[side]}-${kind}`, class: kind, "aria-label": label };
  if (length > 0) return make("td", {}, button(attributes, goToNext, String(length)));
  return make("td", {}, session.unreviewed.length > 0 ? "–" : "0");
}

/** @type {(session: Session) => void} */
export function drawReview(session) {
  const { game, isReviewing } = session;
  const wasReviewing = !element("review-progress").hidden;
  const total = game.main.filter((step) => !step.ending).length;
  const done = total - session.unreviewed.length;
  const isShown = game.allowsHints && (isReviewing || done > 0);
  element("review-result").hidden = !isShown;
  element("review-progress").hidden = !isReviewing;
  write(
    element("review-partial"),
    isReviewing || done === total ? "" : word("partial_review", { done, total }),
  );
  write(element("review-label"), word(isReviewing ? "stop" : "review"));
  if (!isShown) return;
  element("review-bar").setAttribute("max", String(total));
  element("review-bar").setAttribute("value", String(done));
  write(element("review-count"), `${done} / ${total}`);
  drawChart(session);
  const heads = MISTAKE_KINDS.map(({ kind }) =>
    make("th", { scope: "col" }, word(`count_${kind}`)),
  );
  const rows = SIDES.map((name, side) =>
    make(
      "tr",
      {},
      make("th", { scope: "row" }, word(name)),
      ...MISTAKE_KINDS.map(({ kind }) => drawCount(session, side, kind)),
    ),
  );
  redraw(element("faults"), [make("tr", {}, make("td"), ...heads), ...rows]);
  // On a phone, the review is far below the board.
  if (isReviewing && !wasReviewing) element("review-result").scrollIntoView({ block: "nearest" });
}
