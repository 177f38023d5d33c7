// A game: who plays it, its turns, and the other lines that were tried.

import { RESULTS, parsePosition } from "./notation.js";

/** @import { Ending, Query, State } from "./engine.js" */
/** @import { Position } from "./notation.js" */

/** @typedef {{level: number, name?: string}} Player Level 0 is moved by hand. */
/**
 * The chances are White's, a draw's and Black's. A player that has none gives a score in their
 * form, for a review.
 * @typedef {{chances: number[], best: string, isScoreOnly?: boolean, proven?: {result: string, turns: number | null}}} Evaluation
 */

/**
 * A game as the browser keeps it.
 * @typedef {object} Stored
 * @property {number} version
 * @property {string} id
 * @property {string} revision Changes with each write but a review's; empty before the first
 * @property {number} started
 * @property {unknown} rules
 * @property {string | null} start
 * @property {string[]} turns
 * @property {string[][]} lines Each from the first turn on
 * @property {Player[]} players
 * @property {boolean} hints
 * @property {string} seed
 * @property {Ending | null} ending
 * @property {(Evaluation | null)[]} review One for each position
 * @property {number} [openingTurns] The first turns, which the players did not choose, as in a match
 * @property {string} [origin] What tells the link or the file that it came from
 */

export const STORED_VERSION = 1;
export const STRONGEST = 5;
export const BY_HAND = [{ level: 0 }, { level: 0 }];

/** @type {(count: number) => number[]} */
const randomWords = (count) => [...crypto.getRandomValues(new Uint32Array(count))];
export const randomId = () =>
  randomWords(2)
    .map((bits) => bits.toString(36))
    .join("");

/** @type {(side: number, level: number) => Player[]} */
export const againstBot = (side, level) =>
  [0, 1].map((seat) => ({ level: seat === side ? 0 : level }));

/** @type {(fields: Partial<Stored> & {rules: unknown, players: Player[]}) => Stored} */
export const newGame = (fields) => ({
  version: STORED_VERSION,
  id: randomId(),
  revision: "",
  started: Date.now(),
  start: null,
  turns: [],
  lines: [],
  hints: true,
  ending: null,
  review: [],
  ...fields,
  seed: String(
    fields.seed ? BigInt.asUintN(64, BigInt(fields.seed)) : randomWords(1)[0] % 1_000_000,
  ),
});

/** @type {(stored: Stored) => boolean} */
export const isBlank = ({ start, turns, lines }) =>
  !start && turns.length === 0 && lines.length === 0;

/** @type {(stored: Stored, turns: string[]) => Query} */
export const queryFor = ({ rules, start }, turns) => ({
  rules,
  position: start,
  turns: turns.join(" "),
  stored: true,
});

/**
 * A position in the tree of a game's lines. What the engine says of it is filled in when it is
 * needed.
 */
export class Step {
  /** @type {Step[]} */
  children = [];
  /** @type {string | undefined} */
  positionText;
  /** @type {string[] | undefined} */
  legal;
  /** @type {Ending | null} */
  ending = null;
  /** @type {Evaluation | undefined} A quick look. */
  quickEvaluation;
  /** @type {Evaluation | undefined} A hint's longer one. */
  hintEvaluation;
  /** @type {Evaluation | undefined} */
  reviewed;

  /**
   * @param {Step | null} parent
   * @param {string} turn
   */
  constructor(parent, turn) {
    this.parent = parent;
    this.turn = turn;
    /** @type {number} */
    this.ply = parent ? parent.ply + 1 : 0;
  }

  /** @type {(turn: string) => Step} */
  after(turn) {
    const known = this.children.find((child) => child.turn === turn);
    return known ?? this.children[this.children.push(new Step(this, turn)) - 1];
  }

  /** Takes it out of its game, with all that follows. */
  remove() {
    this.parent?.children.splice(this.parent.children.indexOf(this), 1);
  }

  /** Makes it the first of the turns that were tried in its place. */
  putFirst() {
    this.remove();
    this.parent?.children.unshift(this);
  }

  /** Itself and all that follows, line by line. */
  tree() {
    const steps = [];
    /** @type {Step[]} */
    const waiting = [this];
    for (let step = waiting.pop(); step; step = waiting.pop()) {
      steps.push(step);
      waiting.push(...step.children.toReversed());
    }
    return steps;
  }

  /** @returns {Step} */
  get lineEnd() {
    return this.children[0]?.lineEnd ?? this;
  }

  /** From the game's first position to this one. */
  path() {
    const steps = [];
    for (let step = /** @type {Step | null} */ (this); step; step = step.parent) steps.push(step);
    return steps.reverse();
  }

  turns() {
    return this.path()
      .slice(1)
      .map((step) => step.turn);
  }

  /** @param {State} state */
  applyState(state) {
    this.path().forEach((step) => (step.positionText = state.positions[step.ply]));
    this.legal = state.legal;
    this.ending = state.ending;
  }

  /** @returns {Position} Until the engine has told it, the last one before that is known. */
  get position() {
    return parsePosition(
      this.positionText ?? this.path().findLast((step) => step.positionText)?.positionText ?? "",
    );
  }

  get evaluation() {
    return this.reviewed ?? this.hintEvaluation ?? this.quickEvaluation;
  }

  /** @returns {number[] | undefined} */
  get chances() {
    if (this.ending) return RESULTS.map((result) => Number(result === this.ending?.result));
    return this.evaluation?.chances;
  }
}

export class Game {
  root = new Step(null, "");
  /** The positions of the game itself. */
  main = [this.root];

  /**
   * @param {Stored} stored
   * @param {State} state What the engine makes of its turns
   */
  constructor(stored, state) {
    this.stored = { ...stored, rules: state.rules, start: state.start, turns: state.turns };
    this.settings = state.settings;
    this.adopt(this.stored);
    this.tip.applyState(state);
    this.firstMover = this.root.position.mover;
  }

  /**
   * Becomes another version of this game. A step that both have stays the same object, with what is
   * known of it.
   * @param {Stored} stored
   */
  adopt(stored) {
    this.stored = { ...stored, rules: this.stored.rules, start: this.stored.start };
    /** @type {Map<Step, Step[]>} */
    const childrenBefore = new Map();
    for (const step of this.root.tree()) childrenBefore.set(step, step.children.splice(0));
    /** @type {(turns: string[]) => Step} */
    const grow = (turns) => {
      let step = this.root;
      for (const turn of turns) {
        const known = childrenBefore.get(step)?.find((child) => child.turn === turn);
        if (known && !step.children.includes(known)) step.children.push(known);
        step = step.after(turn);
      }
      return step;
    };
    this.main = grow(stored.turns).path();
    stored.lines.forEach(grow);
    for (const step of this.main) step.reviewed = stored.review[step.ply] ?? step.reviewed;
  }

  get tip() {
    return this.main[this.main.length - 1];
  }

  /** By the rules, or as a player gave up. */
  get ending() {
    return this.tip.ending ?? this.stored.ending;
  }

  /** Whether it has ended in a way that its turns do not show. */
  get isConceded() {
    return Boolean(this.ending) && !this.tip.ending;
  }

  get players() {
    return this.stored.players;
  }

  /** The side of the one person who plays the bot, or -1. */
  get humanSide() {
    return this.players.some((player) => player.level)
      ? this.players.findIndex((player) => !player.level)
      : -1;
  }

  get isBotsTurn() {
    return !this.ending && this.isBotAt(this.tip);
  }

  get allowsHints() {
    return this.stored.hints || Boolean(this.ending);
  }

  /** @type {(step: Step) => number} */
  moverAt(step) {
    return (this.firstMover + step.ply) % 2;
  }

  /** @type {(step: Step) => boolean} */
  isBotAt(step) {
    return this.players[this.moverAt(step)].level > 0;
  }

  /** @type {(step: Step) => boolean} */
  isMain(step) {
    return this.main[step.ply] === step;
  }

  /** @type {(step: Step) => boolean} */
  contains(step) {
    return step.path().every((own) => own.parent?.children.includes(own) ?? true);
  }

  /** @type {(step: Step) => Step | undefined} */
  next(step) {
    return (this.isMain(step) && this.main[step.ply + 1]) || step.children[0];
  }

  /** @type {(step: Step, ...more: string[]) => Query} */
  query(step, ...more) {
    return queryFor(this.stored, [...step.turns(), ...more]);
  }

  /** @returns {Stored} */
  toStored() {
    const ends = this.root.tree().filter((step) => step.children.length === 0 && step !== this.tip);
    const lines = ends.map((step) => step.turns());
    const isReviewed = this.main.some((step) => step.reviewed);
    const review = isReviewed ? this.main.map((step) => step.reviewed ?? null) : [];
    return { ...this.stored, turns: this.tip.turns(), lines, ending: this.ending, review };
  }
}
