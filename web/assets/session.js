// The game that is open and the position that is viewed, with the work that the engine does for
// them.

import { prefersStillness } from "./dom.js";
import * as engine from "./engine.js";
import { Game, isBlank, questionAbout } from "./game.js";
import { RESULTS, isCell, parseTurn } from "./notation.js";
import { attempt, dismiss, inform, report, warn } from "./notice.js";
import * as store from "./store.js";
import { isSame } from "./versions.js";
import { word } from "./words.js";

/** @import { Step, Stored, Verdict } from "./game.js" */

/**
 * All that belongs to the position in view. Whatever changes the game or the view begins a new one,
 * so nothing of it can be left over.
 * @typedef {object} Moment
 * @property {Step} step
 * @property {string} from Of a half-made turn: a cell, "G@" or "F@"
 * @property {string} to Where its piece has arrived, while the victim is chosen
 * @property {(() => string) | null} objection Why the last click did nothing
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
  objection: null,
  sent: "",
  isHintWanted: false,
  hint: "",
  hasPicked: false,
  removed,
});

const GLANCE = { sims: 2_000, movetime: 300 };
const REVIEW = { sims: 30_000, movetime: 1_000 };
const HINT = {};
/** A person's piece has come to rest before the bot's sets off. */
const LEAST_REPLY_MS = 450;
/** The jobs that hold the user up, and have no sign of their own. */
const AWAITED = ["play", "state"];

/** @type {(stored: Stored) => Promise<Game>} */
export async function replay(stored) {
  return new Game(stored, await engine.state(questionAbout(stored, stored.turns)));
}

/** @type {(game: Game, step: Step, analysis: engine.Analysis) => Verdict} */
function verdictOf(game, step, { best, value, win, draw, loss, proven, proven_turns: turns }) {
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
 * @type {(game: Game, step: Step, limit: {sims?: number, movetime?: number}) => Promise<Verdict>}
 */
async function judge(game, step, limit) {
  return verdictOf(game, step, await engine.analyze(game.question(step), limit));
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
  isElsewhere = false;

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
    this.isElsewhere = false;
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
    const state = hasOtherTurns && (await engine.state(questionAbout(heard, heard.turns)));
    const stored = store.game(game.stored.id);
    if (game !== this.game || stored?.revision !== heard.revision) return;
    const { tip, ending } = game;
    game.adopt(stored);
    if (state) game.tip.learn(state);
    const hasGoneOn = tip !== game.tip || !isSame(ending, game.ending);
    if (hasGoneOn) this.isElsewhere = true;
    if (hasGoneOn && this.view === tip) this.go(game.tip);
    else if (!game.holds(this.view)) this.go(this.view.path().findLast((step) => game.holds(step)));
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
    this.isElsewhere = false;
    dismiss();
    this.update();
  }

  /** Starts whatever is missing, and has the page drawn. */
  update() {
    const { game, view } = this;
    if (!view.legal) this.#run("state", () => this.describe(view));
    if (game.isBotsTurn && !this.isElsewhere) this.#run("reply", () => this.#reply());
    const isAwaitingBot = this.isLive && game.isBotsTurn;
    if (game.allowsHints && view.legal && !view.chances && !isAwaitingBot) {
      this.#run("glance", async () => (view.glance ??= await judge(game, view, GLANCE)));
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
    attempt(job, { hasSign: AWAITED.includes(name) });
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
    step.learn(await engine.state(this.game.question(step)));
  }

  save() {
    const { game } = this;
    const before = game.stored;
    game.stored = store.keep(game.toStored());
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
      const state = await engine.state(game.question(view, turn)).finally(() => (moment.sent = ""));
      // An undo or a resignation may have come in between.
      const isOvertaken = view === tip && (tip !== game.tip || !isSame(ending, game.ending));
      if (game !== this.game || !game.holds(view) || isOvertaken) return;
      this.retry();
      this.#add(view, turn, state, view === game.tip && !game.ending && !game.isBotsTurn);
      this.save();
    };
    this.change(work, () => game === this.game && view === this.view && this.play(turn));
  }

  /** @type {(from: Step, turn: string, state: engine.State, isMain: boolean) => void} */
  #add(from, turn, state, isMain) {
    const step = from.after(turn);
    step.learn(state);
    if (isMain) this.game.main.push(step);
    if (this.view === from) this.moment = momentAt(step);
  }

  async #reply() {
    const { game } = this;
    const { tip } = game;
    const pause = new Promise((resolve) =>
      setTimeout(resolve, prefersStillness() ? 0 : LEAST_REPLY_MS),
    );
    const { turn } = await engine.think(
      game.question(tip),
      game.players[game.moverAt(tip)].level,
      game.stored.seed,
    );
    const state = await engine.state(game.question(tip, turn));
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
    Object.assign(this.moment, { isHintWanted: true, objection: null });
    this.update();
  }

  async #findHint() {
    const { game, moment } = this;
    const advice = await judge(game, moment.step, HINT).finally(
      () => (moment.isHintWanted = false),
    );
    moment.step.advice = advice;
    Object.assign(moment, { hint: advice.best, hasPicked: false, objection: null });
    // Another piece in hand would go to the hinted cell.
    const { from } = parseTurn(advice.best);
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
    const analysis = await engine.analyze(game.question(step), REVIEW);
    if (analysis.value === null) {
      this.review(false);
      return warn(() => word("no_values"));
    }
    step.reviewed = verdictOf(game, step, analysis);
    if (game !== this.game) return;
    store.keepReview(game.toStored());
    warnOfUnsavedWork();
  }
}
