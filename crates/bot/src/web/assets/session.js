// The game that is open and the position that is viewed, with the work that the engine does for them.

import { prefersStillness } from "./dom.js";
import * as engine from "./engine.js";
import { Game, isBlank, newGame } from "./game.js";
import { attempt, dismiss, inform, report, warn } from "./notice.js";
import * as store from "./store.js";
import { word } from "./words.js";

/** @import { Step, Stored, Verdict } from "./game.js" */

const GLANCE = { sims: 2_000, movetime: 300 };
const REVIEW = { sims: 30_000, movetime: 1_000 };
const HINT = {};
/** A person's piece has come to rest before the bot's sets off. */
const LEAST_REPLY_MS = 450;

/** @type {(stored: Stored) => Promise<Game>} */
export async function replay(stored) {
  const state = await engine.state({ rules: stored.rules, position: stored.start, turns: stored.turns.join(" ") });
  return new Game(stored, state);
}

/** @type {(game: Game, step: Step, limit: {sims?: number, movetime?: number}) => Promise<Verdict>} */
async function judge(game, step, limit) {
  const { best, value, win, draw, loss } = await engine.analyze(game.question(step), limit);
  const score = (1 + (value ?? 0)) / 2;
  const own = win === null ? [score, 0, 1 - score] : [win, draw, loss];
  const chances = (game.moverAt(step) === 0 ? own : own.reverse()).map((chance) => Math.round(1000 * chance) / 1000);
  return win === null ? { best, chances, isScoreOnly: true } : { best, chances };
}

export class Session {
  /** @type {Set<string>} The jobs under way, one of a name at most. */
  running = new Set();
  /** @type {Set<string>} These wait for the user, so that a server that is down is not asked in a loop. */
  failed = new Set();
  /** @type {Step | null} Where a hint was asked for. */
  hinted = null;
  isReviewing = false;
  /** Another tab made the last turn, and so is the one to ask the bot. */
  isElsewhere = false;

  /**
   * @param {Game} game
   * @param {() => void} onChange
   */
  constructor(game, onChange) {
    this.game = game;
    this.view = game.tip;
    this.onChange = onChange;
  }

  /** Whether a turn made now is a turn of the game, and not of another line. */
  get isLive() {
    return this.view === this.game.tip && !this.game.ending;
  }

  get mayPlay() {
    return !this.running.has("play") && !this.view.ending && !(this.isLive && this.game.isBotsTurn);
  }

  /** The position before a person's last turn. */
  get undoTarget() {
    const { game } = this;
    return game.main.slice(0, -1).findLast((step) => !game.players[game.moverAt(step)].level);
  }

  /** @type {(game: Game, isElsewhere?: boolean) => void} */
  open(game, isElsewhere = false) {
    this.game = game;
    this.isElsewhere = isElsewhere;
    this.isReviewing = false;
    this.failed.clear();
    this.go(game.tip);
  }

  /** @type {(step: Step | null | undefined) => void} */
  go(step) {
    if (!step) return;
    this.view = step;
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
    const work = async () => {
      const state = await engine.state(game.question(view, turn));
      if (game !== this.game) return;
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
    if (this.view === from) this.view = step;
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

  /** The turns taken back stay as a line. A finished game stays as it was, and play goes on in a copy. */
  undo() {
    const { game, undoTarget } = this;
    if (!undoTarget) return;
    if (game.ending) {
      const { rules, start, players, hints, seed } = game.stored;
      game.stored = newGame({ rules, start, players, hints, seed });
    }
    game.main = undoTarget.path();
    this.view = undoTarget;
    this.retry();
    this.save();
  }

  resign() {
    const { game } = this;
    if (game.ending || isBlank(game.toStored())) return;
    const loser = game.person < 0 ? game.moverAt(game.tip) : game.person;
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
    fork.children = fork.children.filter((child) => child !== view.path()[child.ply]);
    this.save();
    this.go(fork);
  }

  hint() {
    const { game, view } = this;
    const work = async () => {
      view.glance = await judge(game, view, HINT);
      this.hinted = view;
    };
    this.#run("hint", work, () => this.hint());
    this.onChange();
  }

  /** The positions of the game that a review has yet to search. */
  get unreviewed() {
    return this.game.main.filter((step) => !step.reviewed && !step.ending);
  }

  /** @type {(isWanted: boolean) => void} */
  review(isWanted) {
    this.isReviewing = isWanted;
    this.failed.delete("review");
    if (!isWanted) this.save();
    this.update();
  }

  async #reviewNext() {
    const { game } = this;
    const [step] = this.unreviewed;
    if (step) step.reviewed = await judge(game, step, REVIEW);
    else this.review(false);
  }
}
