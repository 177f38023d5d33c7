// The game that is open and the position that is viewed, with the work that the engine does for
// them.

import { prefersReducedMotion } from "./dom.js";
import * as engine from "./engine.js";
import { Game, isBlank, queryFor } from "./game.js";
import { RESULTS, isCell, parseTurn } from "./notation.js";
import { attempt, dismiss, inform, report, warn } from "./notice.js";
import * as store from "./store.js";
import { isSame } from "./versions.js";
import { word } from "./words.js";

/** @import { Step, Stored, Evaluation } from "./game.js" */

/**
 * All that belongs to the position in view. Whatever changes the game or the view begins a new one,
 * so nothing of it can be left over.
 * @typedef {object} Moment
 * @property {Step} step
 * @property {string} from Of a half-made turn: a cell, "G@" or "F@"
 * @property {string} to Where its piece has arrived, while the victim is chosen
 * @property {(() => string) | null} rejection Why the last click did nothing
 * @property {string} sent A turn that is made, and waits for the engine's word
 * @property {boolean} isHintWanted
 * @property {string} hint
 * @property {boolean} hasPicked Whether the hinted piece in hand was picked, or put down, since the hint came
 * @property {Step[]} removed What the undos that led here took from other lines, the latest last
 */

/** @type {(step: Step, removed?: Step[]) => Moment} */
const momentAt = (step, removed = []) => ({
  step,
  from: "",
  to: "",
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
/** A person's piece has come to rest before the bot's sets off. */
const MIN_REPLY_MS = 450;
/** The jobs that hold the user up, and have no sign of their own. */
const JOBS_WITH_SPINNER = ["play", "state"];

/** @type {(stored: Stored) => Promise<Game>} */
export async function replay(stored) {
  return new Game(stored, await engine.state(queryFor(stored, stored.turns)));
}

/** @type {(game: Game, step: Step, analysis: engine.Analysis) => Evaluation} */
function evaluationOf(game, step, { best, value, win, draw, loss, proven, proven_turns: turns }) {
  const score = (1 + (value ?? 0)) / 2;
  const own = win === null ? [score, 0, 1 - score] : [win, draw, loss];
  const chances = (game.moverAt(step) === 0 ? own : own.reverse()).map(
    (chance) => Math.round(1000 * chance) / 1000,
  );
  const result = proven === null ? "" : RESULTS[1 - (game.moverAt(step) === 0 ? proven : -proven)];
  return {
    best,
    chances,
    ...(win === null && { isScoreOnly: true }),
    ...(result && { proven: { result, turns } }),
  };
}

/**
 * @type {(game: Game, step: Step, limit: {sims?: number, movetime?: number}) => Promise<Evaluation>}
 */
async function evaluate(game, step, limit) {
  return evaluationOf(game, step, await engine.analyze(game.query(step), limit));
}

export function warnOfUnsavedWork() {
  if (store.hasUnsavedWork()) warn(() => word("no_storage"));
}

export class Session {
  /** @type {Set<string>} The jobs under way, one of a name at most. */
  running = new Set();
  /**
   * These wait for the user, so that a server that is down is not asked in a loop.
   * @type {Set<string>}
   */
  failed = new Set();
  /** Another tab made the last turn, and so is the one to ask the bot. */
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

  /** The tab remembers it, so that a review goes on after a reload. */
  get isReviewing() {
    return store.readForTab("reviewing") === this.game.stored.id && this.game.allowsHints;
  }

  /** How the line in view has ended here, if it has. */
  get ending() {
    return this.view === this.game.tip ? this.game.ending : this.view.ending;
  }

  /** Whether a turn made now is a turn of the game, and not of another line. */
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
   * Catches up with the stored game, which another tab or a file may have changed. The view stays,
   * where it can.
   */
  async follow() {
    const { game } = this;
    const heard = store.game(game.stored.id);
    if (!heard) return;
    const hasOtherTurns = !isSame(heard.turns, game.tip.turns());
    const state = hasOtherTurns && (await engine.state(queryFor(heard, heard.turns)));
    const stored = store.game(game.stored.id);
    if (game !== this.game || stored?.revision !== heard.revision) return;
    const { tip, ending } = game;
    game.adopt(stored);
    if (state) game.tip.applyState(state);
    const hasGoneOn = tip !== game.tip || !isSame(ending, game.ending);
    if (hasGoneOn) this.isPlayedInOtherTab = true;
    if (hasGoneOn && this.view === tip) this.go(game.tip);
    else if (!game.contains(this.view))
      this.go(this.view.path().findLast((step) => game.contains(step)));
    else this.update();
  }

  /** @type {(step: Step | null | undefined, removed?: Step[]) => void} */
  go(step, removed) {
    if (!step) return;
    this.moment = momentAt(step, removed);
    this.failed.delete("state");
    this.failed.delete("glance");
    this.update();
  }

  retry() {
    this.failed.clear();
    this.isPlayedInOtherTab = false;
    dismiss();
    this.update();
  }

  /** Starts whatever is missing, and has the page drawn. */
  update() {
    const { game, view } = this;
    if (!view.legal) this.#run("state", () => this.describe(view));
    if (game.isBotsTurn && !this.isPlayedInOtherTab) this.#run("reply", () => this.#reply());
    const isAwaitingBot = this.isLive && game.isBotsTurn;
    if (game.allowsHints && view.legal && !view.chances && !isAwaitingBot) {
      this.#run(
        "glance",
        async () => (view.quickEvaluation ??= await evaluate(game, view, QUICK_SEARCH)),
      );
    }
    if (this.moment.isHintWanted)
      this.#run(
        "hint",
        () => this.#findHint(),
        () => this.hint(),
      );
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
        if (game === this.game && !retry) this.failed.add(name);
        if (game === this.game) report(error, retry ?? (() => this.retry()));
      }
      this.running.delete(name);
      this.update();
    };
    attempt(job, { showsSpinner: JOBS_WITH_SPINNER.includes(name) });
  }

  /**
   * Runs a change of the game that needs the engine's word. Meanwhile no other is taken.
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
      this.#add(view, turn, state, view === game.tip && !game.ending && !game.isBotsTurn);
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
      game.players[game.moverAt(tip)].level,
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
    // Another piece in hand would go to the hinted cell.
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
    step.reviewed = evaluationOf(game, step, analysis);
    if (game !== this.game) return;
    store.saveReview(game.toStored());
    warnOfUnsavedWork();
  }
}
