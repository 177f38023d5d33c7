// The page's calls to the engine, which alone decides what is legal. They go to the server, or on
// an exported site to a worker.

import { Connection } from "./connection.js";
import { OFFERS } from "./offers.js";

/**
 * Those of Nutcrackers. Another game has settings of its own.
 * @typedef {object} Settings
 * @property {number} columns
 * @property {number} rows
 * @property {number} pieces
 * @property {number} captures_to_win
 * @property {boolean} generals
 * @property {boolean} fortress
 * @property {number} fortress_after
 * @property {string} long_lines
 * @property {boolean} protect_lines
 * @property {boolean} must_capture
 * @property {number} quiet_limit
 * @property {number} repetitions
 * @property {string} [placement_lines] This and the next are left out where they are "allowed"
 * @property {string} [step_back]
 */

/**
 * The board of any game but Nutcrackers, with the paragraphs that explain its rules.
 * @typedef {import("./board.js").Geometry & {about: string[]}} Layout
 */

/**
 * A position of such a game, cell by cell.
 * @typedef {object} CellPicture
 * @property {string[]} letters Upper case for White, and "." for an empty cell
 * @property {number[] | null} counts
 * @property {number[] | null} scores White's and Black's
 * @property {[string, number][]} facts
 */

/** @typedef {{result: string, reason: string, margin?: number}} Ending */
/** @typedef {{name: string, rules: unknown, settings: Settings, board?: Layout}} Preset */
/**
 * @typedef {{rules: unknown, position?: string | null, turns?: string, stored?: boolean}} Query
 */

/**
 * @typedef {object} State
 * @property {unknown} rules
 * @property {Settings} settings
 * @property {string | null} start
 * @property {number} mover 0 for White, 1 for Black
 * @property {string[]} turns
 * @property {number[]} movers Who made each turn
 * @property {string[]} positions One more than there are turns
 * @property {string[]} legal
 * @property {Ending | null} ending
 * @property {Layout} [board] This and the next three are for any game but Nutcrackers
 * @property {CellPicture[]} [pictures] One for each position
 * @property {string[][]} [turnCells] The cells that are clicked for each turn
 * @property {string[][]} [legalCells] The same for each legal turn
 * @property {Saved} [saved]
 */

/**
 * What a loaded record says besides its turns.
 * @typedef {object} Saved
 * @property {string} white
 * @property {string} black
 * @property {string} result
 * @property {string | null} reason
 * @property {number} [openingTurns]
 */

/**
 * @typedef {object} Analysis
 * @property {string} best
 * @property {number | null} value
 * @property {number | null} win
 * @property {number} draw
 * @property {number} loss
 * @property {number | null} proven
 * @property {number | null} proven_turns
 */

const TIMEOUT_MS = 90_000;
/** @type {Record<number, string>} */
const CODES_BY_STATUS = { 403: "forbidden", 413: "too_large", 429: "busy" };
/** The errors that are worth a retry. With any other code, the answer would be the same again. */
const TRANSIENT_CODES = ["unreachable", "busy", "forbidden", "failure", "download"];

/** An error with a code, which the page can translate. */
export class Problem extends Error {
  /**
   * @param {string} code
   * @param {Record<string, string | number>} values
   * @param {string} engineText The engine's own words for it, in English
   */
  constructor(code, values = {}, engineText = "") {
    super(code);
    this.code = code;
    this.values = values;
    this.engineText = engineText;
    this.isTransient = TRANSIENT_CODES.includes(code);
  }
}

/** @type {(method: string, request?: object) => Promise<any>} */
async function askServer(method, request) {
  const post = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(request),
  };
  const options = { ...(request && post), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await fetch(`api/${method}`, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  const code = CODES_BY_STATUS[response?.status ?? 0] ?? answer?.code ?? "unreachable";
  throw new Problem(code, answer?.values, answer?.code && answer.error);
}

const connection = new Connection(OFFERS);

/** @type {(method: string, request?: any) => Promise<any>} */
async function askWorker(method, request) {
  return connection
    .ask(method, request)
    .catch((error) =>
      Promise.reject(new Problem(error.code ?? "failure", error.values, error.message)),
    );
}

export const isSite = document.documentElement.dataset.engine === "worker";
const ask = isSite ? askWorker : askServer;

/** @type {Promise<unknown>} */
let lastSearch = Promise.resolve();

/**
 * Sends searches one at a time, because the server queues only a few.
 * @type {(method: string, request: object) => Promise<any>}
 */
function search(method, request) {
  const answer = lastSearch.then(() => ask(method, request));
  lastSearch = answer.catch(() => {});
  return answer;
}

/** @type {() => Promise<{presets: Preset[], seed: string | null}>} */
export const setup = () => ask("setup");

/** @type {(query: Query) => Promise<State>} */
export const state = (query) => ask("state", query);

/** @type {(rules: unknown, text: string) => Promise<State>} */
export const load = (rules, text) => ask("load", { rules, text });

/** @type {(query: Query, level: number, seed: string) => Promise<{turn: string}>} */
export const think = (query, level, seed) => search("think", { ...query, level, seed });

/** @type {(query: Query, limit: {sims?: number, movetime?: number}) => Promise<Analysis>} */
export const analyze = (query, limit) => search("analyze", { ...query, ...limit });
