// Writes games as files and links, and reads them back.

import { make } from "./dom.js";
import * as engine from "./engine.js";
import { BY_HAND, STORED_VERSION, STRONGEST, againstBot } from "./game.js";
import { OTHER_GAME } from "./identity.js";
import { RESULTS, SIDES } from "./notation.js";
import { findRecords, withoutRepeats } from "./records.js";

/** @import { Player, Stored } from "./game.js" */
/** @import { GameRecord } from "./records.js" */

/**
 * A game with only the fields that its file or link provides.
 * @typedef {Partial<Stored> & {rules: unknown, players: Player[]}} Imported
 */

/**
 * @typedef {object} Content What a file holds.
 * @property {Imported[]} games
 * @property {boolean} isSavedHere Whether it has records of this page, with their lines and reviews
 * @property {number} records
 * @property {engine.Problem} [refusal] Why a part of it cannot be read
 */

const MAX_FILE_BYTES = 100_000_000;
const MAX_GAME_LENGTH = 200_000;
const HUMAN = "human";
const MAX_NAME_LENGTH = 80;
const SEED = /^\d{0,20}$/;
const LINK_FIELDS = [
  "rules",
  "position",
  "white",
  "black",
  "hints",
  "seed",
  "result",
  "reason",
  "turns",
];
/** The reasons for an ending that does not follow from the turns. */
const CONCESSIONS = ["resigned", "time", "illegal", "crashed", "adjudicated"];

/** @type {(ending?: engine.Ending | null) => boolean} */
export const isConcession = (ending) => [...CONCESSIONS, "recorded"].includes(ending?.reason ?? "");

/** @type {(player: Player) => string} */
const recordedName = ({ level, name }) => (level ? `level ${level}` : (name ?? HUMAN));

/**
 * Turns a record's names into players. The bot plays a side only against a human, and otherwise the
 * user moves both sides. In a record that this page saved, only a name like "level 3" means the
 * bot.
 * @type {(names: string[], isSavedHere: boolean) => Player[]}
 */
function playersOf(names, isSavedHere) {
  return names.map((name, side) => {
    if (name === HUMAN || !name) return { level: 0 };
    const opponent = names[1 - side];
    const isLevel = /^level [1-5]$/.test(name);
    const isBot = opponent === HUMAN ? isLevel || !isSavedHere : isLevel && !opponent;
    if (!isBot) return { level: 0, name: [...name].slice(0, MAX_NAME_LENGTH).join("") };
    return { level: Number(name.match(/\blevel[ =]([1-5])\b/)?.[1] ?? STRONGEST) };
  });
}

/** @type {(result?: string | null, reason?: string | null) => engine.Ending | null} */
function concession(result, reason) {
  if (!result || !RESULTS.includes(result)) return null;
  return { result, reason: reason && CONCESSIONS.includes(reason) ? reason : "recorded" };
}

/**
 * A line of a record file. The fields that only this page uses are under `page`.
 * @type {(stored: Stored) => string}
 */
function recordOf(stored) {
  const {
    version,
    rules,
    start,
    players,
    turns,
    ending,
    started,
    seed,
    hints,
    lines,
    review,
    openingTurns,
  } = stored;
  const [white, black] = players.map(recordedName);
  const outcome = { result: ending?.result ?? "*", reason: ending?.reason ?? null };
  const record = {
    version: 2,
    rules,
    position: start ?? undefined,
    white,
    black,
    turns: turns.join(" "),
    ...outcome,
  };
  const page = { version, started, seed, hints, lines, review, openingTurns };
  return `${JSON.stringify({ ...record, page })}\n`;
}

/** @type {(games: Stored[]) => void} */
export function download(games) {
  const text = games.map(recordOf).join("");
  const href = URL.createObjectURL(new Blob([text]));
  // The Swedish locale writes dates as YYYY-MM-DD.
  const day = new Date(games.length > 1 ? Date.now() : games[0].started).toLocaleDateString("sv");
  make("a", {
    href,
    download: `${OTHER_GAME || "nutcrackers"}-${games.length > 1 ? "all-" : ""}${day}-${checksum(text)}.jsonl`,
  }).click();
}

/** @type {(list: any, isItem: (item: any) => boolean) => boolean} */
const isListOf = (list, isItem) => Array.isArray(list) && list.every(isItem);

/** @type {(item: unknown) => boolean} */
const isText = (item) => typeof item === "string";

/** @type {(evaluation: any) => boolean} */
const isEvaluation = ({ best, chances }) =>
  isText(best) && isListOf(chances, Number.isFinite) && chances.length === RESULTS.length;

/** @type {(page: any) => Partial<Stored>} */
function pageFieldsOf({ version, started, seed, hints, lines, review, openingTurns }) {
  const isSound =
    version === STORED_VERSION &&
    Number.isFinite(started) &&
    SEED.test(seed) &&
    isListOf(lines, (turns) => isListOf(turns, isText)) &&
    isListOf(review, (evaluation) => !evaluation || isEvaluation(evaluation));
  if (!isSound) throw new engine.Problem("bad_record");
  const opening = Number.isInteger(openingTurns) ? { openingTurns } : {};
  return { started, seed: String(seed), hints: hints !== false, lines, review, ...opening };
}

/** @type {(rules: unknown, text: string) => Promise<engine.State>} */
async function load(rules, text) {
  if (text.length > MAX_GAME_LENGTH) throw new engine.Problem("too_large");
  return engine.load(rules, text);
}

/**
 * @typedef {Pick<engine.State, "rules" | "start" | "turns" | "ending" | "mover" | "saved">} Loaded
 */

/**
 * Reads a record without the engine, so that the list can keep games under rules that this bot does
 * not play. Their turns are checked when they are opened.
 * @type {(record: GameRecord) => Loaded}
 */
function uncheckedState({ rules, position, white, black, turns, result, reason }) {
  return {
    rules,
    start: position ?? null,
    turns: String(turns).match(/[^\s,]+/g) ?? [],
    ending:
      RESULTS.includes(result) && isText(reason) && !isConcession({ result, reason })
        ? { result, reason }
        : null,
    mover: 0,
    saved: { white, black, result, reason },
  };
}

/** @type {(record: GameRecord, level: number) => Promise<Imported>} */
async function readRecord({ page, ...record }, level) {
  const own = page && pageFieldsOf(page);
  /** @type {Loaded} */
  const { saved, ...loaded } = await load(null, JSON.stringify(record)).catch((problem) => {
    if (own && problem.code === "other_rules") return uncheckedState(record);
    throw problem;
  });
  const names = [saved?.white ?? "", saved?.black ?? ""];
  const players = names.some(Boolean)
    ? playersOf(names, Boolean(own))
    : againstBot(loaded.mover, level);
  const ending = loaded.ending ?? concession(saved?.result, saved?.reason);
  const opening = saved?.openingTurns ? { openingTurns: saved.openingTurns } : {};
  return {
    rules: loaded.rules,
    start: loaded.start,
    turns: loaded.turns,
    players,
    ending,
    ...opening,
    ...own,
  };
}

/** @type {(file: File) => Promise<string>} */
async function textOf(file) {
  if (file.size > MAX_FILE_BYTES) throw new engine.Problem("too_large");
  const bytes = new Uint8Array(await file.arrayBuffer());
  // UTF-16 is recognised by the first byte of its byte-order mark.
  let encoding = "utf-8";
  if (bytes[0] === 0xff) encoding = "utf-16le";
  if (bytes[0] === 0xfe) encoding = "utf-16be";
  return new TextDecoder(encoding).decode(bytes);
}

/**
 * Reads every game of a file that this page saved, or the last game of any other record file. The
 * file may also hold just a position or a list of turns, which is read under `rules`. A game that
 * is refused does not stop the others from loading.
 * @type {(file: File, rules: unknown, level: number) => Promise<Content>}
 */
export async function readFile(file, rules, level) {
  const text = await textOf(file);
  const { records, isDamaged } = findRecords(text);
  if (records.length === 0) {
    if (text.includes("\0")) throw new engine.Problem("not_text");
    const state = await load(rules, text);
    const players = againstBot(state.mover, level);
    const game = {
      rules: state.rules,
      start: state.start,
      turns: state.turns,
      players,
      ending: state.ending,
    };
    return { games: [game], isSavedHere: false, records: 0 };
  }
  const isSavedHere = records.some(({ page }) => page);
  /** @type {Content} */
  const content = { games: [], isSavedHere, records: records.length };
  for (const record of isSavedHere ? withoutRepeats(records) : records.slice(-1)) {
    try {
      content.games.push(await readRecord(record, level));
    } catch (problem) {
      if (!(problem instanceof engine.Problem) || problem.isTransient) throw problem;
      content.refusal ??= problem;
    }
  }
  if (isDamaged) content.refusal ??= new engine.Problem("bad_record");
  return content;
}

/**
 * FNV-1a. Without a checksum, a truncated link would look like a shorter game.
 * @type {(content: URLSearchParams | string) => string}
 */
export function checksum(content) {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(content.toString())) {
    hash = Math.imul(hash ^ byte, 0x01000193);
  }
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/** @type {(rules: unknown, more: Record<string, string | null | undefined>) => string} */
function link(rules, more) {
  const fields = new URLSearchParams({
    rules: typeof rules === "string" ? rules : JSON.stringify(rules),
  });
  for (const [name, value] of Object.entries(more)) if (value) fields.set(name, value);
  return new URL(`#game=${checksum(fields)}&${fields}`, location.href).href;
}

/** @type {(stored: Stored) => string} */
export function linkToGame({ rules, start, players, turns, ending, hints, seed }) {
  const [white, black] = players.map(recordedName);
  const conceded = isConcession(ending) ? ending : {};
  return link(rules, {
    position: start,
    white,
    black,
    hints: hints ? "" : "no",
    seed,
    ...conceded,
    turns: turns.join(" "),
  });
}

/** @type {(rules: unknown, position: string) => string} */
export const linkToPosition = (rules, position) => link(rules, { position });

/** @type {(hash: string) => Imported} */
export function readLink(hash) {
  if (hash.length > MAX_GAME_LENGTH) throw new engine.Problem("too_large");
  // A chat app may add tracking fields, or include a sentence's closing punctuation in the link.
  const all = new URLSearchParams(hash.slice(1).split(/[?#]/)[0]);
  const own = [...all].filter(([name]) => LINK_FIELDS.includes(name));
  const lastField = own.at(-1);
  // In another game, a turn itself may end in such a sign.
  const isIntact = all.get("game") === checksum(new URLSearchParams(own));
  if (lastField && !isIntact) lastField[1] = lastField[1].replace(/[^a-z\d-]+$/i, "");
  const fields = new URLSearchParams(own);
  const seed = fields.get("seed") ?? "";
  if (all.get("game") !== checksum(fields) || !SEED.test(seed)) {
    throw new engine.Problem("bad_link");
  }
  const written = fields.get("rules") ?? "";
  let rules;
  try {
    rules = written.startsWith("{") ? JSON.parse(written) : written;
  } catch {
    throw new engine.Problem("bad_link");
  }
  const names = SIDES.map((side) => fields.get(side) ?? "");
  return {
    rules,
    start: fields.get("position"),
    turns: (fields.get("turns") ?? "").split(" ").filter(Boolean),
    players: fields.has("white") ? playersOf(names, true) : BY_HAND,
    hints: fields.get("hints") !== "no",
    ending: concession(fields.get("result"), fields.get("reason")),
    seed,
  };
}
