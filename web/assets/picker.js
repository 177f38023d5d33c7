// Builds a turn from clicks on the board, or explains why a click is not allowed.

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

  /** The selected piece. If only one piece in hand can be played, it is selected automatically. */
  get from() {
    const [only, ...others] = new Set(this.legal.map(({ from }) => from));
    const isOnlyChoice = only && others.length === 0 && !isCell(only);
    return isOnlyChoice ? only : this.session.moment.from;
  }

  get to() {
    return this.session.moment.to;
  }

  get legal() {
    return this.session.mayPlay ? (this.session.view.legal ?? []).map(parseTurn) : [];
  }

  /** The legal turns that match what has been selected so far. */
  get matching() {
    const { from, to } = this;
    return this.legal.filter((turn) => turn.from === from && (!to || turn.to === to));
  }

  /**
   * The hinted turn, if the board should show it. A placement's ring is shown only while a click on
   * it would place the hinted piece.
   */
  get hinted() {
    const { hint, hasPicked } = this.session.moment;
    if (!hint) return undefined;
    const turn = parseTurn(hint);
    const isOnOffer = isCell(turn.from) || turn.from === this.from || (!this.from && !hasPicked);
    return isOnOffer ? turn : undefined;
  }

  /** The pieces in view, with the selected piece already on its destination. */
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
    // Deselecting the hinted piece lets the user place a different one on the hinted cell.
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
    if (!view.legal) {
      // Handle the click once the engine has listed the legal turns.
      attempt(() =>
        session.describe(view).then(() => moment === session.moment && this.pick(cell)),
      );
      return;
    }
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
