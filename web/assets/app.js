// Starts the page, and connects each control to its action.

import { Board } from "./board.js";
import { drawCaching, startCaching } from "./caching.js";
import {
  closeDialogs,
  confirm,
  drawDialogs,
  showGames,
  showNextGame,
  showRules,
  showShare,
} from "./dialogs.js";
import {
  button,
  dialog,
  element,
  enable,
  ignoreStraySecondClicks,
  onClicks,
  redraw,
  write,
} from "./dom.js";
import { Editor } from "./editor.js";
import * as engine from "./engine.js";
import { BY_HAND, againstBot, isBlank, newGame } from "./game.js";
import { look } from "./look.js";
import { attempt, dismiss, drawNotice, inform, onNoticeChange, report } from "./notice.js";
import { openFile, openLink, refuse } from "./opening.js";
import { Session, replay } from "./session.js";
import * as store from "./store.js";
import { forward, undo } from "./undoing.js";
import { drawSession } from "./view.js";
import { languageCode, setLanguage, translate, word } from "./words.js";

/** @import { Game, Stored } from "./game.js" */
/** @import { Picker } from "./look.js" */

/**
 * The parts of the page that can be built only once the engine has answered.
 * @typedef {object} App
 * @property {Awaited<ReturnType<typeof engine.setup>>} setup
 * @property {Session} session
 * @property {Picker} picker
 * @property {Editor} editor
 */

const CATCH_UP_MS = 250;

/** @type {App | null} Null until the engine has answered. */
let app = null;
let isStarting = false;
/** Counts the requests to open a game, so that the latest wins if several are in progress. */
let openRequests = 0;
let isCatchUpDue = false;

const board = new Board({
  pick: (cell) => {
    (app?.editor.isOpen ? app.editor : app?.picker)?.pick(cell);
    draw();
  },
  mayDrag: (cell) => Boolean(app && !app.editor.isOpen && app.picker.mayDrag(cell)),
  lift: (cell) => {
    app?.picker.lift(cell);
    draw();
  },
});

function drawWaiting() {
  document.body.dataset.view = "waiting";
  write(element("headline"), word(isStarting ? "loading" : "not_loaded"));
  redraw(
    element("choices"),
    isStarting ? [] : [button({ id: "restart" }, () => attempt(start), word("retry"))],
  );
  board.draw({ geometry: look.emptyBoard, contentOf: () => ({ name: word("empty"), parts: [] }) });
}

/**
 * Whether drawing has removed or hidden this control, and nothing else has taken the focus.
 * @type {(control: HTMLElement) => boolean}
 */
function hasLostFocus(control) {
  return !control.offsetParent && !document.activeElement?.closest("#turns, dialog[open]");
}

function draw() {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  const isByKeyboard = focused?.matches(":focus-visible");
  translate();
  drawNotice();
  for (const id of ["new-game", "edit", "show-rules", "load"]) enable(id, Boolean(app));
  if (!app) drawWaiting();
  else if (app.editor.isOpen) app.editor.draw(board);
  else drawSession(app.session, app.picker, board);
  if (app) drawCaching(currentPreset(app));
  drawDialogs();
  // If the focused control was redrawn, focus its replacement. If it is gone, focus the board.
  if (isByKeyboard && focused && hasLostFocus(focused)) {
    const replacement = document.getElementById(focused.id);
    if (replacement?.offsetParent) replacement.focus({ preventScroll: true });
    else board.focus();
  }
}

/** @type {(app: App) => string} */
function currentPreset({ setup, session }) {
  const written = JSON.stringify(session.game.stored.rules);
  return setup.presets.find(({ rules }) => JSON.stringify(rules) === written)?.name ?? "";
}

/**
 * Puts a game on the board once the engine has accepted it. The previous game stays in the list.
 * Returns false if a later request has overtaken this one.
 * @type {(stored: Stored) => Promise<boolean>}
 */
async function open(stored) {
  const request = ++openRequests;
  const game = await replay(stored);
  if (!app || request !== openRequests) return false;
  const { session, editor } = app;
  const previous = session.game.toStored();
  editor.close();
  dialog("games").close();
  session.open(game);
  const isUnfinished = !previous.ending && previous.turns.length > 1;
  if (isUnfinished && previous.id !== stored.id && store.game(previous.id)) {
    inform(() => word("kept"));
  } else {
    dismiss();
  }
  if (stored.revision) store.makeCurrent(stored.id);
  else session.save();
  scrollTo(0, 0);
  // The stored game may have changed while the engine was answering.
  catchUp();
  return true;
}

/**
 * Brings the board up to date with the stored game. A failure is ignored, because the next turn is
 * then saved as a copy.
 */
function catchUp() {
  attempt(async () => app?.session.follow().catch(() => {}), { showsSpinner: false });
}

/** Throttles `catchUp`, as a review or an import in another tab may write very often. */
function catchUpSoon() {
  if (isCatchUpDue) return;
  isCatchUpDue = true;
  setTimeout(() => {
    isCatchUpDue = false;
    catchUp();
  }, CATCH_UP_MS);
}

async function followLink() {
  const { hash } = location;
  if (!hash || !app) return;
  await openLink(hash, open);
  // Drop the link from the address, so that a reload shows the game as it is by then.
  history.replaceState(null, "", location.pathname + location.search);
}

/**
 * A new game for when there is none to show. It is not stored until its first turn, so until then
 * the browser still remembers the previous game as the current one.
 * @type {(setup: App["setup"]) => Promise<Game>}
 */
function placeholderGame({ presets, seed }) {
  const { preset, level } = store.preferences();
  const { rules } = presets.find(({ name }) => name === preset) ?? presets[0];
  return replay(newGame({ rules, players: againstBot(0, level), seed: seed ?? "" }));
}

/**
 * Replays a stored game. If this engine refuses it, the game stays in the list.
 * @type {(stored: Stored) => Promise<Game | void>}
 */
const reopen = (stored) =>
  replay(stored).catch((problem) => {
    if (problem.isTransient || !isBlank(stored)) refuse("stored_refused", problem);
  });

async function start() {
  if (isStarting || app) return;
  isStarting = true;
  dismiss();
  try {
    const setup = await engine.setup();
    const stored = store.currentGame();
    const kept = stored && (await reopen(stored));
    const session = new Session(kept || (await placeholderGame(setup)), {
      onChange: draw,
      onOtherGame: closeDialogs,
    });
    if (kept) store.makeCurrent(kept.stored.id);
    // The first version of the page did not store results.
    if (kept && kept.ending && !stored.ending) session.save();
    app = {
      setup,
      session,
      picker: look.newPicker(session),
      editor: new Editor(setup.presets, draw),
    };
    app.editor.resume();
    session.update();
  } finally {
    isStarting = false;
  }
  attempt(followLink);
}

/** @type {(app: App, isFromView: boolean) => void} */
function askForNextGame({ setup, session }, isFromView) {
  showNextGame(setup, isFromView ? { game: session.game, step: session.view } : null, (stored) =>
    attempt(() => open(stored)),
  );
}

/** @type {(app: App) => void} */
function askToResign({ session }) {
  const { humanSide } = session.game;
  /** @type {(text: string, side: number) => [string, () => void]} */
  const answer = (text, side) => [word(text), () => session.resign(side)];
  const applies = () => !session.game.ending;
  if (humanSide >= 0) {
    confirm(word("ask_resign"), applies, answer("resign", humanSide));
  } else {
    confirm(
      word("ask_who_resigns"),
      applies,
      answer("white_resigns", 0),
      answer("black_resigns", 1),
    );
  }
}

/**
 * Starts a game from the editor's position, which is checked more strictly than a stored one.
 * @type {(app: App) => Promise<void>}
 */
async function useDraft({ editor }) {
  const { rules, start } = editor.result();
  await engine.state({ rules, position: start });
  if (await open(newGame({ rules, start, players: BY_HAND }))) editor.finish();
}

/** @type {Record<string, (app: App) => unknown>} */
const ACTIONS = {
  first: ({ session }) => session.go(session.game.root),
  previous: ({ session }) => session.go(session.view.parent),
  next: ({ session }) => forward(session),
  last: ({ session }) => session.go(session.game.tip),
  undo: ({ session }) => undo(session),
  hint: ({ session }) => session.hint(),
  resign: askToResign,
  review: ({ session }) => session.review(!session.isReviewing),
  "new-game": (current) => askForNextGame(current, false),
  "play-on": (current) => askForNextGame(current, true),
  "show-share": ({ session }) => showShare(session),
  "show-rules": ({ session: { game }, editor }) => showRules(editor.isOpen ? editor.preset : game),
  load: () => element("file").click(),
  edit: (current) => current.editor.open(currentPreset(current), current.session.view.position),
  "edit-copy": (current) =>
    current.editor.copy(currentPreset(current), current.session.view.position),
  "edit-undo": ({ editor }) => editor.undo(),
  "edit-clear": ({ editor }) => editor.clear(),
  "edit-close": ({ editor }) => editor.close(),
  "edit-draft": ({ editor }) => editor.takeOtherDraft(),
  "edit-done": (current) => attempt(() => useDraft(current)),
};

/** @type {Record<string, string>} */
const KEYS = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  PageUp: "previous",
  PageDown: "next",
  Home: "first",
  End: "last",
};

/** @type {(id: string) => void} */
function openListed(id) {
  attempt(async () => {
    const stored = store.game(id);
    if (stored && app) await open(stored).catch((problem) => refuse("stored_refused", problem));
    else if (stored) report(new engine.Problem("unreachable"), () => attempt(start));
  });
}

/**
 * Takes a game that was deleted off the board.
 * @type {(app: App) => Promise<void>}
 */
async function leaveDeleted({ session, setup }) {
  const { game } = session;
  session.review(false);
  const next = await placeholderGame(setup);
  if (session.game === game && store.isDeleted(game.stored)) session.open(next);
}

/** @type {(id: string) => void} */
function deleteListed(id) {
  store.deleteGame(id);
  const current = app;
  if (current?.session.game.stored.id === id) attempt(() => leaveDeleted(current));
}

onClicks(
  Object.fromEntries(Object.entries(ACTIONS).map(([id, action]) => [id, () => app && action(app)])),
);
onClicks({
  "show-games": () => showGames(() => app?.session.game.stored.id, openListed, deleteListed),
  language: () => {
    setLanguage(languageCode() === "en" ? "uk" : "en");
    store.prefer({ language: languageCode() });
    draw();
  },
});

element("file").onchange = () => {
  const file = element("file").files?.[0];
  const rules = app?.session.game.stored.rules;
  element("file").value = "";
  dialog("games").close();
  // A file may be merged into the game on the board without opening a game, so catch up.
  if (file) attempt(() => openFile(file, rules, open).finally(catchUp));
};

addEventListener("keydown", (event) => {
  const isForSomethingElse =
    event.defaultPrevented ||
    event.altKey ||
    event.ctrlKey ||
    event.metaKey ||
    document.querySelector("dialog[open]");
  if (isForSomethingElse || !app || app.editor.isOpen) return;
  if (event.key === "Escape") {
    app.picker.reset();
    dismiss();
  } else if (event.key in KEYS) {
    event.preventDefault();
    ACTIONS[KEYS[event.key]](app);
  }
});
// On a phone the panel is below the board, so scroll back to show the effect of a tap.
for (const id of ["hint", "undo", "faults", "turns"]) {
  element(id).addEventListener("click", ({ detail }) => {
    const isByPointer = detail > 0;
    if (isByPointer) element("player-above").scrollIntoView({ block: "nearest" });
  });
}
addEventListener("hashchange", () => attempt(followLink));
addEventListener("beforeunload", (event) => {
  if (store.hasUnsavedWork()) event.preventDefault();
});

// A page that is restored from the back-forward cache has missed the storage events.
addEventListener("pageshow", catchUp);

store.onChangeElsewhere((id) => {
  const current = app;
  if (current?.session.game.stored.id !== id) return catchUpSoon();
  const { stored } = current.session.game;
  if (store.game(id)?.revision === stored.revision) return catchUpSoon();
  if (!store.isDeleted(stored)) return catchUp();
  inform(() => word("deleted_elsewhere"));
  attempt(() => leaveDeleted(current));
});

element("edit").hidden = !look.readsNotation;
ignoreStraySecondClicks();
startCaching();
store.importFirstVersion();
setLanguage(store.preferences().language ?? navigator.language);
onNoticeChange(draw);
attempt(start);
