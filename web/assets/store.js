// What the browser keeps. Each game has a key of its own, and a write never replaces what its
// writer has not seen.

import { STORED_VERSION, STRONGEST, againstBot, isBlank, newGame, randomId } from "./game.js";
import { isSamePlay, mergedReview } from "./versions.js";

/** @import { Stored } from "./game.js" */

/**
 * @typedef {object} Preferences
 * @property {string} [language]
 * @property {string} [current] The game that was last open in any tab
 * @property {string} [imported] The text under the first version's key, once its game is in the list
 * @property {string} preset
 * @property {string} opponent
 * @property {string} colour
 * @property {number} level
 * @property {boolean} hints
 */

export const DRAFT = "nutcracker.draft";
export const OLDER_DRAFT = "nutcracker.older-draft";
const GAME = "nutcracker.game.";
const PREFERENCES = "nutcracker.preferences";
const FIRST_VERSION = "nutcracker";
/** @type {Preferences} */
const DEFAULTS = { preset: "", opponent: "bot", colour: "0", level: 2, hints: false };

/**
 * What storage refused, being full or switched off. It lasts as long as the tab.
 * @type {Map<string, string>}
 */
const unsaved = new Map();

/** @type {<T>(work: () => T) => T | undefined} */
function ignoringErrors(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** @type {(key: string) => any} */
export const read = (key) =>
  ignoringErrors(() => JSON.parse(unsaved.get(key) ?? localStorage.getItem(key) ?? ""));

/** @type {(key: string, text: string) => void} */
function writeText(key, text) {
  unsaved.set(key, text);
  ignoringErrors(() => {
    localStorage.setItem(key, text);
    unsaved.delete(key);
  });
}

/** @type {(key: string, value: unknown) => void} */
export const write = (key, value) => writeText(key, JSON.stringify(value));

/** @type {(key: string) => void} */
export function remove(key) {
  unsaved.delete(key);
  ignoringErrors(() => localStorage.removeItem(key));
  // There may be room for them now.
  for (const [waiting, text] of [...unsaved]) writeText(waiting, text);
}

/** @type {Map<string, string>} A copy, for a browser without storage. */
const tabStorage = new Map();

/** @type {(key: string) => string} */
export const readForTab = (key) =>
  tabStorage.get(key) ?? ignoringErrors(() => sessionStorage.getItem(`nutcracker.${key}`)) ?? "";

/** @type {(key: string, value: string) => void} */
export function writeForTab(key, value) {
  tabStorage.set(key, value);
  ignoringErrors(() => sessionStorage.setItem(`nutcracker.${key}`, value));
}

/** @type {() => Preferences} */
export const preferences = () => ({ ...DEFAULTS, ...read(PREFERENCES) });

/** @type {(changes: Partial<Preferences>) => void} */
export const prefer = (changes) => write(PREFERENCES, { ...preferences(), ...changes });

/**
 * An entry that this version cannot read is left as it is.
 * @type {(id: string) => Stored | undefined}
 */
export function game(id) {
  const stored = read(GAME + id);
  const lists = [stored?.turns, stored?.lines, stored?.review, stored?.players];
  return stored?.version === STORED_VERSION &&
    lists.every(Array.isArray) &&
    stored.players.length === 2
    ? stored
    : undefined;
}

/** @type {(keys: Iterable<string>) => Stored[]} */
const gamesWithKeys = (keys) =>
  [...new Set(keys)]
    .filter((key) => key.startsWith(GAME))
    .flatMap((key) => game(key.slice(GAME.length)) ?? [])
    .filter((stored) => !isBlank(stored));

/** The newest first. */
export function games() {
  const keys = ignoringErrors(() => Object.keys(localStorage)) ?? [];
  return gamesWithKeys([...keys, ...unsaved.keys()]).sort(
    (left, right) => right.started - left.started,
  );
}

export const hasUnsavedWork = () => gamesWithKeys(unsaved.keys()).length > 0 || unsaved.has(DRAFT);

/**
 * Without it, a browser may erase the storage of a site that is seldom visited.
 * @type {Promise<boolean> | undefined}
 */
let persistence;

/** @type {Set<string>} The revisions that this tab has replaced or deleted. */
const replaced = new Set();
/**
 * By a game's id, what this tab last made of it. Null is a deletion.
 * @type {Map<string, Stored | null>}
 */
const lastWritten = new Map();

/**
 * Storage has no lock, so a review in another tab may write a game back just as this tab changes or
 * deletes it. That change is then made again.
 * @type {(id: string) => void}
 */
function redoIfOverwritten(id) {
  const found = game(id);
  if (!found || !replaced.has(found.revision)) return;
  const own = lastWritten.get(id);
  if (own) write(GAME + id, { ...own, review: mergedReview(own, found) });
  else remove(GAME + id);
}

/**
 * If another tab has played otherwise meanwhile, this one becomes a copy with a new id.
 * @type {(stored: Stored) => Stored}
 */
export function save(stored) {
  redoIfOverwritten(stored.id);
  const found = game(stored.id);
  const isUnreadable = !found && Boolean(read(GAME + stored.id));
  const isStale = found && found.revision !== stored.revision && !isSamePlay(found, stored);
  const kept = { ...stored, revision: randomId() };
  if (isStale || isUnreadable) {
    kept.id = randomId();
  } else if (found) {
    kept.review = mergedReview(stored, found);
    replaced.add(found.revision);
  }
  write(GAME + kept.id, kept);
  lastWritten.set(kept.id, kept);
  if (!isBlank(kept)) persistence ??= navigator.storage?.persist?.().catch(() => false);
  return kept;
}

/**
 * Adds verdicts to the game as it is stored by now, if it still is. The revision stays, so a review
 * makes no tab stale.
 * @type {(stored: Stored) => void}
 */
export function saveReview(stored) {
  const found = game(stored.id);
  if (found) write(GAME + found.id, { ...found, review: mergedReview(found, stored) });
}

/** @type {(id: string) => void} */
export function deleteGame(id) {
  const found = game(id);
  if (found) replaced.add(found.revision);
  lastWritten.set(id, null);
  remove(GAME + id);
}

/**
 * A blank game is dropped once a tab leaves it, which is no deletion.
 * @type {(stored: Stored) => boolean}
 */
export const isDeleted = (stored) =>
  Boolean(stored.revision) && !isBlank(stored) && !game(stored.id);

/** @type {(id: string) => void} */
export function makeCurrent(id) {
  const left = game(readForTab("current"));
  if (left && left.id !== id && isBlank(left)) deleteGame(left.id);
  writeForTab("current", id);
  prefer({ current: id });
}

export const currentGame = () => game(readForTab("current")) ?? game(preferences().current ?? "");

/** @type {(listener: (id: string) => void) => void} */
export function onChangeElsewhere(listener) {
  addEventListener("storage", ({ key }) => {
    if (!key?.startsWith(GAME)) return;
    const id = key.slice(GAME.length);
    redoIfOverwritten(id);
    listener(id);
  });
}

/**
 * The first version of the page kept one game with the settings. That entry is copied, and stays.
 */
export function importFirstVersion() {
  const old = read(FIRST_VERSION);
  const text = JSON.stringify(old);
  if (!old?.game || preferences().imported === text) return;
  const side = old.preferences?.[0] === "1" ? 1 : 0;
  const level = Math.min(Math.max(parseInt(old.preferences?.[1]) || DEFAULTS.level, 1), STRONGEST);
  const turns = String(old.game.turns ?? "")
    .split(" ")
    .filter(Boolean);
  const { rules, position = null } = old.game;
  const { id } = save(newGame({ rules, start: position, turns, players: againstBot(side, level) }));
  makeCurrent(id);
  prefer({ imported: text, language: old.language, colour: String(side), level });
}
