// The server's answers. It alone decides what is legal.

/**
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
 */

/**
 * @typedef {object} State
 * @property {unknown} rules
 * @property {Settings} settings
 * @property {string | null} start
 * @property {number} firstMover 0 for White, 1 for Black
 * @property {string[]} turns
 * @property {string} position
 * @property {string[]} cells One letter each, row by row from a1
 * @property {number} mover
 * @property {{inHand: number, lost: number}[]} reserves
 * @property {string[]} legal
 * @property {{result: string, reason: string} | null} ending
 * @property {object} record
 */

/** @typedef {{rules: unknown, position?: string | null, turns?: string}} Game */

/**
 * @param {string} route
 * @param {object} [request]
 */
async function ask(route, request) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(request) };
  const response = await fetch(`api/${route}`, request ? post : {});
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @type {() => Promise<{presets: {name: string, rules: unknown}[]}>} */
export const setup = () => ask("setup");

/** @type {(game: Game) => Promise<State>} */
export const state = (game) => ask("state", game);

/** @type {(rules: unknown, text: string) => Promise<State>} */
export const load = (rules, text) => ask("load", { rules, text });

/** @type {(game: Game, level: number) => Promise<{turn: string, chances: number[]}>} */
export const think = (game, level) => ask("think", { ...game, level });
