// The message that stays in view, and the work that may end in one.

import { element, onClicks, write } from "./dom.js";
import { Problem } from "./engine.js";
import { causeText, word } from "./words.js";

const INFO_MS = 15_000;
/** A sign for each quick answer would only flicker. */
const SLOW_MS = 300;

/**
 * @typedef {object} Notice
 * @property {() => string} text It follows the language
 * @property {boolean} isError
 * @property {() => unknown} [retry]
 * @property {{label: string, run: () => unknown}} [action] The label is the key of a word
 */

/** @type {Notice | null} */
let notice = null;
let pending = 0;
/** The jobs that the user has waited for longer than `SLOW_MS`. */
let overdue = 0;
let onChange = () => {};

/** @type {(listener: () => void) => void} */
export function onNoticeChange(listener) {
  onChange = listener;
}

/** @type {(next: Notice | null) => void} */
function show(next) {
  notice = next;
  onChange();
}

export const dismiss = () => show(null);

/**
 * Unlike an error, this goes away by itself.
 * @type {(text: () => string) => void}
 */
export function inform(text) {
  show({ text, isError: false });
  setTimeout(() => notice?.text === text && dismiss(), INFO_MS);
}

/**
 * News with a button, which stays so that there is time to use it.
 * @type {(text: () => string, label: string, run: () => unknown) => void}
 */
export const offer = (text, label, run) => show({ text, isError: false, action: { label, run } });

/** @type {(text: () => string) => void} */
export const warn = (text) => show({ text, isError: true });

/** @type {(error: unknown, retry?: () => unknown) => void} */
export function report(error, retry) {
  if (!(error instanceof Problem)) reportError(error);
  const problem = error instanceof Problem ? error : new Problem("failure");
  show({
    text: () => causeText(problem, true),
    isError: true,
    retry: problem.isTransient ? retry : undefined,
  });
}

/**
 * Runs work that waits for the engine. If it fails, the notice says why and offers it again. If it
 * is slow, a sign says so, unless the user is not held up by it or it has a sign of its own.
 * @type {(work: () => Promise<unknown>, options?: {showsSpinner?: boolean}) => Promise<void>}
 */
export async function attempt(work, { showsSpinner = true } = {}) {
  pending++;
  document.body.dataset.busy = "true";
  let isOverdue = false;
  const becomeOverdue = () => {
    isOverdue = true;
    overdue++;
    onChange();
  };
  const timer = showsSpinner ? setTimeout(becomeOverdue, SLOW_MS) : undefined;
  try {
    await work();
  } catch (error) {
    report(error, () => attempt(work, { showsSpinner }));
  }
  clearTimeout(timer);
  if (isOverdue) overdue--;
  pending--;
  onChange();
}

export const isSlow = () => overdue > 0;

export function drawNotice() {
  document.body.dataset.busy = String(pending > 0);
  write(element("waiting"), isSlow() ? word("waiting") : "");
  element("notice").dataset.kind = notice ? (notice.isError ? "error" : "news") : "";
  write(element("notice-text"), notice?.text() ?? "");
  element("notice-retry").hidden = !notice?.retry;
  element("notice-action").hidden = !notice?.action;
  write(element("notice-action"), notice?.action ? word(notice.action.label) : "");
  element("notice-close").hidden = !notice;
}

/** @type {(action?: () => unknown) => void} */
function dismissAnd(action) {
  dismiss();
  action?.();
}

onClicks({
  "notice-close": dismiss,
  "notice-retry": () => dismissAnd(notice?.retry),
  "notice-action": () => dismissAnd(notice?.action?.run),
});
