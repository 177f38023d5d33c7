// The game on the page: what is picked so far, and what each control does.

import { Board, cellIndex, drawPiece, formatRows, parseTurn } from "./board.js";
import * as server from "./server.js";
import { languageCode, pieceName, rulesText, setLanguage, word } from "./words.js";

const FULL_STRENGTH = 5;
const GLANCE = 4;
const STORAGE_KEY = "nutcracker";
const PREFERENCES = ["colour", "level"];

/** @type {(id: string) => HTMLInputElement} */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const board = new Board(element("board"), pick);

/** @type {{name: string, rules: unknown}[]} */
let presets = [];
/** @type {server.State} */
let state;
/** The turn so far: where it comes from, and, while a capture is being chosen, where it arrives. */
let picked = { from: "", to: "" };
/** @type {{cells: string[], letter: string} | null} */
let editor = null;
/** @type {number[]} */
let chances = [];
let hint = "";
let isBusy = false;
/** Counts actions, so that the late answer to an abandoned one is dropped. */
let actions = 0;

const human = () => Number(element("colour").value);
const isBotsTurn = () => !state.ending && state.mover !== human();
const mayPick = () => !isBusy && !state.ending && !isBotsTurn();
const isPlacing = () => state.position.includes(" p ");
const legal = () => (mayPick() ? state.legal.map(parseTurn) : []);
const matching = () => legal().filter(({ from, to }) => from === picked.from && (!picked.to || to === picked.to));
/** @type {(letter: string, side: number) => string} */
const coloured = (letter, side) => (side === 0 ? letter.toUpperCase() : letter);
/** @type {(text?: string) => string[]} */
const cellsOf = (text) => (text ? Object.values(parseTurn(text)) : []);
/** @type {(turns?: string[]) => server.Game} */
const game = (turns = state.turns) => ({ rules: state.rules, position: state.start, turns: turns.join(" ") });

/** @typedef {<T>(answer: Promise<T>) => Promise<T>} Guard */

/** @param {(current: Guard) => Promise<void>} work */
async function act(work) {
  const action = ++actions;
  isBusy = true;
  element("error").textContent = "";
  draw();
  try {
    await work((answer) => answer.then((value) => (action === actions ? value : Promise.reject(new Error()))));
  } catch (error) {
    if (action === actions) element("error").textContent = `${word("failed")}: ${/** @type {Error} */ (error).message}`;
  }
  if (action !== actions) return;
  isBusy = false;
  draw();
}

/** @param {server.State} next */
function adopt(next) {
  [state, picked, hint, editor] = [next, { from: "", to: "" }, "", null];
  element("preset").value = String(presets.findIndex(({ rules }) => JSON.stringify(rules) === JSON.stringify(next.rules)));
  draw();
}

/**
 * Shows a new state, and lets the bot answer it.
 * @param {Promise<server.State>} next
 */
function advance(next) {
  return act(async (current) => {
    adopt(await current(next));
    const level = Number(element("level").value);
    const reply = isBotsTurn() ? await current(server.think(game(), level)) : null;
    if (reply) adopt(await current(server.state(game([...state.turns, reply.turn]))));
    if (state.ending) chances = ["1-0", "1/2-1/2", "0-1"].map((result) => Number(result === state.ending?.result));
    else chances = (reply && level >= GLANCE ? reply : await current(server.think(game(), GLANCE))).chances;
  });
}

/** @type {(turn: string) => Promise<void>} */
const play = (turn) => advance(server.state(game([...state.turns, turn])));

/** @param {string} cell */
function pick(cell) {
  if (editor) {
    const index = cellIndex(cell, state.settings.columns);
    editor.cells[index] = editor.cells[index] === editor.letter ? "." : editor.letter;
    return draw();
  }
  const turns = matching().filter((turn) => (picked.to ? turn.victim : turn.to) === cell);
  if (turns.length === 1 && (picked.to || !turns[0].victim)) return void play(turns[0].text);
  if (turns.length > 0) picked.to = cell;
  else if (!picked.to) picked.from = cell !== picked.from && legal().some(({ from }) => from === cell) ? cell : "";
  draw();
}

function pickAgain() {
  picked = { from: "", to: "" };
  draw();
}

/** @type {(tag: string, ...children: (Node | string)[]) => HTMLElement} */
function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @type {(name: string, content: (Node | string)[], onClick: () => void, isPressed?: boolean) => HTMLElement} */
function button(name, content, onClick, isPressed) {
  const made = make("button", ...content);
  made.id = name;
  made.onclick = onClick;
  if (isPressed !== undefined) made.setAttribute("aria-pressed", String(isPressed));
  return made;
}

function statusText() {
  if (editor) return word("editing");
  if (state.ending) {
    const winner = ["1-0", "0-1"].indexOf(state.ending.result);
    return `${word(winner < 0 ? "draw" : winner === human() ? "won" : "lost")}: ${word(state.ending.reason)}.`;
  }
  if (!mayPick()) return isBusy ? word("thinking") : "";
  const task = word(picked.to ? "capture" : picked.from ? "aim" : isPlacing() ? "place" : "move");
  return hint ? `${task} ${word("hint")}: ${hint}` : task;
}

function drawBoard() {
  const { columns } = state.settings;
  if (editor) return board.draw(editor.cells, columns, {});
  const cells = [...state.cells];
  if (picked.to) {
    const from = cellIndex(picked.from, columns);
    cells[cellIndex(picked.to, columns)] = picked.from === "F@" ? coloured("f", human()) : cells[from];
    if (picked.from !== "F@") cells[from] = ".";
  }
  board.draw(cells, columns, {
    last: cellsOf(state.turns.at(-1)),
    hinted: cellsOf(hint),
    selected: [picked.to || picked.from],
    movable: picked.from ? [] : legal().map(({ from }) => from),
    [picked.to ? "victim" : "target"]: matching().map((turn) => (picked.to ? turn.victim : turn.to)),
  });
}

function choices() {
  if (editor) return [];
  if (picked.to) {
    const declines = matching().filter(({ victim }) => !victim);
    const buttons = declines.map(({ text }) => button("decline", [word("decline")], () => play(text)));
    return [...buttons, button("pick-again", [word("cancel")], pickAgain)];
  }
  const inHand = ["G@", "F@"].filter((from) => legal().some((turn) => turn.from === from));
  return inHand.map((from) => {
    const letter = from[0].toLowerCase();
    const toggle = () => {
      picked.from = picked.from === from ? "" : from;
      draw();
    };
    return button(`hand-${letter}`, [drawPiece(coloured(letter, human())), word(letter)], toggle, picked.from === from);
  });
}

function palette() {
  const kinds = ["n", ...(state.settings.generals ? ["g"] : []), ...(state.settings.fortress ? ["f"] : [])];
  return [...kinds.flatMap((kind) => [kind.toUpperCase(), kind]), "."].map((letter) => {
    const choose = () => {
      if (editor) editor.letter = letter;
      draw();
    };
    const made = button(`palette-${letter}`, [letter === "." ? word(".") : drawPiece(letter)], choose, editor?.letter === letter);
    made.setAttribute("aria-label", pieceName(letter));
    return made;
  });
}

function drawReserves() {
  /** @type {(label: string, count: number, side: number) => HTMLElement[]} */
  const pile = (label, count, side) => {
    const pieces = Array.from({ length: count }, () => drawPiece(coloured("n", side)));
    return count && !editor ? [make("span", `${word(label)}: ${count} `, ...pieces)] : [];
  };
  [0, 1].forEach((side) => {
    const piles = [...pile("inHand", state.reserves[side].inHand, side), ...pile("captured", state.reserves[1 - side].lost, 1 - side)];
    element(`reserve-${side}`).replaceChildren(make("b", word(["white", "black"][side])), ...piles);
  });
}

function drawProgress() {
  element("chances").querySelectorAll("span").forEach((part, index) => (part.style.flexGrow = String(chances[index] ?? 0)));
  const shares = chances.map((chance, index) => `${word(["white", "draw", "black"][index])} ${Math.round(100 * chance)}%`);
  element("chances-text").textContent = shares.join(" · ");
  const turns = [...(state.firstMover ? ["…"] : []), ...state.turns];
  const rows = turns.flatMap((turn, index) => (index % 2 ? [] : [make("li", turn.padEnd(10) + (turns[index + 1] ?? ""))]));
  element("turns").replaceChildren(...rows);
  element("turns").scrollTop = element("turns").scrollHeight;
}

function draw() {
  if (!state) return;
  const focused = document.activeElement?.id;
  // When only the General is left to place, nobody should have to ask for it.
  if (isPlacing() && mayPick() && legal().every(({ from }) => from === "G@")) picked.from = "G@";
  document.documentElement.lang = languageCode();
  document.title = word("title");
  document.body.dataset.busy = String(isBusy);
  document.querySelectorAll("[data-word]").forEach((part) => (part.textContent = word(part.getAttribute("data-word") ?? "")));
  element("status").textContent = statusText();
  element("rules-text").replaceChildren(...rulesText(state.settings).map((rule) => make("li", rule)));
  element("choices").replaceChildren(...choices());
  element("palette").replaceChildren(...palette());
  element("editing").hidden = !editor;
  element("playing").hidden = element("settings").hidden = Boolean(editor);
  element("undo").disabled = turnsBeforeLastOwn() < 0;
  element("hint").disabled = Boolean(state.ending) || isBotsTurn();
  element("retry").hidden = isBusy || !isBotsTurn();
  drawBoard();
  drawReserves();
  drawProgress();
  if (focused) element(focused)?.focus({ preventScroll: true });
  remember();
}

function turnsBeforeLastOwn() {
  return state.turns.length - (state.mover === human() ? 2 : 1);
}

function remember() {
  const preferences = PREFERENCES.map((id) => element(id).value);
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify({ game: game(), language: languageCode(), preferences }));
  } catch {
    // Without storage, the game only does not outlive the tab.
  }
}

/** @returns {server.Game | undefined} */
function recall() {
  try {
    const stored = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "");
    setLanguage(stored.language);
    PREFERENCES.forEach((id, index) => (element(id).value = stored.preferences[index]));
    return stored.game;
  } catch {
    return undefined;
  }
}

function save() {
  const [white, black] = [0, 1].map((side) => (side === human() ? "human" : `level ${element("level").value}`));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`${JSON.stringify({ ...state.record, white, black })}\n`]));
  link.download = "nutcrackers.jsonl";
  link.click();
}

async function load() {
  const file = element("file").files?.[0];
  if (!file) return;
  const bytes = new Uint8Array(await file.slice(0, 200_000).arrayBuffer());
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  element("file").value = "";
  await advance(server.load(state.rules, new TextDecoder(encoding).decode(bytes)));
}

function edit() {
  [editor, isBusy] = [{ cells: [...state.cells], letter: "N" }, false];
  actions++;
  [, element("edit-mover").value, element("edit-phase").value] = state.position.split(" ");
  draw();
}

const newGame = () => advance(server.state({ rules: presets[Number(element("preset").value)].rules }));
const resume = () => advance(Promise.resolve(state));

/** @type {Record<string, () => unknown>} */
const CLICKS = {
  "new-game": newGame,
  retry: resume,
  undo: () => advance(server.state(game(state.turns.slice(0, turnsBeforeLastOwn())))),
  hint: () => act(async (current) => void ({ turn: hint, chances } = await current(server.think(game(), FULL_STRENGTH)))),
  save,
  load: () => element("file").click(),
  edit,
  "edit-cancel": resume,
  "edit-clear": () => {
    editor?.cells.fill(".");
    draw();
  },
  "edit-done": () => {
    const rows = formatRows(editor?.cells ?? [], state.settings.columns);
    const position = `${rows} ${element("edit-mover").value} ${element("edit-phase").value} 0`;
    return advance(server.state({ rules: state.rules, position }));
  },
  "show-rules": () => document.querySelector("dialog")?.showModal(),
  language: () => {
    setLanguage(languageCode() === "en" ? "uk" : "en");
    draw();
  },
};

for (const [id, onClick] of Object.entries(CLICKS)) element(id).onclick = onClick;
element("file").onchange = load;
element("colour").onchange = resume;
element("level").onchange = remember;
// A game in progress is not thrown away by a slip in a menu: there the choice waits for "New game".
element("preset").onchange = () => (state.turns.length < 2 || state.ending) && newGame();
document.addEventListener("keydown", (event) => event.key === "Escape" && pickAgain());

({ presets } = await server.setup());
presets.forEach(({ name }, index) => {
  const option = new Option(name, String(index));
  option.dataset.word = name;
  element("preset").append(option);
});
const fresh = () => server.state({ rules: presets[0].rules });
const stored = recall();
await advance(stored ? server.state(stored).catch(fresh) : fresh());
