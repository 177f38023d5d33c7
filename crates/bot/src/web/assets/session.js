// The game that is open and the position that is viewed, with the work that the engine does for them.

import { prefersStillness } from "./dom.js";
import * as engine from "./engine.js";
import { Game, isBlank, newGame, questionAbout } from "./game.js";
import { RESULTS } from "./notation.js";
import { attempt, dismiss, inform, report, warn } from "./notice.js";
import * as store from "./store.js";
import { word } from "./words.js";

/** @import { Step, Stored, Verdict } from "./game.js" */

/**
 * All that belongs to the position in view. Whatever changes the game or the view begins a new one, so nothing of it can
 * be left over.
 * @typedef {object} Moment
 * @property {Step} step
 * @property {string} from Of a half-made turn: a cell, "G@" or "F@"
 * @property {string} to Where its piece has arrived, while the victim is chosen
 * @property {(() => string) | null} objection Why the last click did nothing
 * @property {string} hint
 */

/** @type {(step: Step) => Moment} */
const momentAt = (step) => ({ step, from: "", to: "", objection: null, hint: "" });

const GLANCE = { sims: 2_000, movetime: 300 };
const REVIEW = { sims: 30_000, movetime: 1_000 };
const HINT = {};
/** A person's piece has come to rest before the bot's sets off. */
const LEAST_REPLY_MS = 450;

/** @type {(stored: Stored) => Promise<Game>} */
export async function replay(stored) {
  return new Game(stored, await engine.state(questionAbout(stored, stored.turns)));
}

/** @type {(game: Game, step: Step, limit: {sims?: number, movetime?: number}) => Promise<Verdict>} */
async function judge(game, step, limit) {
  const {
    best,
    value,
    win,
    draw,
    loss,
    proven,
    proven_turns: turns,
  } = await engine.analyze(game.question(step), limit);
  const score = (1 + (value ?? 0)) / 2;
  const own = win === null ? [score, 0, 1 - score] : [win, draw, loss];
  const chances = (game.moverAt(step) === 0 ? own : own.reverse()).map((chance) => Math.round(1000 * chance) / 1000);
  const result = proven === null ? "" : RESULTS[1 - (game.moverAt(step) === 0 ? proven : -proven)];
  return { best, chances, ...(win === null && { isScoreOnly: true }), ...(result && { proven: { result, turns } }) };
}

export class Session {
  /** @type {Set<string>} The jobs under way, one of a name at most. */
  running = new Set();
  /** @type {Set<string>} These wait for the user, so that a server that is down is not asked in a loop. */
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
    return store.readForTab("reviewing") === this.game.stored.id;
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

  /** The position before the last turn of another line that is in view, or else before a person's last in the game. */
  get undoTarget() {
    const { game, view } = this;
    if (!game.isMain(view)) return view.lineEnd.parent;
    return game.main.slice(0, -1).findLast((step) => !game.players[game.moverAt(step)].level);
  }

  /** @type {(game: Game, isElsewhere?: boolean) => void} */
  open(game, isElsewhere = false) {
    this.game = game;
    this.isElsewhere = isElsewhere;
    store.writeForTab("reviewing", "");
    this.failed.clear();
    this.onOtherGame();
    this.go(game.tip);
  }

  /** @type {(step: Step | null | undefined) => void} */
  go(step) {
    if (!step) return;
    this.moment = momentAt(step);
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
    if (this.isReviewing) this.#run("review", () => this.#reviewNext());
    this.onChange();
  }

  /** @type {(name: string, work: () => Promise<unknown>, retry?: () => void) => void} */
  #run(name, work, retry) {
    if (this.running.has(name) || this.failed.has(name)) return;
    const { game } = this;
    this.running.add(name);
    attempt(async () => {
      try {
        await work();
      } catch (error) {
        if (game === this.game && !retry) this.failed.add(name);
        if (game === this.game) report(error, retry ?? (() => this.retry()));
      }
      this.running.delete(name);
      this.update();
    });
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
    if (store.hasUnsavedWork()) warn(() => word("no_storage"));
  }

  /** @type {(turn: string) => void} */
  play(turn) {
    const { game, view } = this;
    const { tip, ending } = game;
    const work = async () => {
      const state = await engine.state(game.question(view, turn));
      // An undo or a resignation may have come in between.
      if (game !== this.game || !game.holds(view) || (view === tip && (tip !== game.tip || ending !== game.ending)))
        return;
      this.retry();
      this.#add(view, turn, state, view === game.tip && !game.ending && !game.isBotsTurn);
    };
    this.#run("play", work, () => game === this.game && view === this.view && this.play(turn));
    this.onChange();
  }

  /** @type {(from: Step, turn: string, state: engine.State, isMain: boolean) => void} */
  #add(from, turn, state, isMain) {
    const step = from.after(turn);
    step.learn(state);
    if (isMain) this.game.main.push(step);
    if (this.view === from) this.moment = momentAt(step);
    this.save();
  }

  async #reply() {
    const { game } = this;
    const { tip } = game;
    const pause = new Promise((resolve) => setTimeout(resolve, prefersStillness() ? 0 : LEAST_REPLY_MS));
    const { turn } = await engine.think(game.question(tip), game.players[game.moverAt(tip)].level, game.stored.seed);
    const state = await engine.state(game.question(tip, turn));
    await pause;
    if (game === this.game && tip === game.tip && !game.ending) this.#add(tip, turn, state, true);
  }

  /** Another line loses its last turn. The game's own turns stay as a line, and a finished game goes on in a copy. */
  undo() {
    const { game, view, undoTarget } = this;
    if (!undoTarget) return;
    if (game.isMain(view)) {
      const { rules, start, players, hints, seed } = game.stored;
      if (game.ending) game.stored = newGame({ rules, start, players, hints, seed });
      game.main = undoTarget.path();
    } else {
      view.lineEnd.remove();
    }
    this.moment = momentAt(undoTarget);
    this.retry();
    this.save();
  }

  /** @type {(loser: number) => void} */
  resign(loser) {
    const { game } = this;
    if (game.ending || isBlank(game.toStored())) return;
    game.stored.ending = { result: loser === 0 ? "0-1" : "1-0", reason: "resigned" };
    this.save();
    this.go(game.tip);
  }

  /** Removes the viewed line, from its last fork on. */
  deleteLine() {
    const { game, view } = this;
    if (game.isMain(view)) return;
    const fork = view.path().findLast((step) => step !== view && (game.isMain(step) || step.children.length > 1));
    if (!fork) return;
    view.path()[fork.ply + 1].remove();
    this.save();
    this.go(fork);
  }

  hint() {
    const { game, moment } = this;
    const work = async () => {
      moment.step.advice = await judge(game, moment.step, HINT);
      Object.assign(moment, { hint: moment.step.advice.best, objection: null });
    };
    moment.objection = null;
    this.#run("hint", work, () => this.hint());
    this.onChange();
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
    step.reviewed = await judge(game, step, REVIEW);
    if (game === this.game) this.save();
  }
}
