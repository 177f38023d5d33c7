// Says which game the page is for, before the engine has answered. `serve` and `export` fill it in.

/** @type {string} The game's name. It is empty for Nutcrackers, which has a look of its own. */
export const OTHER_GAME = "";
