// The models of this folder. `export` fills them in, each with its URL spelled out, so that a bundler finds it.

/** @type {import("./connection.js").Offer[]} */
export const OFFERS = [];
