// The position editor for Nutcrackers. Its draft is stored in the browser until it becomes a game.

import { button, element, enable, icon, make, radios, redraw, write } from "./dom.js";
import { Problem } from "./engine.js";
import { SIDES, countPieces, formatPosition, locate } from "./notation.js";
import { dismiss } from "./notice.js";
import { drawPiece, pictureOf, pieceName } from "./nutcrackers-pieces.js";
import * as store from "./store.js";
import { isSame } from "./versions.js";
import { presetOptions, word } from "./words.js";

/** @import { Board } from "./board.js" */
/** @import { Preset } from "./engine.js" */
/** @import { Pieces, Position } from "./notation.js" */

/**
 * `phase` is empty until the user chooses it. `basis` identifies the position that the draft was
 * started from.
 * @typedef {{preset: string, pieces: Pieces, mover: number, phase: string, basis?: string}} Draft
 */

const ERASER = "";
const MAX_UNDOS = 200;

/** @type {(left: Draft | undefined, right: Draft) => boolean} */
const isSameDraft = (left, right) => isSame({ ...left, basis: "" }, { ...right, basis: "" });

/** @type {(key: string) => Draft | undefined} */
function storedDraft(key) {
  const kept = store.read(key);
  return kept?.pieces ? kept : undefined;
}

export class Editor {
  /** @type {Draft} */
  #draft = { preset: "", pieces: {}, mover: 0, phase: "" };
  /**
   * The undo history, oldest first.
   * @type {Draft[]}
   */
  #earlier = [];
  #letter = "N";
  isOpen = false;

  /**
   * @param {Preset[]} presets
   * @param {() => void} onChange
   */
  constructor(presets, onChange) {
    this.presets = presets;
    this.onChange = onChange;
    element("edit-preset").onchange = () => this.#change({ preset: element("edit-preset").value });
    element("edit-mover").onchange = () =>
      this.#change({ mover: Number(radios("editor", "mover").value) });
    element("edit-phase").onchange = () => this.#change({ phase: radios("editor", "phase").value });
  }

  get preset() {
    return this.presets.find(({ name }) => name === this.#draft.preset) ?? this.presets[0];
  }

  /** The draft's pieces that fit on the board of the chosen preset. */
  get #pieces() {
    const { columns, rows } = this.preset.settings;
    const entries = Object.entries(this.#draft.pieces);
    return Object.fromEntries(
      entries.filter(([cell]) => locate(cell).column < columns && locate(cell).row < rows),
    );
  }

  /**
   * The phase that the user chose. Without a choice, it is movement if placement is impossible, and
   * otherwise empty. The counts alone cannot tell: nine pieces against nine could be either phase,
   * and seven against six could be a mistake.
   */
  get #phase() {
    const hasFortress = Object.values(this.#pieces).some((letter) => "Ff".includes(letter));
    const mayBePlacing = countPieces(this.#pieces, 1) < this.preset.settings.pieces && !hasFortress;
    return this.#draft.phase || (mayBePlacing ? "" : "m");
  }

  /** @type {(changes: Partial<Draft>) => void} */
  #change(changes) {
    const changed = { ...this.#draft, ...changes };
    if (!isSameDraft(this.#draft, changed)) {
      this.#earlier = [...this.#earlier, this.#draft].slice(-MAX_UNDOS);
    }
    this.#save(changed);
  }

  undo() {
    const draft = this.#earlier.pop();
    if (draft) this.#save(draft);
  }

  /** @type {(draft: Draft) => void} */
  #save(draft) {
    // If the stored draft is from another position or another tab, keep it as the older draft.
    const kept = storedDraft(store.DRAFT);
    if (kept && !isSameDraft(kept, this.#draft) && !isSameDraft(kept, draft)) {
      store.write(store.OLDER_DRAFT, kept);
    }
    this.#draft = draft;
    store.write(store.DRAFT, draft);
    this.#show(true);
    // An error about the draft may no longer apply.
    dismiss();
  }

  /**
   * Continues the stored draft if it was started from this position, and otherwise starts a new
   * one.
   * @type {(preset: string, position: Position) => void}
   */
  open(preset, { pieces, mover }) {
    if (this.isOpen) return;
    const kept = storedDraft(store.DRAFT);
    const basis = JSON.stringify([pieces, mover]);
    const draft = kept?.basis === basis ? kept : { preset, pieces, mover, phase: "", basis };
    if (!isSame(draft, this.#draft)) this.#earlier = [];
    this.#draft = draft;
    this.#show(true);
  }

  /** Restores the editor as this tab left it before a reload. */
  resume() {
    const left = store.readForTab("editor");
    if (!left) return;
    const { draft, earlier, isOpen } = JSON.parse(left);
    this.#draft = draft;
    this.#earlier = earlier;
    this.isOpen = isOpen;
  }

  /** The newest stored draft other than the one in view. */
  get #otherDraft() {
    return [store.DRAFT, store.OLDER_DRAFT]
      .map(storedDraft)
      .find((kept) => kept && !isSameDraft(kept, this.#draft));
  }

  /** Swaps the draft in view with the other stored one. */
  takeOtherDraft() {
    const other = this.#otherDraft;
    if (isSameDraft(storedDraft(store.DRAFT), this.#draft)) {
      store.write(store.OLDER_DRAFT, this.#draft);
    }
    this.#change({ ...other, basis: this.#draft.basis });
  }

  /** @type {(preset: string, position: Position) => void} */
  copy(preset, { pieces, mover, isPlacing }) {
    this.#change({ preset, pieces, mover, phase: isPlacing ? "p" : "m" });
  }

  clear() {
    this.#change({ pieces: {}, phase: "" });
  }

  close() {
    this.#show(false);
  }

  /** Discards the draft in view, which has become a game. Any other stored draft stays. */
  finish() {
    for (const key of [store.DRAFT, store.OLDER_DRAFT]) {
      if (isSameDraft(storedDraft(key), this.#draft)) store.remove(key);
    }
    this.#earlier = [];
    this.close();
  }

  /** @type {(isOpen: boolean) => void} */
  #show(isOpen) {
    this.isOpen = isOpen;
    store.writeForTab(
      "editor",
      JSON.stringify({ draft: this.#draft, earlier: this.#earlier, isOpen }),
    );
    this.onChange();
  }

  /** @type {(cell: string) => void} */
  pick(cell) {
    const pieces = { ...this.#draft.pieces, [cell]: this.#letter };
    if (this.#letter === ERASER || this.#draft.pieces[cell] === this.#letter) delete pieces[cell];
    this.#change({ pieces });
  }

  /** @returns {{rules: unknown, start: string}} */
  result() {
    if (!this.#phase) {
      /** @type {HTMLElement} */ (radios("editor", "phase")[0]).focus();
      throw new Problem("choose_phase");
    }
    const position = {
      pieces: this.#pieces,
      mover: this.#draft.mover,
      isPlacing: this.#phase === "p",
    };
    return { rules: this.preset.rules, start: formatPosition(position, this.preset.settings) };
  }

  #palette() {
    const { generals, fortress } = this.preset.settings;
    const letters = [..."Nn", ...(generals ? "Gg" : ""), ...(fortress ? "Ff" : ""), ERASER];
    if (!letters.includes(this.#letter)) this.#letter = letters[0];
    return letters.map((letter) => {
      const choose = () => {
        this.#letter = letter;
        this.onChange();
      };
      const name = letter ? pieceName(letter) : word("eraser");
      const attributes = {
        id: `palette-${letter || "eraser"}`,
        "aria-label": name,
        title: name,
        "aria-pressed": String(letter === this.#letter),
      };
      return button(attributes, choose, letter ? drawPiece(letter) : icon("delete"));
    });
  }

  /** @param {Board} board */
  draw(board) {
    const { settings, name } = this.preset;
    document.body.dataset.view = "editor";
    write(element("headline"), word("editing"));
    write(element("detail"), "");
    redraw(element("choices"), this.#palette());
    redraw(element("edit-preset"), presetOptions(this.presets));
    element("edit-preset").value = name;
    radios("editor", "mover").value = String(this.#draft.mover);
    for (const radio of radios("editor", "phase")) radio.checked = radio.value === this.#phase;
    enable("edit-undo", this.#earlier.length > 0);
    element("edit-draft").hidden = !this.#otherDraft;
    element("edit-ask").hidden = Boolean(this.#phase);
    board.draw(pictureOf(settings, this.#pieces));
    for (const [side, id] of ["player-below", "player-above"].entries()) {
      const count = word("on_board", {
        count: countPieces(this.#pieces, side),
        most: settings.pieces,
      });
      redraw(element(id), [
        make("b", {}, drawPiece("Nn"[side]), word(SIDES[side])),
        make("span", {}, count),
      ]);
    }
  }
}
