// Opens a file or a link, and tells the user what happened to its games.

import { Problem } from "./engine.js";
import { readFile, readLink } from "./exchange.js";
import { isBlank, newGame } from "./game.js";
import { addToList, entryFor, hasOtherVersion, newEntry } from "./importing.js";
import { attempt, inform, offer, warn } from "./notice.js";
import * as store from "./store.js";
import { causeText, word } from "./words.js";

/** @import { Imported } from "./exchange.js" */
/** @import { Stored } from "./game.js" */
/** @import { Entry } from "./importing.js" */

/**
 * Puts a game on the board. Returns false if a later request has overtaken this one.
 * @typedef {(stored: Stored) => Promise<boolean>} Open
 */
/** @typedef {() => string} Sentence A function, so that it follows a change of language. */

/**
 * The sentence for a refusal. A transient error is rethrown, so that the user can retry.
 * @type {(key: string, problem: unknown) => Sentence}
 */
function refusalOf(key, problem) {
  if (!(problem instanceof Problem) || problem.isTransient) throw problem;
  return () => `${word(key)} ${causeText(problem, true)}`;
}

/** @type {(key: string, problem: unknown) => void} */
export const refuse = (key, problem) => warn(refusalOf(key, problem));

/** @type {(messages: Sentence[], errors: Sentence[], openOriginal?: () => unknown) => void} */
function announce(messages, errors, openOriginal) {
  const warnings = store.hasUnsavedWork() ? [...errors, () => word("no_storage")] : errors;
  const text = () => [...messages, ...warnings].map((sentence) => sentence()).join(" ");
  if (warnings.length > 0) warn(text);
  else if (openOriginal) offer(text, "open_original", openOriginal);
  else if (messages.length > 0) inform(text);
}

/**
 * Opening the same game twice gives one entry in the list. If the user has played on since, the
 * notice offers the original.
 * @param {Imported} imported
 * @param {Open} open
 * @param {Sentence[]} messages
 * @param {Sentence[]} errors
 */
async function openOne(imported, open, messages = [], errors = []) {
  const { stored, hasChanged } = entryFor(imported);
  if (!(await open(stored))) return;
  if (!hasChanged) return announce(messages, errors);
  announce([...messages, () => word("changed_since")], errors, () =>
    attempt(() => open(newEntry(imported))),
  );
}

/** @type {(entries: Entry[], isWhole: boolean) => Sentence[]} */
function messagesFor(entries, isWhole) {
  const count = entries.length;
  const added = entries.filter(({ change }) => change === "added").length;
  const messages = [];
  if (count > 1 || !isWhole) messages.push(() => word("games_added", { count }));
  if (count > 1 && added < count) messages.push(() => word("games_new", { count: added }));
  if (entries.some(({ change }) => change === "merged")) messages.push(() => word("games_merged"));
  if (count === 1 && hasOtherVersion(entries[0].stored)) messages.push(() => word("other_version"));
  return messages;
}

/**
 * Adds all the games to the list, and opens the last one.
 * @type {(games: Imported[], open: Open, errors: Sentence[]) => Promise<void>}
 */
async function openSaved(games, open, errors) {
  const entries = addToList(games);
  const messages = messagesFor(entries, errors.length === 0);
  try {
    await open(entries[entries.length - 1].stored);
  } catch (problem) {
    errors.push(refusalOf("stored_refused", problem));
  }
  announce(messages, errors);
}

/**
 * If the file holds only a position or a list of turns, it is read under `rules`.
 * @type {(file: File, rules: unknown, open: Open) => Promise<void>}
 */
export async function openFile(file, rules, open) {
  try {
    const { games, isSavedHere, records, refusal } = await readFile(
      file,
      rules,
      store.preferences().level,
    );
    const last = games.at(-1);
    if (!last) throw refusal;
    const errors = refusal ? [refusalOf("file_partly_refused", refusal)] : [];
    // The list leaves out a game that has not begun.
    const begun = games.filter((imported) => !isBlank(newGame(imported)));
    if (isSavedHere && begun.length > 0) return await openSaved(begun, open, errors);
    const messages = records > 1 ? [() => word("last_of_several", { count: records })] : [];
    await openOne(last, open, messages, errors);
  } catch (problem) {
    refuse("file_refused", problem);
  }
}

/** @type {(hash: string, open: Open) => Promise<void>} */
export async function openLink(hash, open) {
  try {
    await openOne(readLink(hash), open);
  } catch (problem) {
    refuse("link_refused", problem);
  }
}
