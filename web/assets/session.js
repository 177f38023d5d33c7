// The open game and the position in view, with the engine's jobs for them.

import { prefersReducedMotion } from "./dom.js";
import * as engine from "./engine.js";
import { Game, isBlank, queryFor } from "./game.js";
import { look } from "./look.js";
import { RESULTS, isCell, parseTurn } from "./notation.js";
import { attempt, dismiss, inform, report, warn } from "./notice.js";
import * as store from "./store.js";
import { isSame } from "./versions.js";
import { word } from "./words.js";

/** @import { Step, Stored, Evaluation } from "./game.js" */

/**
 * The temporary state of the position in view. Any change of the game or of the view replaces it
 * with a new one, so nothing stale can be left over.
 * @typedef {object} Moment
 * @property {Step} step
 * @property {string} from The piece selected for the next turn: a cell, "G@" or "F@"
 * @property {string} to That piece's destination, while the user chooses what to capture
 * @property {string[]} cells In any other game, the cells that have been clicked for the next turn
 * @property {(() => string) | null} rejection Why the last click did nothing
 * @property {string} sent A turn that has been made, and that the engine has yet to confirm
 * @property {boolean} isHintWanted
 * @property {string} hint
 * @property {boolean} hasPicked Whether the user has toggled the hinted piece in hand
 * @property {Step[]} removed The steps of variations that were just undone, oldest first
 */

/** @type {(step: Step, removed?: Step[]) => Moment} */
const momentAt = (step, removed = []) => ({
  step,
  from: "",
  to: "",
  cells: [],
  rejection: null,
  sent: "",
  isHintWanted: false,
  hint: "",
  hasPicked: false,
  removed,
});

const QUICK_SEARCH = { sims: 2_000, movetime: 300 };
const REVIEW_SEARCH = { sims: 30_000, movetime: 1_000 };
const HINT_SEARCH = {};
/** Lets the animation of the user's turn finish before the bot's begins. */
const MIN_REPLY_MS = 450;
/** The jobs that the user has to wait for, and that show no progress of their own. */
const JOBS_WITH_SPINNER = ["play", "state"];

/** @type {(stored: Stored) => Promise<Game>} */
export async function replay(stored) {
  return new Game(stored, await engine.state(queryFor(stored, stored.turns)));
}

/** @type {(step: Step, analysis: engine.Analysis) => Evaluation} */
function evaluationOf(step, { best, value, win, draw, loss, proven, proven_turns: turns }) {
  const score = (1 + (value ?? 0)) / 2;
  const isWhiteToMove = step.mover === 0;
  const forMover = win === null ? [score, 0, 1 - score] : [win, draw, loss];
  const forWhite = isWhiteToMove ? forMover : forMover.toReversed();
  /** @type {Evaluation} */
  const evaluation = { best, chances: forWhite.map((chance) => Math.round(1000 * chance) / 1000) };
  if (win === null) evaluation.isScoreOnly = true;
  if (typeof proven === "number") {
    const whiteOutcome = isWhiteToMove ? proven : -proven;
    evaluation.proven = { result: RESULTS[1 - whiteOutcome], turns };
  }
  return evaluation;
}

/**
 * @param {Game} game
 * @param {Step} step
 * @param {{sims?: number, movetime?: number}} limit
 */
async function evaluate(game, step, limit) {
  return evaluationOf(step, await engine.analyze(game.query(step), limit));
}

export function warnOfUnsavedWork() {
  if (store.hasUnsavedWork()) warn(() => word("no_storage"));
}

export class Session {
  /**
   * The names of the running jobs. Only one job of each name runs at a time.
   * @type {Set<string>}
   */
  running = new Set();
  /**
   * The names of the jobs that have failed. They are not started again until the user retries, so
   * that a server that is down is not asked in a loop.
   * @type {Set<string>}
   */
  failed = new Set();
  /** Whether another tab made the last turn. That tab then asks the bot for its reply. */
  isPlayedInOtherTab = false;

  /**
   * @param {Game} game
   * @param {{onChange: () => void, onOtherGame: () => void}} listeners
   */
  constructor(game, { onChange, onOtherGame }) {
    this.game = game;
    this.moment = momentAt(game.tip);
    this.onChange = onChange;
    this.onOtherGame = onOtherGame;
  }

  get view() {
    return this.moment.step;
  }

  /** This is in the tab's storage, so that a review continues after a reload. */
  get isReviewing() {
    return store.readForTab("reviewing") === this.game.stored.id && this.game.allowsHints;
  }

  /** How the game or variation ends at the position in view, if it does. */
  get ending() {
    return this.view === this.game.tip ? this.game.ending : this.view.ending;
  }

  /** Whether a turn made now continues the game, instead of starting a variation. */
  get isLive() {
    return this.view === this.game.tip && !this.game.ending;
  }

  get mayPlay() {
    return !this.running.has("play") && !this.ending && !(this.isLive && this.game.isBotsTurn);
  }

  /** @type {(game: Game) => void} */
  open(game) {
    this.game = game;
    this.isPlayedInOtherTab = false;
    store.writeForTab("reviewing", "");
    this.failed.clear();
    this.onOtherGame();
    this.go(game.tip);
  }

  /**
   * Catches up with the stored game, which another tab or an import may have changed. The position
   * in view stays the same if it can.
   */
  async follow() {
    const { game } = this;
    const seen = store.game(game.stored.id);
    if (!seen) return;
    const hasOtherTurns = !isSame(seen.turns, game.tip.turns());
    const state = hasOtherTurns && (await engine.state(queryFor(seen, seen.turns)));
    const stored = store.game(game.stored.id);
    if (game !== this.game || stored?.revision !== seen.revision) return;
    const { tip, ending } = game;
    game.adopt(stored);
    if (state) game.tip.applyState(state);
    const hasGoneOn = tip !== game.tip || !isSame(ending, game.ending);
    if (hasGoneOn) this.isPlayedInOtherTab = true;
    if (hasGoneOn && this.view === tip) {
      this.go(game.tip);
    } else if (!game.contains(this.view)) {
      this.go(this.view.path().findLast((step) => game.contains(step)));
    } else {
      this.update();
    }
  }

  /** @type {(step: Step | null | undefined, removed?: Step[]) => void} */
  go(step, removed) {
    if (!step) return;
    this.moment = momentAt(step, removed);
    this.failed.delete("state");
    this.failed.delete("evaluate");
    this.update();
  }

  retry() {
    this.failed.clear();
    this.isPlayedInOtherTab = false;
    dismiss();
    this.update();
  }

  /** The position about which the engine must be asked next, if there is one. */
  get #nextToDescribe() {
    const { game, view } = this;
    if (!view.legal) return view;
    if (look.readsNotation) return undefined;
    // Otherwise only the engine knows the cells of a better turn, and who moves in a line.
    if (view.parent?.reviewed && !view.parent.legal) return view.parent;
    return game.root.tree().find((step) => !step.positionText && step.children.length === 0);
  }

  /** Starts every job that the current state needs, and redraws the page. */
  update() {
    const { game, view } = this;
    const undescribed = this.#nextToDescribe;
    if (undescribed) this.#run("state", () => this.describe(undescribed));
    if (game.isBotsTurn && !this.isPlayedInOtherTab) this.#run("reply", () => this.#reply());
    const isAwaitingBot = this.isLive && game.isBotsTurn;
    if (game.allowsHints && view.legal && !view.chances && !isAwaitingBot) {
      this.#run(
        "evaluate",
        async () => (view.quickEvaluation ??= await evaluate(game, view, QUICK_SEARCH)),
      );
    }
    if (this.moment.isHintWanted) {
      this.#run(
        "hint",
        () => this.#findHint(),
        () => this.hint(),
      );
    }
    if (this.isReviewing) this.#run("review", () => this.#reviewNext());
    this.onChange();
  }

  /** @type {(name: string, work: () => Promise<unknown>, retry?: () => void) => void} */
  #run(name, work, retry) {
    if (this.running.has(name) || this.failed.has(name)) return;
    const { game } = this;
    this.running.add(name);
    const job = async () => {
      try {
        await work();
      } catch (error) {
        if (game === this.game) {
          if (!retry) this.failed.add(name);
          report(error, retry ?? (() => this.retry()));
        }
      }
      this.running.delete(name);
      this.update();
    };
    attempt(job, { showsSpinner: JOBS_WITH_SPINNER.includes(name) });
  }

  /**
   * Runs a change of the game that needs an answer from the engine. No other such change is
   * accepted until it is done.
   * @type {(work: () => Promise<unknown>, retry?: () => void) => void}
   */
  change(work, retry) {
    const { moment } = this;
    this.#run("play", work, retry ?? (() => moment === this.moment && this.change(work)));
    this.onChange();
  }

  /** @type {(step: Step) => Promise<void>} */
  async describe(step) {
    step.applyState(await engine.state(this.game.query(step)));
  }

  /**
   * Whether a click on the board can be handled now. If the legal turns are not known yet,
   * `handleLater` is called once they are.
   * @type {(handleLater: () => void) => boolean}
   */
  isReadyFor(handleLater) {
    const { view, moment } = this;
    if (this.mayPlay && !view.legal) {
      attempt(() => this.describe(view).then(() => moment === this.moment && handleLater()));
    }
    return this.mayPlay && Boolean(view.legal);
  }

  save() {
    const { game } = this;
    const before = game.stored;
    game.stored = store.save(game.toStored());
    store.makeCurrent(game.stored.id);
    if (game.stored.id !== before.id) inform(() => word("copied_game"));
    warnOfUnsavedWork();
  }

  /** @type {(turn: string) => void} */
  play(turn) {
    const { game, view, moment } = this;
    const { tip, ending } = game;
    const work = async () => {
      moment.sent = turn;
      const state = await engine.state(game.query(view, turn)).finally(() => (moment.sent = ""));
      // An undo or a resignation may have come in between.
      const isOvertaken = view === tip && (tip !== game.tip || !isSame(ending, game.ending));
      if (game !== this.game || !game.contains(view) || isOvertaken) return;
      this.retry();
      const continuesGame = view === game.tip && !game.ending && !game.isBotsTurn;
      this.#add(view, turn, state, continuesGame);
      this.save();
    };
    this.change(work, () => game === this.game && view === this.view && this.play(turn));
  }

  /** @type {(from: Step, turn: string, state: engine.State, isMain: boolean) => void} */
  #add(from, turn, state, isMain) {
    const step = from.after(turn);
    step.applyState(state);
    if (isMain) this.game.main.push(step);
    if (this.view === from) this.moment = momentAt(step);
  }

  async #reply() {
    const { game } = this;
    const { tip } = game;
    const pause = new Promise((resolve) =>
      setTimeout(resolve, prefersReducedMotion() ? 0 : MIN_REPLY_MS),
    );
    const { turn } = await engine.think(
      game.query(tip),
      game.players[tip.mover].level,
      game.stored.seed,
    );
    const state = await engine.state(game.query(tip, turn));
    await pause;
    if (game !== this.game || tip !== game.tip || game.ending) return;
    this.#add(tip, turn, state, true);
    if (!store.isDeleted(game.stored)) this.save();
  }

  /** @type {(loser: number) => void} */
  resign(loser) {
    const { game } = this;
    if (game.ending || isBlank(game.toStored())) return;
    game.stored.ending = { result: loser === 0 ? "0-1" : "1-0", reason: "resigned" };
    this.save();
    this.go(game.tip);
  }

  hint() {
    Object.assign(this.moment, { isHintWanted: true, rejection: null });
    this.update();
  }

  async #findHint() {
    const { game, moment } = this;
    const hintEvaluation = await evaluate(game, moment.step, HINT_SEARCH).finally(
      () => (moment.isHintWanted = false),
    );
    moment.step.hintEvaluation = hintEvaluation;
    Object.assign(moment, { hint: hintEvaluation.best, hasPicked: false, rejection: null });
    // Deselect any other piece in hand, or a click on the hinted cell would place that one.
    const { from } = parseTurn(hintEvaluation.best);
    if (!isCell(from) && moment.from !== from && !moment.to) moment.from = "";
  }

  /** The positions of the game that a review has yet to search. */
  get unreviewed() {
    return this.game.main.filter((step) => !step.reviewed && !step.ending);
  }

  /** @type {(isWanted: boolean) => void} */
  review(isWanted) {
    store.writeForTab("reviewing", isWanted ? this.game.stored.id : "");
    this.failed.delete("review");
    this.update();
  }

  async #reviewNext() {
    const { game } = this;
    const [step] = this.unreviewed;
    if (!step) return this.review(false);
    const analysis = await engine.analyze(game.query(step), REVIEW_SEARCH);
    if (analysis.value === null) {
      this.review(false);
      return warn(() => word("no_values"));
    }
    step.reviewed = evaluationOf(step, analysis);
    if (game !== this.game) return;
    store.saveReview(game.toStored());
    warnOfUnsavedWork();
  }
}
