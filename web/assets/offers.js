// Where the module's parts are. `export` fills in a site's models, and writes this file anew for a
// package.

/** @type {import("./connection.js").Offer[]} */
export const OFFERS = [];

/** @type {import("./host.js").Source} */
export const ENGINE = new URL("./nutcracker.wasm", import.meta.url);

/** @type {URL | string} The worker's script, or its text. */
export const WORKER = new URL("./worker.js", import.meta.url);
