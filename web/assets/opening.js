// Opens a file or a link, and says what became of its games.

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
 * @typedef {(stored: Stored) => Promise<boolean>} Open Puts a game on the board, unless a later one has overtaken it.
 */
/** @typedef {() => string} Sentence It follows the language. */

/**
 * What may pass is thrown on, so that it is offered again.
 * @type {(key: string, problem: unknown) => Sentence}
 */
function refusalOf(key, problem) {
  if (!(problem instanceof Problem) || problem.mayPass) throw problem;
  return () => `${word(key)} ${causeText(problem, true)}`;
}

/** @type {(key: string, problem: unknown) => void} */
export const refuse = (key, problem) => warn(refusalOf(key, problem));

/** @type {(news: Sentence[], faults: Sentence[], openOriginal?: () => unknown) => void} */
function tell(news, faults, openOriginal) {
  const warnings = store.hasUnsavedWork() ? [...faults, () => word("no_storage")] : faults;
  const text = () => [...news, ...warnings].map((sentence) => sentence()).join(" ");
  if (warnings.length > 0) warn(text);
  else if (openOriginal) offer(text, "open_original", openOriginal);
  else if (news.length > 0) inform(text);
}

/**
 * A game that is opened twice is one entry in the list. If it has gone on since, the original is
 * offered.
 * @type {(imported: Imported, open: Open, news?: Sentence[], faults?: Sentence[]) => Promise<void>}
 */
async function openOne(imported, open, news = [], faults = []) {
  const { stored, hasChanged } = entryFor(imported);
  if (!(await open(stored))) return;
  if (!hasChanged) return tell(news, faults);
  tell([...news, () => word("changed_since")], faults, () =>
    attempt(() => open(newEntry(imported))),
  );
}

/** @type {(entries: Entry[], isWhole: boolean) => Sentence[]} */
function newsOf(entries, isWhole) {
  const count = entries.length;
  const added = entries.filter(({ change }) => change === "added").length;
  const news = [];
  if (count > 1 || !isWhole) news.push(() => word("games_added", { count }));
  if (count > 1 && added < count) news.push(() => word("games_new", { count: added }));
  if (entries.some(({ change }) => change === "merged")) news.push(() => word("games_merged"));
  if (count === 1 && hasOtherVersion(entries[0].stored)) news.push(() => word("other_version"));
  return news;
}

/**
 * All join the list, and the last is opened.
 * @type {(games: Imported[], open: Open, faults: Sentence[]) => Promise<void>}
 */
async function openSaved(games, open, faults) {
  const entries = addToList(games);
  const news = newsOf(entries, faults.length === 0);
  try {
    await open(entries[entries.length - 1].stored);
  } catch (problem) {
    faults.push(refusalOf("stored_refused", problem));
  }
  tell(news, faults);
}

/**
 * A position or a list of turns is under `rules`.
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
    const faults = refusal ? [refusalOf("file_partly_refused", refusal)] : [];
    // The list leaves out a game that has not begun.
    const begun = games.filter((imported) => !isBlank(newGame(imported)));
    if (isSavedHere && begun.length > 0) return await openSaved(begun, open, faults);
    await openOne(
      last,
      open,
      records > 1 ? [() => word("last_of_several", { count: records })] : [],
      faults,
    );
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
