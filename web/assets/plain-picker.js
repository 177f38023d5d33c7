// Builds a turn of any game but Nutcrackers from clicks on its cells, which the engine names. Turns
// that the cells do not tell apart are offered as buttons.

import { contentOf, isEmpty } from "./plain-pieces.js";
import { word } from "./words.js";

/** @import { Picture } from "./board.js" */
/** @import { Layout } from "./engine.js" */
/** @import { Step } from "./game.js" */
/** @import { Choice } from "./look.js" */
/** @import { Turn } from "./notation.js" */
/** @import { Session } from "./session.js" */

/** @typedef {{text: string, cells: string[]}} CellTurn */

/** @type {(step: Step | null) => CellTurn[]} */
const legalTurns = (step) =>
  (step?.legal ?? []).map((text, index) => ({ text, cells: step?.legalCells?.[index] ?? [] }));

/**
 * A turn as the board draws it. One without cells is not drawn.
 * @type {(turn?: CellTurn) => Turn | undefined}
 */
function asDrawn(turn) {
  if (!turn?.cells.length) return undefined;
  const [first, second] = turn.cells;
  return { text: turn.text, from: second ? first : "", to: second ?? first, victim: "" };
}

export class PlainPicker {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  get #layout() {
    return /** @type {Layout} */ (this.session.game.board);
  }

  /** The cells that have been clicked so far. */
  get #picked() {
    return this.session.moment.cells;
  }

  get isHalfway() {
    return this.#picked.length > 0;
  }

  /**
   * The legal turns that begin with these cells.
   * @type {(picked: string[]) => CellTurn[]}
   */
  #matching(picked) {
    if (!this.session.mayPlay) return [];
    const begins = (/** @type {CellTurn} */ { cells }) =>
      picked.every((cell, index) => cells[index] === cell);
    return legalTurns(this.session.view).filter(begins);
  }

  /** The cells that may be clicked next. */
  get #next() {
    const { length } = this.#picked;
    return [...new Set(this.#matching(this.#picked).flatMap(({ cells }) => cells[length] ?? []))];
  }

  /** The turns that have no cell left to click. */
  get #complete() {
    return this.#matching(this.#picked).filter(({ cells }) => cells.length === this.#picked.length);
  }

  /** @type {(cell: string) => boolean} */
  #isEmpty(cell) {
    return isEmpty(this.session.view.picture, this.#layout.names.indexOf(cell));
  }

  reset() {
    Object.assign(this.session.moment, { cells: [], rejection: null });
  }

  /** @type {(cell: string) => boolean} */
  mayDrag(cell) {
    const turns = this.#matching([cell]);
    const isMove = turns.length > 0 && turns.every(({ cells }) => cells.length > 1);
    const continuesTurn = this.isHalfway && this.#next.includes(cell);
    return isMove && !this.#isEmpty(cell) && !continuesTurn;
  }

  /** @type {(cell: string) => void} */
  lift(cell) {
    Object.assign(this.session.moment, { cells: [cell], rejection: null });
  }

  /** @type {(cell: string) => void} */
  pick(cell) {
    const { session } = this;
    const { moment } = session;
    if (!session.isReadyFor(() => this.pick(cell))) return;
    moment.rejection = null;
    if (this.#next.includes(cell)) this.#select([...this.#picked, cell]);
    else if (this.#picked.includes(cell)) this.reset();
    else if (this.#matching([cell]).length > 0) this.#select([cell]);
    else this.#pickColumn(cell);
  }

  /** @type {(cells: string[]) => void} */
  #select(cells) {
    const [only, ...others] = this.#matching(cells);
    const isWhole = others.length === 0 && only.cells.length === cells.length;
    this.session.moment.cells = isWhole ? [] : cells;
    if (isWhole) this.session.play(only.text);
  }

  /**
   * Where a turn is named after a column, as in Connect Four, any empty cell of it will do.
   * @type {(cell: string) => void}
   */
  #pickColumn(cell) {
    const { names, labels, columns } = this.#layout;
    const columnOf = (/** @type {string} */ name) => names.indexOf(name) % columns;
    const turn = this.#matching([]).find(({ text }) => text === labels[columnOf(cell)]);
    const isInColumn = turn?.cells.length === 1 && columnOf(turn.cells[0]) === columnOf(cell);
    const hasCounts = Boolean(this.session.view.picture.counts);
    if (isInColumn && !hasCounts && this.#isEmpty(cell)) this.session.play(turn.text);
    else this.session.moment.rejection = () => word("no_turn_there");
  }

  prompt() {
    if (!this.isHalfway) return "";
    return word(this.#next.length > 0 ? "pick_next" : "pick_turn");
  }

  /** @type {(choice: Choice) => HTMLElement[]} */
  choices(choice) {
    const buttons = this.#complete.map(({ text }, index) => {
      const play = () => {
        this.reset();
        this.session.play(text);
      };
      const made = choice(`choice-${index}`, play, text === "pass" ? word("pass") : text);
      made.dataset.turn = text;
      return made;
    });
    if (this.isHalfway) buttons.push(choice("pick-again", () => this.reset(), word("cancel")));
    return buttons;
  }

  /** @type {(better?: string) => Picture} */
  picture(better) {
    const { view, moment } = this.session;
    const { names } = this.#layout;
    const last = { text: view.turn, cells: view.cells };
    /** @type {(step: Step | null, wanted?: string) => Turn | undefined} */
    const drawnAt = (step, wanted) => asDrawn(legalTurns(step).find(({ text }) => text === wanted));
    const [empty, occupied] = [true, false].map((isWanted) =>
      this.#next.filter((cell) => this.#isEmpty(cell) === isWanted),
    );
    // Where most empty cells are legal, as in Go, a mark on each would only hide the board.
    const areRare = 2 * empty.length <= names.filter((cell) => this.#isEmpty(cell)).length;
    return {
      geometry: this.#layout,
      contentOf: (cell) => contentOf(view.picture, names.indexOf(cell)),
      marks: {
        last: last.cells,
        selected: this.#picked,
        movable: occupied,
        [this.isHalfway || areRare ? "target" : "open"]: empty,
      },
      turns: {
        played: this.isHalfway ? undefined : asDrawn(last),
        hinted: drawnAt(view, moment.hint),
        better: this.isHalfway ? undefined : drawnAt(view.parent, better),
      },
      arrival: view.picture.counts ? undefined : asDrawn(last),
    };
  }
}
