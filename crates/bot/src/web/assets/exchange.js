// Games as files and as links.

import { make } from "./dom.js";
import * as engine from "./engine.js";
import { BY_HAND, STORED_VERSION, STRONGEST, againstBot } from "./game.js";
import { RESULTS, SIDES } from "./notation.js";

/** @import { Player, Stored } from "./game.js" */

/** @typedef {Partial<Stored> & {rules: unknown, players: Player[]}} Imported It has only what its file or link says. */

const MOST_FILE_BYTES = 100_000_000;
const MOST_GAME_LETTERS = 200_000;
const PERSON = "human";
const SEED = /^\d{0,20}$/;
const LINK_FIELDS = ["rules", "position", "white", "black", "hints", "seed", "result", "reason", "turns"];
/** The ways in which a game ends that its turns do not show. */
const CONCESSIONS = ["resigned", "time", "illegal", "crashed", "adjudicated"];

/** @type {(player: Player) => string} */
const recordedName = ({ level, name }) => (level ? `level ${level}` : (name ?? PERSON));

/**
 * The bot takes a seat only opposite a person. A game between others is moved by hand.
 * @type {(names: string[]) => Player[]}
 */
function seat(names) {
  return names.map((name, side) => {
    if (name === PERSON || !name) return { level: 0 };
    if (names[1 - side] !== PERSON) return { level: 0, name: name.slice(0, 80) };
    return { level: Number(name.match(/\blevel[ =]([1-5])\b/)?.[1] ?? STRONGEST) };
  });
}

/** @type {(result?: string | null, reason?: string | null) => engine.Ending | null} */
const concession = (result, reason) =>
  result && RESULTS.includes(result)
    ? { result, reason: reason && CONCESSIONS.includes(reason) ? reason : "recorded" }
    : null;

/**
 * A record, with what only the page knows of the game under `page`.
 * @type {(stored: Stored) => string}
 */
function recordOf({ version, rules, start, players, turns, ending, started, seed, hints, lines, review }) {
  const [white, black] = players.map(recordedName);
  const outcome = { result: ending?.result ?? "*", reason: ending?.reason ?? null };
  const record = { version: 1, rules, position: start ?? undefined, white, black, turns: turns.join(" "), ...outcome };
  return `${JSON.stringify({ ...record, page: { version, started, seed, hints, lines, review } })}\n`;
}

/** @type {(games: Stored[]) => void} */
export function download(games) {
  const text = games.map(recordOf).join("");
  const href = URL.createObjectURL(new Blob([text]));
  // Swedish dates sort as text.
  const day = new Date(games.length > 1 ? Date.now() : games[0].started).toLocaleDateString("sv");
  make("a", { href, download: `nutcrackers-${games.length > 1 ? "all-" : ""}${day}-${checksum(text)}.jsonl` }).click();
}

/** @type {(line: string) => Partial<Stored> | undefined} */
function pageFieldsOf(line) {
  let page;
  try {
    ({ page } = JSON.parse(line));
  } catch {
    return undefined;
  }
  if (!page) return undefined;
  const { version, started, seed, hints, lines, review } = page;
  /** @type {(list: any, isItem: (item: any) => boolean) => boolean} */
  const isListOf = (list, isItem) => Array.isArray(list) && list.every(isItem);
  const isText = (/** @type {unknown} */ item) => typeof item === "string";
  const isSound =
    version === STORED_VERSION &&
    Number.isFinite(started) &&
    SEED.test(seed) &&
    isListOf(lines, (turns) => isListOf(turns, isText)) &&
    isListOf(review, (verdict) => !verdict || (isText(verdict.best) && isListOf(verdict.chances, Number.isFinite)));
  if (!isSound) throw new engine.Problem("bad_record");
  return { started, seed, hints: hints !== false, lines, review };
}

/** @type {(text: string, rules: unknown, level: number) => Promise<Imported>} */
async function readGame(text, rules, level) {
  if (text.length > MOST_GAME_LETTERS) throw new engine.Problem("too_large");
  const { saved, ...state } = await engine.load(rules, text);
  const players = saved?.white || saved?.black ? seat([saved.white, saved.black]) : againstBot(state.mover, level);
  const ending = state.ending ?? concession(saved?.result, saved?.reason);
  return { rules: state.rules, start: state.start, turns: state.turns, players, ending, ...pageFieldsOf(text) };
}

/**
 * Each game of a file that this page has saved. Of any other: its last game, or a position, or a list of turns. Those two
 * are under `rules`.
 * @type {(file: File, rules: unknown, level: number) => Promise<PromiseSettledResult<Imported>[]>}
 */
export async function readFile(file, rules, level) {
  if (file.size > MOST_FILE_BYTES) throw new engine.Problem("too_large");
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  const whole = new TextDecoder(encoding).decode(bytes);
  const lines = [
    ...new Set(
      whole
        .split(/[\r\n]+/)
        .filter((line) => line.trim())
        .reverse(),
    ),
  ].reverse();
  const isSavedHere = lines.some((line) => /^\s*\{.*"page":\{/.test(line));
  // A request is bounded, so the earlier records of a long file stay here.
  const rest = whole.length > MOST_GAME_LETTERS ? whole.slice(whole.lastIndexOf("\n{") + 1) : whole;
  const texts = isSavedHere ? lines.filter((line) => !line.trim().startsWith("#")) : [rest];
  const outcomes = [];
  for (const text of texts) outcomes.push(...(await Promise.allSettled([readGame(text, rules, level)])));
  return outcomes;
}

/**
 * FNV-1a. Without it, a link that has lost its end would pass for a shorter game.
 * @type {(content: URLSearchParams | string) => string}
 */
function checksum(content) {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(content.toString())) hash = Math.imul(hash ^ byte, 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/**
 * A mark of `game`, by those fields that `imported` has.
 * @type {(imported: Imported, game?: Imported) => string}
 */
export function originOf(imported, game = imported) {
  const { rules, start, turns, players, ending } = game;
  const conceded = [...CONCESSIONS, "recorded"].includes(ending?.reason ?? "") && ending;
  const extras = [imported.seed && game.seed, imported.started && game.started, game.hints !== false];
  return checksum(JSON.stringify([rules, start, turns, players, conceded, extras]));
}

/** @type {(rules: unknown, more: Record<string, string | null | undefined>) => string} */
function link(rules, more) {
  const fields = new URLSearchParams({ rules: typeof rules === "string" ? rules : JSON.stringify(rules) });
  for (const [name, value] of Object.entries(more)) if (value) fields.set(name, value);
  return new URL(`#game=${checksum(fields)}&${fields}`, location.href).href;
}

/** @type {(stored: Stored) => string} */
export function linkToGame({ rules, start, players, turns, ending, hints, seed }) {
  const [white, black] = players.map(recordedName);
  const conceded = ending && [...CONCESSIONS, "recorded"].includes(ending.reason) ? ending : {};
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
  if (hash.length > MOST_GAME_LETTERS) throw new engine.Problem("too_large");
  // A chat may add fields of its own, or take the sentence's last marks for part of the link.
  const all = new URLSearchParams(hash.slice(1).split(/[?#]/)[0]);
  const own = [...all].filter(([name]) => LINK_FIELDS.includes(name));
  own.slice(-1).forEach((last) => (last[1] = last[1].replace(/[^a-z\d-]+$/i, "")));
  const fields = new URLSearchParams(own);
  const seed = fields.get("seed") ?? "";
  if (all.get("game") !== checksum(fields) || !SEED.test(seed)) throw new engine.Problem("bad_link");
  const written = fields.get("rules") ?? "";
  let rules;
  try {
    rules = written.startsWith("{") ? JSON.parse(written) : written;
  } catch {
    throw new engine.Problem("bad_link");
  }
  return {
    rules,
    start: fields.get("position"),
    turns: (fields.get("turns") ?? "").split(" ").filter(Boolean),
    players: fields.has("white") ? seat(SIDES.map((side) => fields.get(side) ?? "")) : BY_HAND,
    hints: fields.get("hints") !== "no",
    ending: concession(fields.get("result"), fields.get("reason")),
    seed,
  };
}
