// The texts that a game supplies itself, which are the same in both languages.

import { OTHER_GAME } from "./identity.js";

/** @import { Problem } from "./engine.js" */

/** The reasons for an ending, and the engine's errors, whose words fit every game. */
const GENERAL_REASONS = [
  "repetition",
  "resigned",
  "time",
  "illegal",
  "crashed",
  "adjudicated",
  "recorded",
];
const GENERAL_ERRORS = [
  "cyrillic",
  "game_over",
  "other_rules",
  "no_model",
  "nothing_to_load",
  "wrong_result",
  "bad_rules",
  "bad_record",
  "bad_model",
  "failure",
  "download",
  "unsupported",
];

/**
 * Each text is empty where the page has words of its own.
 * @typedef {object} OwnTexts
 * @property {string} title
 * @property {(rules: unknown) => string} presetName
 * @property {(reason: string) => string} reason Why a game has ended
 * @property {(problem: Problem) => string} cause What is wrong with a turn or a position
 */

/** @type {(name: string) => string} */
const capitalized = (name) => name.charAt(0).toUpperCase() + name.slice(1);

/** @type {OwnTexts} */
const OF_OTHER_GAME = {
  title: OTHER_GAME.split(/[-_]/).map(capitalized).join(" "),
  presetName: (rules) => (typeof rules === "string" ? rules : ""),
  reason: (reason) => (GENERAL_REASONS.includes(reason) ? "" : reason),
  cause: ({ code, engineText }) => (GENERAL_ERRORS.includes(code) ? "" : (engineText ?? "")),
};

/** @type {OwnTexts} */
const OF_NUTCRACKERS = { title: "", presetName: () => "", reason: () => "", cause: () => "" };

export const ownTexts = OTHER_GAME ? OF_OTHER_GAME : OF_NUTCRACKERS;
