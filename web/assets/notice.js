// The notice at the bottom of the window, the spinner, and `attempt`, which drives both.

import { element, onClicks, write } from "./dom.js";
import { Problem } from "./engine.js";
import { causeText, word } from "./words.js";

const INFO_MS = 15_000;
/** The spinner appears only after this long, so that it does not flicker for quick answers. */
const SLOW_MS = 300;

/**
 * @typedef {object} Notice
 * @property {() => string} text A function, so that it follows a change of language
 * @property {boolean} isError
 * @property {() => unknown} [retry]
 * @property {{label: string, run: () => unknown}} [action] A button; its label is a key for `word`
 */

/** @type {Notice | null} */
let notice = null;
let pending = 0;
/** The number of jobs that the user has waited for longer than `SLOW_MS`. */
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
 * Shows a message that goes away by itself.
 * @type {(text: () => string) => void}
 */
export function inform(text) {
  show({ text, isError: false });
  setTimeout(() => notice?.text === text && dismiss(), INFO_MS);
}

/**
 * Shows a message with a button. It stays, so that the user has time to press it.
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
 * Runs work that waits for the engine. If it fails, the notice says why and offers a retry. If it
 * is slow, a spinner appears, unless `showsSpinner` is false.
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
  const kind = notice?.isError ? "error" : "news";
  element("notice").dataset.kind = notice ? kind : "";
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
