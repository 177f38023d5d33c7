// Games as files and as links.

import { make } from "./dom.js";
import * as engine from "./engine.js";
import { BY_HAND, STRONGEST, againstBot, newGame } from "./game.js";
import { RESULTS, SIDES } from "./notation.js";

/** @import { Player, Stored } from "./game.js" */

const MOST_FILE_BYTES = 100_000_000;
const MOST_GAME_LETTERS = 200_000;
const PERSON = "human";
/** The ways in which a game ends that its turns do not show. */
const CONCESSIONS = ["resigned", "time", "illegal", "crashed"];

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

/** @type {(stored: Stored) => void} */
export function download({ rules, start, players, turns, ending }) {
  const [white, black] = players.map(recordedName);
  const outcome = { result: ending?.result ?? "*", reason: ending?.reason ?? null };
  const record = { version: 1, rules, position: start ?? undefined, white, black, turns: turns.join(" "), ...outcome };
  const href = URL.createObjectURL(new Blob([`${JSON.stringify(record)}\n`]));
  make("a", { href, download: "nutcrackers.jsonl" }).click();
}

/**
 * The last game of a file, or a position, or a list of turns. Those two are under `rules`.
 * @type {(file: File, rules: unknown, level: number) => Promise<Stored>}
 */
export async function readFile(file, rules, level) {
  if (file.size > MOST_FILE_BYTES) throw new engine.Problem("too_large");
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  const whole = new TextDecoder(encoding).decode(bytes);
  // A request is bounded, so the earlier records of a long file stay here.
  const text = whole.length > MOST_GAME_LETTERS ? whole.slice(whole.lastIndexOf("\n{") + 1) : whole;
  if (text.length > MOST_GAME_LETTERS) throw new engine.Problem("too_large");
  const { saved, ...state } = await engine.load(rules, text);
  const players = saved?.white || saved?.black ? seat([saved.white, saved.black]) : againstBot(state.mover, level);
  const ending = state.ending ?? concession(saved?.result, saved?.reason);
  return newGame({ rules: state.rules, start: state.start, turns: state.turns, players, ending });
}

/**
 * FNV-1a. Without it, a link that has lost its end would pass for a shorter game.
 * @type {(fields: URLSearchParams) => string}
 */
function checksum(fields) {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(fields.toString())) hash = Math.imul(hash ^ byte, 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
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

/** @type {(hash: string) => Stored} */
export function readLink(hash) {
  if (hash.length > MOST_GAME_LETTERS) throw new engine.Problem("too_large");
  const fields = new URLSearchParams(hash.slice(1));
  const claimed = fields.get("game");
  fields.delete("game");
  const seed = fields.get("seed") ?? "";
  if (claimed !== checksum(fields) || !/^\d{0,20}$/.test(seed)) throw new engine.Problem("bad_link");
  const written = fields.get("rules") ?? "";
  let rules;
  try {
    rules = written.startsWith("{") ? JSON.parse(written) : written;
  } catch {
    throw new engine.Problem("bad_link");
  }
  return newGame({
    rules,
    start: fields.get("position"),
    turns: (fields.get("turns") ?? "").split(" ").filter(Boolean),
    players: fields.has("white") ? seat(SIDES.map((side) => fields.get(side) ?? "")) : BY_HAND,
    hints: fields.get("hints") !== "no",
    ending: concession(fields.get("result"), fields.get("reason")),
    seed,
  });
}
