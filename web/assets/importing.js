// Where the games of a file or a link go in the list. Nothing that either side has is dropped.

import { checksum, isConcession } from "./exchange.js";
import { newGame } from "./game.js";
import * as store from "./store.js";
import { canMerge, includes, isSame, merged } from "./versions.js";

/** @import { Imported } from "./exchange.js" */
/** @import { Stored } from "./game.js" */

/**
 * @typedef {{stored: Stored, change: "added" | "merged" | "none"}} Entry A game of a file, as the list has it now.
 */

/**
 * What tells `game` from others, by those fields that `imported` has. Lines and a review are no
 * part of it.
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
  // Most of a long list is ruled out at once.
  if (imported.started && imported.started !== stored.started) return false;
  return isSame(identity(imported), identity(imported, stored));
}

/**
 * It remembers where it came from, also once it has gone on.
 * @type {(imported: Imported) => Stored}
 */
export const newEntry = (imported) =>
  newGame({ ...imported, origin: checksum(JSON.stringify(identity(imported))) });

/**
 * For a game that brings no lines and no review: its entry in the list, or else the newest that
 * began as this game.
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
 * How two versions of a game may fit; the closest first.
 * @type {((listed: Stored, arriving: Stored) => boolean)[]}
 */
const MATCH_TESTS = [
  (listed, arriving) => includes(listed, arriving) && includes(arriving, listed),
  includes,
  canMerge,
];

/**
 * Each game gets an entry of its own, so two copies in a file stay two. One that the list has
 * already is merged with it.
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
