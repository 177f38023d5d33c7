// The bot of this folder, for pages of your own and for Node. nutcracker.d.ts describes it.

import { ask } from "./connection.js";

/** @type {typeof import("./nutcracker.js").load} */
export async function load(options = {}) {
  const unknown = Object.keys(options).find((key) => key !== "rules");
  if (unknown !== undefined) {
    const error = new Error(`\`${unknown}\` is no option of load; write load({ rules: "full" })`);
    throw Object.assign(error, { code: "bad_request", values: {} });
  }
  const { rules } = await ask("state", options);
  // A model that cannot be used fails here, and not in the middle of a game.
  await ask("analyze", { rules, sims: 0 });
  /** @type {(method: string) => (request?: import("./nutcracker.js").Game) => Promise<any>} */
  const asking =
    (method) =>
    async (request = {}) =>
      ask(method, { rules, ...request, turns: [request.turns ?? []].flat().join(" ") });
  return { rules, analyze: asking("analyze"), state: asking("state") };
}
