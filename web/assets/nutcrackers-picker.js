// Builds a turn of Nutcrackers from clicks on the board, or explains why a click is not allowed.

import * as engine from "./engine.js";
import { coloured, isCell, parseTurn, pieceOf, sideOf } from "./notation.js";
import { attempt } from "./notice.js";
import { drawPiece, pictureOf } from "./nutcrackers-pieces.js";
import { causeText, word } from "./words.js";

/** @import { Picture } from "./board.js" */
/** @import { Choice } from "./look.js" */
/** @import { Session } from "./session.js" */

export class NutcrackersPicker {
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

  get isHalfway() {
    return Boolean(this.to);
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

  /** @type {(cell: string) => void} */
  lift(cell) {
    if (this.from !== cell) this.toggle(cell);
  }

  /** @type {(cell: string) => boolean} */
  mayDrag(cell) {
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
    if (!session.isReadyFor(() => this.pick(cell))) return;
    moment.rejection = null;
    const { hinted } = this;
    if (hinted?.to === cell && !isCell(hinted.from) && !this.to) moment.from = hinted.from;
    if (this.to) this.#pickVictim(cell);
    else if (this.mayDrag(cell)) this.toggle(cell);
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

  prompt() {
    if (this.to) return word("capture");
    if (!this.from) return "";
    if (this.matching.length === 0) return word("stuck");
    return word(isCell(this.from) ? "aim" : `aim_${this.from[0]}`);
  }

  /** @type {(choice: Choice) => HTMLElement[]} */
  choices(choice) {
    const { session } = this;
    if (this.to) {
      const decline = choice("decline", () => session.play(this.from + this.to), word("decline"));
      const mayDecline = this.matching.some(({ victim }) => !victim);
      return [
        ...(mayDecline ? [decline] : []),
        choice("pick-again", () => this.reset(), word("cancel")),
      ];
    }
    const inHand = ["G@", "F@"].filter((from) => this.legal.some((turn) => turn.from === from));
    return inHand.map((from) => {
      const letter = from[0].toLowerCase();
      const toggle = choice(
        `hand-${letter}`,
        () => this.toggle(from),
        drawPiece(coloured(letter, session.view.mover)),
        word(letter),
      );
      toggle.setAttribute("aria-pressed", String(this.from === from));
      return toggle;
    });
  }

  /** @type {(better?: string) => Picture} */
  picture(better) {
    const { game, view, moment } = this.session;
    const { from, to, matching } = this;
    const last = view.parent && view.positionText && !to ? parseTurn(view.turn) : undefined;
    const captured =
      last?.victim && view.parent
        ? { [last.victim]: view.parent.position.pieces[last.victim] }
        : {};
    return {
      ...pictureOf(game.settings, this.pieces, captured),
      marks: {
        last: last ? [last.from, last.to] : [],
        selected: [to || from, parseTurn(moment.sent).to],
        movable: from ? [] : this.legal.map((turn) => turn.from),
        target: to || !from ? [] : matching.map((turn) => turn.to),
        open: from ? [] : matching.map((turn) => turn.to),
        victim: to ? matching.map(({ victim }) => victim) : [],
      },
      turns: {
        played: from ? undefined : last,
        hinted: this.hinted,
        better: better && !from ? parseTurn(better) : undefined,
      },
      arrival: last,
    };
  }
}
