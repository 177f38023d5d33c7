// The message that stays in view, and the work that may end in one.

import { element, onClicks, write } from "./dom.js";
import { Problem } from "./engine.js";
import { causeText } from "./words.js";

const NEWS_MS = 15_000;

/** @type {{text: () => string, isError: boolean, retry?: () => unknown} | null} Its text follows the language. */
let notice = null;
let pending = 0;
let onChange = () => {};

/** @type {(listener: () => void) => void} */
export function onNoticeChange(listener) {
  onChange = listener;
}

/** @type {(next: typeof notice) => void} */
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
  setTimeout(() => notice?.text === text && dismiss(), NEWS_MS);
}

/** @type {(text: () => string) => void} */
export const warn = (text) => show({ text, isError: true });

/** @type {(error: unknown, retry?: () => unknown) => void} */
export function report(error, retry) {
  if (!(error instanceof Problem)) reportError(error);
  const problem = error instanceof Problem ? error : new Problem("failure");
  show({ text: () => causeText(problem, true), isError: true, retry: problem.mayPass ? retry : undefined });
}

/**
 * Runs work that waits for the engine. If it fails, the notice says why and offers it again.
 * @type {(work: () => Promise<unknown>) => Promise<void>}
 */
export async function attempt(work) {
  pending++;
  document.body.dataset.busy = "true";
  try {
    await work();
  } catch (error) {
    report(error, () => attempt(work));
  }
  pending--;
  onChange();
}

export function drawNotice() {
  document.body.dataset.busy = String(pending > 0);
  element("notice").dataset.kind = notice ? (notice.isError ? "error" : "news") : "";
  write(element("notice-text"), notice?.text() ?? "");
  element("notice-retry").hidden = !notice?.retry;
  element("notice-close").hidden = !notice;
}

onClicks({
  "notice-close": dismiss,
  "notice-retry": () => {
    const retry = notice?.retry;
    dismiss();
    retry?.();
  },
});
