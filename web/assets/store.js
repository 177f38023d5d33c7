// The games and preferences in the browser's storage. Each game has its own key, and a tab never
// overwrites changes that it has not seen.

import { STORED_VERSION, STRONGEST, againstBot, isBlank, newGame, randomId } from "./game.js";
import { OTHER_GAME } from "./identity.js";
import { isSamePlay, mergedReview } from "./versions.js";

/** @import { Stored } from "./game.js" */

/**
 * @typedef {object} Preferences
 * @property {string} [language]
 * @property {string} [current] The game that was last open in any tab
 * @property {string} [imported] The first version's entry, once its game has been imported
 * @property {string} preset
 * @property {string} opponent
 * @property {string} colour
 * @property {number} level
 * @property {boolean} hints
 */

/** The pages of several games may share an origin, and so its storage. */
const PREFIX = OTHER_GAME ? `nutcracker${JSON.stringify(OTHER_GAME)}` : "nutcracker";
export const DRAFT = `${PREFIX}.draft`;
export const OLDER_DRAFT = `${PREFIX}.older-draft`;
const GAME = `${PREFIX}.game.`;
const PREFERENCES = `${PREFIX}.preferences`;
const FIRST_VERSION = PREFIX;
/** @type {Preferences} */
const DEFAULTS = { preset: "", opponent: "bot", colour: "0", level: 2, hints: false };

/**
 * The values that could not be written, because storage is full or switched off. They last as long
 * as the tab.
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
  // There may now be room for the values that could not be written.
  for (const [waiting, text] of [...unsaved]) writeText(waiting, text);
}

/**
 * A copy of the session storage, for a browser that has it switched off.
 * @type {Map<string, string>}
 */
const tabStorage = new Map();

/** @type {(key: string) => string} */
export const readForTab = (key) =>
  tabStorage.get(key) ?? ignoringErrors(() => sessionStorage.getItem(`${PREFIX}.${key}`)) ?? "";

/** @type {(key: string, value: string) => void} */
export function writeForTab(key, value) {
  tabStorage.set(key, value);
  ignoringErrors(() => sessionStorage.setItem(`${PREFIX}.${key}`, value));
}

/** @type {() => Preferences} */
export const preferences = () => ({ ...DEFAULTS, ...read(PREFERENCES) });

/** @type {(changes: Partial<Preferences>) => void} */
export const prefer = (changes) => write(PREFERENCES, { ...preferences(), ...changes });

/**
 * Returns undefined for an entry that this version cannot read, and leaves it in storage.
 * @type {(id: string) => Stored | undefined}
 */
export function game(id) {
  const stored = read(GAME + id);
  const lists = [stored?.turns, stored?.lines, stored?.review, stored?.players];
  const isReadable =
    stored?.version === STORED_VERSION && lists.every(Array.isArray) && stored.players.length === 2;
  return isReadable ? stored : undefined;
}

/** @type {(keys: Iterable<string>) => Stored[]} */
const gamesWithKeys = (keys) =>
  [...new Set(keys)]
    .filter((key) => key.startsWith(GAME))
    .flatMap((key) => game(key.slice(GAME.length)) ?? [])
    .filter((stored) => !isBlank(stored));

/** All stored games that have begun, the newest first. */
export function games() {
  const keys = ignoringErrors(() => Object.keys(localStorage)) ?? [];
  return gamesWithKeys([...keys, ...unsaved.keys()]).sort(
    (left, right) => right.started - left.started,
  );
}

export const hasUnsavedWork = () => gamesWithKeys(unsaved.keys()).length > 0 || unsaved.has(DRAFT);

/**
 * The request for persistent storage, which is made once. Without it, a browser may erase the
 * storage of a site that is seldom visited.
 * @type {Promise<boolean> | undefined}
 */
let persistence;

/** @type {Set<string>} The revisions that this tab has replaced or deleted. */
const replaced = new Set();
/**
 * What this tab last wrote for each game's id, or null if it deleted the game.
 * @type {Map<string, Stored | null>}
 */
const lastWritten = new Map();

/**
 * Storage has no locks, so a review in another tab may write an old revision back just after this
 * tab has changed or deleted the game. This repeats the change that was overwritten.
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
 * Saves a game, and returns it as stored. If another tab has meanwhile saved different turns, this
 * version is saved as a copy with a new id.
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
 * Adds a review's evaluations to the stored game, if it still exists. The revision stays the same,
 * so that a review does not make another tab's version stale.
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
 * Whether the user has deleted the game. A blank game is dropped when a tab leaves it, and that
 * does not count.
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
 * The first version of the page stored a single game together with the settings. This copies that
 * game into the list, and leaves the old entry in place.
 */
export function importFirstVersion() {
  const old = read(FIRST_VERSION);
  const text = JSON.stringify(old);
  if (!old?.game || preferences().imported === text) return;
  const side = old.preferences?.[0] === "1" ? 1 : 0;
  const oldLevel = parseInt(old.preferences?.[1]) || DEFAULTS.level;
  const level = Math.min(Math.max(oldLevel, 1), STRONGEST);
  const turns = String(old.game.turns ?? "")
    .split(" ")
    .filter(Boolean);
  const { rules, position = null } = old.game;
  const { id } = save(newGame({ rules, start: position, turns, players: againstBot(side, level) }));
  makeCurrent(id);
  prefer({ imported: text, language: old.language, colour: String(side), level });
}
