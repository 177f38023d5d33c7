// Turns clicks on the board into a turn, or into the reason why there is none.

import * as engine from "./engine.js";
import { isCell, parseTurn, pieceOf, sideOf } from "./notation.js";
import { attempt } from "./notice.js";
import { causeText, word } from "./words.js";

/** @import { Step } from "./game.js" */
/** @import { Session } from "./session.js" */

export class Picker {
  /** A cell, "G@" or "F@". */
  from = "";
  /** Where the piece has arrived, while its victim is chosen. */
  to = "";
  /** @type {(() => string) | null} Why the last click did nothing. */
  objection = null;
  /** @type {Step | null} */
  #step = null;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  get legal() {
    return this.session.mayPlay ? (this.session.view.legal ?? []).map(parseTurn) : [];
  }

  /** The legal turns that begin as picked. */
  get matching() {
    return this.legal.filter(({ from, to }) => from === this.from && (!this.to || to === this.to));
  }

  /** The pieces of the viewed position, with the turn so far made. */
  get pieces() {
    const { position } = this.session.view;
    if (!this.to) return position.pieces;
    const pieces = { ...position.pieces, [this.to]: pieceOf(parseTurn(this.from + this.to), position) };
    delete pieces[this.from];
    return pieces;
  }

  /** Drops what was picked in another position. */
  follow() {
    if (this.#step !== this.session.view) this.reset();
    this.#step = this.session.view;
    const { legal } = this;
    // When only a piece in hand can be played, nobody should have to ask for it.
    if (legal.length > 0 && !isCell(legal[0].from) && legal.every(({ from }) => from === legal[0].from))
      this.from = legal[0].from;
  }

  reset() {
    this.from = "";
    this.to = "";
    this.objection = null;
  }

  /** @type {(from: string) => void} */
  toggle(from) {
    const next = this.from === from ? "" : from;
    this.reset();
    this.from = next;
  }

  /** @type {(cell: string) => boolean} */
  isOwn(cell) {
    const { pieces, mover, isPlacing } = this.session.view.position;
    return this.session.mayPlay && !this.to && !isPlacing && cell in pieces && sideOf(pieces[cell]) === mover;
  }

  /** @type {(cell: string) => void} */
  pick(cell) {
    const { session } = this;
    const { view } = session;
    if (!session.mayPlay) return;
    if (!view.legal)
      return void attempt(() => session.describe(view).then(() => view === session.view && this.pick(cell)));
    this.objection = null;
    if (this.to) this.#pickVictim(cell);
    else if (this.isOwn(cell)) this.toggle(cell);
    else if (this.from || view.position.isPlacing) this.#pickTarget(cell);
    else this.objection = () => word("pick_own");
  }

  /** @type {(cell: string) => void} */
  #pickTarget(cell) {
    const turns = this.matching.filter(({ to }) => to === cell);
    if (turns.length === 0) this.#explain(this.from + cell);
    else if (turns.some(({ victim }) => victim)) this.to = cell;
    else this.session.play(turns[0].text);
  }

  /** @type {(cell: string) => void} */
  #pickVictim(cell) {
    const turn = this.matching.find(({ victim }) => victim === cell);
    if (turn) this.session.play(turn.text);
    else if (cell === this.from) this.reset();
    else this.#explain(`${this.from}${this.to}x${cell}`);
  }

  /** @type {(turn: string) => void} */
  #explain(turn) {
    const { game, view } = this.session;
    attempt(() =>
      engine.state(game.question(view, turn)).catch((/** @type {engine.Problem} */ problem) => {
        if (problem.mayPass) throw problem;
        if (view === this.session.view) this.objection = () => causeText(problem);
      }),
    );
  }
}
