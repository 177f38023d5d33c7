// Compares and merges two versions of one game.

/** @import { Stored, Evaluation } from "./game.js" */

/** @typedef {Pick<Stored, "turns" | "lines" | "review">} AnalysedGame */

/**
 * JSON with sorted keys, since another tool may have reordered the keys in a file.
 * @type {(value: unknown) => string}
 */
export function canonical(value) {
  return JSON.stringify(value, (_, part) => {
    if (!part || typeof part !== "object" || Array.isArray(part)) return part;
    const keys = Object.keys(part).sort();
    return Object.fromEntries(keys.map((key) => [key, part[key]]));
  });
}

/** @type {(left: unknown, right: unknown) => boolean} */
export const isSame = (left, right) => canonical(left) === canonical(right);

/** @type {(turns: string[], beginning: string[]) => boolean} */
const beginsWith = (turns, beginning) => beginning.every((turn, index) => turns[index] === turn);

/** @type {(own: AnalysedGame, other: AnalysedGame) => string[][]} */
function linesMissingFrom(own, other) {
  const known = [own.turns, ...own.lines];
  return other.lines.filter((line) => !known.some((turns) => beginsWith(turns, line)));
}

/**
 * The review of `own`, with its gaps filled from `other` as far as their turns agree.
 * @type {(own: AnalysedGame, other: AnalysedGame) => (Evaluation | null)[]}
 */
export function mergedReview(own, other) {
  const review = [];
  let isShared = true;
  for (let ply = 0; ply <= own.turns.length; ply++) {
    const borrowed = isShared ? other.review[ply] : null;
    review.push(own.review[ply] ?? borrowed ?? null);
    isShared &&= own.turns[ply] === other.turns[ply];
  }
  return review.some(Boolean) ? review : [];
}

/**
 * Whether two games have the same turns, ending and variations. Their reviews may differ.
 * @type {(left: Stored, right: Stored) => boolean}
 */
export function isSamePlay(left, right) {
  if (!isSame([left.turns, left.ending], [right.turns, right.ending])) return false;
  return linesMissingFrom(left, right).length === 0 && linesMissingFrom(right, left).length === 0;
}

/**
 * Whether `whole` has every variation and evaluation of `part`. Both must have the same turns.
 * @type {(whole: AnalysedGame, part: AnalysedGame) => boolean}
 */
export function includes(whole, part) {
  const hasEvaluations = part.review.every(
    (evaluation, ply) => !evaluation || isSame(evaluation, whole.review[ply]),
  );
  return hasEvaluations && linesMissingFrom(whole, part).length === 0;
}

/**
 * A position stores only one evaluation, so two reviews that disagree cannot be merged.
 * @type {(own: AnalysedGame, other: AnalysedGame) => boolean}
 */
export function canMerge(own, other) {
  return own.review.every(
    (evaluation, ply) => !evaluation || !other.review[ply] || isSame(evaluation, other.review[ply]),
  );
}

/** @type {(own: Stored, other: AnalysedGame) => Stored} */
export function merged(own, other) {
  const added = linesMissingFrom(own, other);
  const kept = own.lines.filter((line) => !added.some((longer) => beginsWith(longer, line)));
  return { ...own, lines: [...kept, ...added], review: mergedReview(own, other) };
}
