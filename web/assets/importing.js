// Adds the games of a file or a link to the stored list, without losing anything from either.

import { checksum, isConcession } from "./exchange.js";
import { newGame } from "./game.js";
import * as store from "./store.js";
import { canMerge, includes, isSame, merged } from "./versions.js";

/** @import { Imported } from "./exchange.js" */
/** @import { Stored } from "./game.js" */

/**
 * An imported game as it is now stored, and how the import changed the list.
 * @typedef {{stored: Stored, change: "added" | "merged" | "none"}} Entry
 */

/**
 * The values that identify `game`. The seed and the start time count only if `imported` has them.
 * Variations and the review do not count.
 * @type {(imported: Imported, game?: Imported) => unknown[]}
 */
function identity(imported, game = imported) {
  const { rules, start, turns, players, ending } = game;
  const extras = [
    imported.seed && game.seed,
    imported.started && game.started,
    game.hints !== false,
  ];
  return [rules, start, turns, players, isConcession(ending) && ending, extras];
}

/** @type {(imported: Imported, stored: Stored) => boolean} */
function isSameGame(imported, stored) {
  // A shortcut that rules out most games of a long list.
  if (imported.started && imported.started !== stored.started) return false;
  return isSame(identity(imported), identity(imported, stored));
}

/**
 * A new stored game. Its `origin` still identifies the import after more turns are played.
 * @type {(imported: Imported) => Stored}
 */
export const newEntry = (imported) =>
  newGame({ ...imported, origin: checksum(JSON.stringify(identity(imported))) });

/**
 * Finds the entry for a game without variations or a review: the same game if the list has it, or
 * else the newest game that began as this one, or else a new entry.
 * @type {(imported: Imported) => {stored: Stored, hasChanged: boolean}}
 */
export function entryFor(imported) {
  const games = store.games();
  const same = games.find((stored) => isSameGame(imported, stored));
  if (same) return { stored: same, hasChanged: false };
  const fresh = newEntry(imported);
  const changed = games.find(({ origin }) => origin === fresh.origin);
  return { stored: changed ?? fresh, hasChanged: Boolean(changed) };
}

/**
 * The ways in which a stored game can match an imported one, from the closest to the loosest.
 * @type {((listed: Stored, arriving: Stored) => boolean)[]}
 */
const MATCH_TESTS = [
  (listed, arriving) => includes(listed, arriving) && includes(arriving, listed),
  includes,
  canMerge,
];

/**
 * Each imported game gets its own entry, so two copies in a file stay two. If the list already has
 * a matching game, the two are merged.
 * @type {(games: Imported[]) => Entry[]}
 */
export function addToList(games) {
  const listed = store.games();
  const arrivals = games.map((imported) => ({
    arriving: newEntry(imported),
    versions: listed.filter((stored) => isSameGame(imported, stored)),
    partner: /** @type {Stored | undefined} */ (undefined),
  }));
  const taken = new Set();
  for (const fits of MATCH_TESTS) {
    for (const arrival of arrivals) {
      arrival.partner ??= arrival.versions.find(
        (stored) => !taken.has(stored) && fits(stored, arrival.arriving),
      );
      taken.add(arrival.partner);
    }
  }
  return arrivals.map(({ arriving, partner }) => {
    if (!partner) return { stored: store.save(arriving), change: "added" };
    if (includes(partner, arriving)) return { stored: partner, change: "none" };
    return { stored: store.save(merged(partner, arriving)), change: "merged" };
  });
}

/** @type {(stored: Stored) => boolean} */
export function hasOtherVersion({ id, started, seed }) {
  return store
    .games()
    .some((other) => other.id !== id && other.started === started && other.seed === seed);
}
