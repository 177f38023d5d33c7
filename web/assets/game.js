// A game: its players, its main line, and the variations that were tried.

import { RESULTS, parsePosition } from "./notation.js";

/** @import { CellPicture, Ending, Query, State } from "./engine.js" */
/** @import { Position } from "./notation.js" */

/** @typedef {{level: number, name?: string}} Player Level 0 is a human. */
/**
 * What a search found about a position.
 * @typedef {object} Evaluation
 * @property {number[]} chances The probabilities of a win for White, a draw, and a win for Black
 * @property {string} best
 * @property {boolean} [isScoreOnly] The player gave only a value, from which `chances` is derived
 * @property {{result: string, turns: number | null}} [proven]
 */

/**
 * A game in the form in which the browser stores it.
 * @typedef {object} Stored
 * @property {number} version
 * @property {string} id
 * @property {string} revision Empty until it is saved, and new with each save except a review's
 * @property {number} started
 * @property {unknown} rules
 * @property {string | null} start
 * @property {string[]} turns
 * @property {string[][]} lines The variations, each with all its turns from the start
 * @property {Player[]} players
 * @property {boolean} hints
 * @property {string} seed
 * @property {Ending | null} ending
 * @property {(Evaluation | null)[]} review One for each position
 * @property {number} [openingTurns] How many turns a match's opening gave the players
 * @property {string} [origin] A checksum of the game as it arrived from a link or a file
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
 * A node in a game's tree of variations: a position, and the turn that led to it. The engine's
 * answers about it are filled in when they are needed.
 */
export class Step {
  /** @type {Step[]} */
  children = [];
  /** @type {string | undefined} */
  positionText;
  /** @type {string[] | undefined} */
  legal;
  /** @type {number | undefined} */
  #mover;
  /**
   * For any game but Nutcrackers: what the cells hold, the cells of the turn that led here, and
   * those of each legal turn.
   * @type {CellPicture | undefined}
   */
  #picture;
  /** @type {string[]} */
  cells = [];
  /** @type {string[][] | undefined} */
  legalCells;
  /** @type {Ending | null} */
  ending = null;
  /**
   * From a short search, for the bar of chances.
   * @type {Evaluation | undefined}
   */
  quickEvaluation;
  /**
   * From the longer search for a hint.
   * @type {Evaluation | undefined}
   */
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

  /**
   * The child for this turn, which is added if there is none yet.
   * @type {(turn: string) => Step}
   */
  after(turn) {
    const known = this.children.find((child) => child.turn === turn);
    if (known) return known;
    const child = new Step(this, turn);
    this.children.push(child);
    return child;
  }

  /** Removes this step from the tree, with everything that follows it. */
  remove() {
    this.parent?.children.splice(this.parent.children.indexOf(this), 1);
  }

  /** Makes this step its parent's first child. */
  putFirst() {
    this.remove();
    this.parent?.children.unshift(this);
  }

  /** This step and all its descendants, in depth-first order. */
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

  /** The steps from the game's first position to this one. */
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
    for (const step of this.path()) {
      step.positionText = state.positions[step.ply];
      step.#mover = state.movers[step.ply] ?? state.mover;
      step.#picture = state.pictures?.[step.ply];
      step.cells = state.turnCells?.[step.ply - 1] ?? [];
    }
    this.legal = state.legal;
    this.legalCells = state.legalCells;
    this.ending = state.ending;
  }

  /** Until the engine has reported this position, the last known one before it stands in. */
  get #lastKnown() {
    /** @type {Step} */
    let step = this;
    while (!step.positionText && step.parent) step = step.parent;
    return step;
  }

  /**
   * 0 for White and 1 for Black. Until it is known, the players are taken to alternate.
   * @returns {number}
   */
  get mover() {
    const known = this.#lastKnown;
    return ((known.#mover ?? 0) + this.ply - known.ply) % 2;
  }

  /**
   * The position of Nutcrackers.
   * @returns {Position}
   */
  get position() {
    return parsePosition(this.#lastKnown.positionText ?? "");
  }

  /**
   * That of any other game.
   * @returns {CellPicture}
   */
  get picture() {
    return this.#lastKnown.#picture ?? { letters: [], counts: null, scores: null, facts: [] };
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
  /** The main line, from the first position on. */
  main = [this.root];

  /**
   * @param {Stored} stored
   * @param {State} state The engine's answer for the stored turns
   */
  constructor(stored, state) {
    this.stored = { ...stored, rules: state.rules, start: state.start, turns: state.turns };
    this.rules = state.rules;
    this.settings = state.settings;
    this.board = state.board;
    this.adopt(this.stored);
    this.tip.applyState(state);
  }

  /**
   * Rebuilds the tree from another version of this game. A step that both versions have stays the
   * same object, and so keeps the engine's answers.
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

  /** The last position of the main line. */
  get tip() {
    return this.main[this.main.length - 1];
  }

  /** How the game ended, by the rules or by a concession such as resigning. */
  get ending() {
    return this.tip.ending ?? this.stored.ending;
  }

  /** Whether the game ended by something other than its turns, such as resigning. */
  get isConceded() {
    return Boolean(this.ending) && !this.tip.ending;
  }

  get players() {
    return this.stored.players;
  }

  /** The user's side in a game against the bot, or else -1. */
  get humanSide() {
    const hasBot = this.players.some((player) => player.level);
    return hasBot ? this.players.findIndex((player) => !player.level) : -1;
  }

  get isBotsTurn() {
    return !this.ending && this.isBotAt(this.tip);
  }

  get allowsHints() {
    return this.stored.hints || Boolean(this.ending);
  }

  /** @type {(step: Step) => boolean} */
  isBotAt(step) {
    return this.players[step.mover].level > 0;
  }

  /** @type {(step: Step) => boolean} */
  isMain(step) {
    return this.main[step.ply] === step;
  }

  /**
   * Whether the step is still in the tree.
   * @type {(step: Step) => boolean}
   */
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
