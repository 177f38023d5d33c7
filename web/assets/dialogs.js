// The dialogs: the settings of the next game, the list of games, sharing, the rules, and questions.

import { button, dialog, element, icon, make, radios, redraw, write } from "./dom.js";
import { download, linkToGame, linkToPosition } from "./exchange.js";
import { BY_HAND, againstBot, newGame } from "./game.js";
import { look } from "./look.js";
import * as store from "./store.js";
import { endingText, languageCode, playerName, presetOptions, rulesName, word } from "./words.js";

/** @import { Preset } from "./engine.js" */
/** @import { Game, Step, Stored } from "./game.js" */
/** @import { Rules } from "./look.js" */
/** @import { Session } from "./session.js" */

for (const box of document.querySelectorAll("dialog")) {
  box
    .querySelectorAll("[data-close]")
    .forEach((closer) => closer.addEventListener("click", () => box.close()));
  box.onmousedown = ({ target }) => target === box && box.close();
}

/**
 * For each dialog's id, the function that redraws it when the games change while it is open.
 * @type {Map<string, () => void>}
 */
const drawers = new Map();

export function drawDialogs() {
  for (const [id, draw] of drawers) if (dialog(id).open) draw();
}

/** @type {(id: string, draw?: () => void) => void} */
function show(id, draw = () => {}) {
  drawers.set(id, draw);
  draw();
  dialog(id).showModal();
  dialog(id).scrollTop = 0;
}

/** Closes the dialogs that belong to the open game, which is all but the list of games. */
export function closeDialogs() {
  for (const box of document.querySelectorAll("dialog")) if (box.id !== "games") box.close();
}

/**
 * Asks a question with one or two answers. The dialog closes once `applies` returns false.
 * @type {(question: string, applies: () => boolean, ...answers: [string, () => void][]) => void}
 */
export function confirm(question, applies, ...answers) {
  write(element("question-text"), question);
  for (const [index, id] of ["question-yes", "question-other"].entries()) {
    const [answer, action] = answers[index] ?? [];
    element(id).hidden = !action;
    write(element(id), answer ?? "");
    element(id).onclick = () => {
      dialog("question").close();
      action?.();
    };
  }
  show("question", () => applies() || dialog("question").close());
}

/** @type {(shown: Rules) => void} */
export function showRules(shown) {
  write(element("rules-title"), `${word("rules")}: ${rulesName(shown.rules)}`);
  write(element("rules-house"), look.houseRulesText(shown));
  element("rules-text").replaceChildren(
    ...look.rulesText(shown).map((rule) => make("li", {}, rule)),
  );
  show("rules");
}

/** @type {(name: string) => RadioNodeList} */
const setting = (name) => radios("next-form", name);

function drawNextGame() {
  const isBot = setting("opponent").value === "bot";
  element("bot-settings").hidden = !isBot;
  element("friend-settings").hidden = isBot;
  element("seed").disabled = !isBot;
  for (const line of element("preset-lines").children) {
    line.setAttribute("aria-current", String(line.id === `about-${element("preset").value}`));
  }
  const level = setting("level").value;
  write(element("level-text"), `${word(`level${level}`)}. ${look.aboutLevel(level)}`);
}

/**
 * Shows the form for a new game. The open game is not touched until the form is submitted. With
 * `from`, the new game continues from that position.
 * @param {{presets: Preset[], seed: string | null}} setup
 * @param {{game: Game, step: Step} | null} from
 * @param {(stored: Stored) => void} start
 */
export function showNextGame({ presets, seed }, from, start) {
  const preferred = store.preferences();
  write(element("next-title"), word(from ? "play_on" : "new_game"));
  redraw(element("preset"), presetOptions(presets));
  const preferredPreset = presets.find(({ name }) => name === preferred.preset) ?? presets[0];
  element("preset").value = preferredPreset.name;
  redraw(
    element("preset-lines"),
    presets.map((preset) =>
      make(
        "li",
        { id: `about-${preset.name}` },
        make("b", {}, `${rulesName(preset.rules)}: `),
        look.aboutPreset(preset),
      ),
    ),
  );
  const showsPresets = presets.length > 1 || look.showsOnlyPreset;
  element("preset-setting").hidden = Boolean(from) || !showsPresets;
  setting("opponent").value = preferred.opponent;
  setting("colour").value = from ? String(from.step.mover) : preferred.colour;
  setting("level").value = String(preferred.level);
  element("with-hints").checked = preferred.hints;
  element("seed").value = seed ?? "";
  element("seed-error").hidden = true;
  element("seed").oninput = () => (element("seed-error").hidden = true);
  element("seed").oninvalid = (event) => {
    // The browser's own message is not in the page's language, and cannot be shown in a collapsed
    // section.
    event.preventDefault();
    element("seed-section").setAttribute("open", "");
    element("seed-error").hidden = false;
    element("seed").focus();
    element("seed-error").scrollIntoView({ block: "nearest" });
  };
  element("next-form").onchange = drawNextGame;
  element("next-form").onsubmit = () => {
    const [opponent, colour] = ["opponent", "colour"].map((name) => setting(name).value);
    const level = Number(setting("level").value);
    const hints = element("with-hints").checked;
    const preset =
      presets[/** @type {HTMLSelectElement} */ (document.getElementById("preset")).selectedIndex];
    store.prefer({ opponent, level, hints, ...(!from && { colour, preset: preset.name }) });
    const side = colour === "either" ? Math.round(Math.random()) : Number(colour);
    const seats =
      opponent === "bot"
        ? { players: againstBot(side, level), seed: element("seed").value.trim() }
        : { players: BY_HAND, hints };
    const opening = from && {
      rules: from.game.stored.rules,
      start: from.game.stored.start,
      turns: from.step.turns(),
    };
    start(newGame({ rules: preset.rules, ...opening, ...seats }));
  };
  drawNextGame();
  show("next-game");
}

/**
 * @type {(stored: Stored, isOpen: boolean, open: () => void, remove: () => void) => HTMLElement}
 */
function drawListed(stored, isOpen, open, remove) {
  const title = [0, 1].map((side) => playerName(stored.players, side)).join(" – ");
  const date = new Date(stored.started).toLocaleString(languageCode(), {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const facts = [
    rulesName(stored.rules),
    word("turn_count", { count: stored.turns.length }),
    date,
  ].join(" · ");
  // Show the variations and the review, as two versions of a game may differ in nothing else.
  const analysis = [];
  if (stored.lines.length > 0) analysis.push(word("line_count", { count: stored.lines.length }));
  if (stored.review.length > 0) analysis.push(word("has_review"));
  const outcome = stored.ending ? endingText(stored.ending, -1) : word("unfinished");
  const summary = button(
    { id: `open-${stored.id}`, class: "open-game" },
    open,
    make("b", {}, title),
    make("span", {}, outcome),
    make("small", {}, facts),
    make("small", {}, analysis.join(" · ")),
  );
  if (isOpen) summary.setAttribute("aria-current", "true");
  /** @type {(name: string, action: () => void) => HTMLElement} */
  const tool = (name, action) =>
    button(
      {
        id: `${name}-${stored.id}`,
        class: `${name}-game`,
        "aria-label": `${word(name)}: ${title}, ${date}`,
        title: word(name),
      },
      action,
      icon(name),
    );
  return make(
    "li",
    {},
    summary,
    tool("save", () => download([store.game(stored.id) ?? stored])),
    tool("delete", remove),
  );
}

/**
 * @param {() => string | undefined} openId Returns the id of the game on the board
 * @param {(id: string) => void} open
 * @param {(id: string) => void} remove
 */
export function showGames(openId, open, remove) {
  const draw = () => {
    const games = store.games();
    element("no-games").hidden = games.length > 0;
    element("save-all").hidden = games.length === 0;
    element("save-all").onclick = () => download(store.games().reverse());
    redraw(element("game-list"), games.map(drawRow));
  };
  /** @type {(stored: Stored) => HTMLElement} */
  const drawRow = (stored) => {
    const choose = () => {
      dialog("games").close();
      open(stored.id);
    };
    const erase = () => {
      remove(stored.id);
      draw();
      element("games-title").focus();
    };
    const ask = () =>
      confirm(word("ask_delete"), () => Boolean(store.game(stored.id)), [word("delete"), erase]);
    return drawListed(stored, stored.id === openId(), choose, ask);
  };
  show("games", draw);
}

/** @type {(game: Game, view: Step) => void} */
function drawShare(game, view) {
  const stored = game.toStored();
  const position = view.positionText ?? "";
  const texts = {
    "game-link": linkToGame(stored),
    "position-link": position && linkToPosition(stored.rules, position),
    "position-text": position,
  };
  for (const [id, text] of Object.entries(texts)) {
    // Setting the same value again would clear the user's selection.
    if (element(id).value !== text) element(id).value = text;
    element(`copy-${id}`).disabled = !text;
    element(`copy-${id}`).onclick = async () => {
      element(id).select();
      // Only a secure origin has a clipboard. Elsewhere the text is at least selected.
      const isCopied = await navigator.clipboard?.writeText(text).then(
        () => true,
        () => false,
      );
      write(element("copied"), word(isCopied ? "copied" : "copy_by_hand"));
    };
  }
  element("save").onclick = () => download([stored]);
}

/** @type {(session: Session) => void} */
export function showShare(session) {
  write(element("copied"), "");
  show("share", () => drawShare(session.game, session.view));
}
