// Turns clicks on the board into a turn, or into the reason why there is none.

import * as engine from "./engine.js";
import { isCell, parseTurn, pieceOf, sideOf } from "./notation.js";
import { attempt } from "./notice.js";
import { causeText, word } from "./words.js";

/** @import { Session } from "./session.js" */

export class Picker {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  /** When only a piece in hand can be played, nobody should have to ask for it. */
  get from() {
    const [only, ...others] = new Set(this.legal.map(({ from }) => from));
    return only && others.length === 0 && !isCell(only) ? only : this.session.moment.from;
  }

  get to() {
    return this.session.moment.to;
  }

  get legal() {
    return this.session.mayPlay ? (this.session.view.legal ?? []).map(parseTurn) : [];
  }

  /** The legal turns that begin as picked. */
  get matching() {
    const { from, to } = this;
    return this.legal.filter((turn) => turn.from === from && (!to || turn.to === to));
  }

  /**
   * The hint, as long as the board may show it. A ring is there only while a click on it plays the
   * hinted piece.
   */
  get hinted() {
    const { hint, hasPicked } = this.session.moment;
    if (!hint) return undefined;
    const turn = parseTurn(hint);
    const isOnOffer = isCell(turn.from) || turn.from === this.from || (!this.from && !hasPicked);
    return isOnOffer ? turn : undefined;
  }

  /** The pieces of the viewed position, with the turn so far made. */
  get pieces() {
    const { position } = this.session.view;
    if (!this.to) return position.pieces;
    const pieces = {
      ...position.pieces,
      [this.to]: pieceOf(parseTurn(this.from + this.to), position),
    };
    delete pieces[this.from];
    return pieces;
  }

  reset() {
    Object.assign(this.session.moment, { from: "", to: "", rejection: null });
  }

  /** @type {(from: string) => void} */
  toggle(from) {
    const { moment } = this.session;
    Object.assign(moment, { from: this.from === from ? "" : from, to: "", rejection: null });
    // To put the hinted piece down again is the way to place another on its cell.
    if (!isCell(from) && moment.hint.startsWith(from)) moment.hasPicked = true;
  }

  /** @type {(cell: string) => boolean} */
  isOwn(cell) {
    const { pieces, mover, isPlacing } = this.session.view.position;
    return (
      this.session.mayPlay &&
      !this.to &&
      !isPlacing &&
      cell in pieces &&
      sideOf(pieces[cell]) === mover
    );
  }

  /** @type {(cell: string) => void} */
  pick(cell) {
    const { session } = this;
    const { view, moment } = session;
    if (!session.mayPlay) return;
    if (!view.legal)
      return void attempt(() =>
        session.describe(view).then(() => moment === session.moment && this.pick(cell)),
      );
    moment.rejection = null;
    const { hinted } = this;
    if (hinted?.to === cell && !isCell(hinted.from) && !this.to) moment.from = hinted.from;
    if (this.to) this.#pickVictim(cell);
    else if (this.isOwn(cell)) this.toggle(cell);
    else if (this.from || view.position.isPlacing) this.#pickTarget(cell);
    else moment.rejection = () => word("pick_own");
  }

  /** @type {(cell: string) => void} */
  #pickTarget(cell) {
    const turns = this.matching.filter(({ to }) => to === cell);
    if (turns.length === 0) this.#explain(this.from + cell);
    else if (turns.some(({ victim }) => victim)) this.session.moment.to = cell;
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
    const { game, view, moment } = this.session;
    attempt(() =>
      engine.state(game.query(view, turn)).catch((/** @type {engine.Problem} */ problem) => {
        if (problem.isTransient) throw problem;
        moment.rejection = () => causeText(problem);
      }),
    );
  }
}
