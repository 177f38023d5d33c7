// Finds the records in a file, however it is laid out: one a line, indented, or in an array.

import { canonical } from "./versions.js";

/** @typedef {Record<string, any>} GameRecord A record as it was read, not yet validated. */

const LINE_END = /[\r\n]/;
const BETWEEN_RECORDS = /[\s,[\]]/;

/**
 * Finds the outermost pairs of braces. A string is taken to end with its line, so that a truncated
 * record does not hide the next one. `hasRest` says that there is other text too.
 * @type {(text: string) => {objects: string[], hasRest: boolean}}
 */
function splitObjects(text) {
  /** @type {{start: number, end: number}[]} */
  const closed = [];
  /** @type {number[]} */
  const opened = [];
  /** @type {"" | "string" | "escape" | "comment"} */
  let within = "";
  let hasRest = false;
  for (let index = 0; index < text.length; index++) {
    const letter = text[index];
    if (letter < " " && LINE_END.test(letter)) {
      within = "";
    } else if (within === "comment") {
      continue;
    } else if (within === "escape") {
      within = "string";
    } else if (within === "string") {
      if (letter === "\\") within = "escape";
      if (letter === '"') within = "";
    } else if (letter === "#") {
      within = "comment";
    } else if (letter === "{") {
      opened.push(index);
    } else if (opened.length === 0) {
      hasRest ||= !BETWEEN_RECORDS.test(letter);
    } else if (letter === '"') {
      within = "string";
    } else if (letter === "}") {
      const start = opened.pop() ?? 0;
      while (closed.length > 0 && closed[closed.length - 1].start > start) closed.pop();
      closed.push({ start, end: index + 1 });
    }
  }
  return {
    objects: closed.map(({ start, end }) => text.slice(start, end)),
    hasRest: hasRest || opened.length > 0,
  };
}

/** @type {(object: string) => GameRecord | undefined} */
function parseRecord(object) {
  try {
    const record = JSON.parse(object);
    // The searches are most of a self-play record, and the page needs only to know which turns had
    // one.
    if (Array.isArray(record.searches)) {
      record.searches = record.searches.map((/** @type {unknown} */ search) => search && 1);
    }
    return record.rules ? record : undefined;
  } catch {
    return undefined;
  }
}

/**
 * `isDamaged` says that the text also holds something that is not a record.
 * @type {(text: string) => {records: GameRecord[], isDamaged: boolean}}
 */
export function findRecords(text) {
  const { objects, hasRest } = splitObjects(text.replaceAll("\u00a0", " "));
  const records = objects.flatMap((object) => parseRecord(object) ?? []);
  return { records, isDamaged: hasRest || records.length < objects.length };
}

/**
 * Keeps only the last occurrence of a repeated record.
 * @type {(records: GameRecord[]) => GameRecord[]}
 */
export function withoutRepeats(records) {
  /** @type {Map<string, GameRecord>} */
  const byContent = new Map();
  for (const record of records) {
    const content = canonical(record);
    byContent.delete(content);
    byContent.set(content, record);
  }
  return [...byContent.values()];
}
