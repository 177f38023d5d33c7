// Where to find the models, the engine and the worker. For a site, `export` fills in the models.
// For an npm package, it replaces this whole file.

/** @type {import("./connection.js").Offer[]} */
export const OFFERS = [];

/** @type {import("./host.js").Source} */
export const ENGINE = new URL("./nutcracker.wasm", import.meta.url);

/** @type {URL | string} The worker's script, or its text. */
export const WORKER = new URL("./worker.js", import.meta.url);
