// The public JavaScript API, for your own pages and for Node. nutcracker.d.ts documents it.

import { Connection } from "./connection.js";
import { failure } from "./host.js";
import { OFFERS } from "./offers.js";

/**
 * Bytes are copied, because the caller may reuse its buffer.
 * @type {(model: unknown) => import("./host.js").Source}
 */
function sourceOf(model) {
  if (typeof model === "string" || model instanceof URL) return model;
  if (ArrayBuffer.isView(model)) {
    return new Uint8Array(model.buffer, model.byteOffset, model.byteLength).slice();
  }
  if (model instanceof ArrayBuffer) return new Uint8Array(model).slice();
  throw failure("`model` must be a URL or bytes", "bad_request");
}

/** @type {typeof import("./nutcracker.js").load} */
export async function load({ model, rules: wanted, ...others } = {}) {
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw failure(
      `\`${unknown}\` is no option of load, which takes model and rules`,
      "bad_request",
    );
  }
  const connection = new Connection(model === undefined ? OFFERS : [{ model: sourceOf(model) }]);
  try {
    const { rules } = await connection.ask("state", { rules: wanted });
    // Make an unusable model fail now, and not in the middle of a game.
    await connection.ask("analyze", { rules, sims: 0 });
    /** @type {(method: string) => (request?: import("./nutcracker.js").Search) => Promise<any>} */
    const asking =
      (method) =>
      async ({ signal, ...request } = {}) => {
        if (signal && !signal.addEventListener) {
          throw failure("`signal` must be an AbortSignal", "bad_request");
        }
        const turns = [request.turns ?? []].flat().join(" ");
        return connection.ask(method, { rules, ...request, turns }, signal);
      };
    return {
      rules,
      analyze: asking("analyze"),
      state: asking("state"),
      dispose: () => connection.dispose(),
    };
  } catch (error) {
    await connection.dispose();
    throw error;
  }
}
