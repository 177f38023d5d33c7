// Undo and redo, for turns, variations and resignations.

import { newGame } from "./game.js";
import { inform, offer } from "./notice.js";
import * as store from "./store.js";
import { includes, isSame } from "./versions.js";
import { word } from "./words.js";

/** @import { Game, Step } from "./game.js" */
/** @import { Session } from "./session.js" */

/**
 * Undoing a finished game makes a copy. This maps the copy's id to that of the finished game.
 * @type {Map<string, string>}
 */
const originals = new Map();

/**
 * The position before the last turn that a human made in the main line.
 * @type {(game: Game) => Step | undefined}
 */
const beforeLastOwnTurn = (game) => game.main.slice(0, -1).findLast((step) => !game.isBotAt(step));

/** @type {(session: Session) => boolean} */
export const mayUndo = ({ game, view }) =>
  !game.isMain(view) || game.isConceded || Boolean(beforeLastOwnTurn(game));

/**
 * In a variation, removes its last turn. In the main line, takes back a resignation, or else the
 * last turn that a human made.
 * @param {Session} session
 */
export function undo(session) {
  if (!mayUndo(session)) return;
  session.retry();
  if (session.game.isMain(session.view)) undoInGame(session);
  else undoInLine(session);
}

/** @param {Session} session */
function undoInLine(session) {
  const last = session.view.lineEnd;
  const removed = [...session.moment.removed, last];
  last.remove();
  session.save();
  session.go(last.parent, removed);
}

/** @param {Session} session */
function undoInGame(session) {
  const { game } = session;
  const target = game.isConceded ? game.tip : beforeLastOwnTurn(game);
  if (!target) return;
  if (game.ending?.reason === "resigned") {
    game.stored.ending = null;
    inform(() => word("resignation_undone"));
  } else if (game.ending) {
    const { id, rules, start, players, hints, seed, openingTurns } = game.stored;
    game.stored = newGame({ rules, start, players, hints, seed, openingTurns });
    originals.set(game.stored.id, id);
    inform(() => word("finished_game_kept"));
  }
  // The undone turns become the first variation, which is the one that a redo follows.
  for (const step of game.main.slice(target.ply + 1)) step.putFirst();
  game.main = target.path();
  session.save();
  session.go(target);
}

/**
 * The step of a variation that was just undone at the position in view, if there is one.
 * @type {(session: Session) => Step | undefined}
 */
function removedHere({ moment, view }) {
  const step = moment.removed.at(-1);
  return step?.parent === view ? step : undefined;
}

/**
 * Whether stepping forward would redo a turn, instead of only showing the next one.
 * @type {(session: Session) => boolean}
 */
export const mayRedo = (session) =>
  Boolean(removedHere(session) ?? (session.isLive && session.view.children[0]));

/** @param {Session} session */
export function forward(session) {
  const removed = removedHere(session);
  if (removed) restore(session, removed, removed, session.moment.removed.slice(0, -1));
  else if (mayRedo(session)) redoInGame(session);
  else session.go(session.game.next(session.view));
}

/**
 * Puts `step` back, with all that follows it, and shows `view`.
 * @type {(session: Session, step: Step, view: Step, removed?: Step[]) => void}
 */
function restore(session, step, view, removed) {
  // The parent may be gone by now, or the same turn may have been played again.
  if (!step.parent || !session.game.contains(step.parent)) return;
  if (step.parent.children.some(({ turn }) => turn === step.turn)) return;
  step.parent.children.push(step);
  session.save();
  session.go(view, removed);
}

/**
 * An undo also takes back the bot's reply, so a redo continues until a human is to move.
 * @param {Session} session
 */
function redoInGame(session) {
  const { game, moment } = session;
  let target = game.tip.children[0];
  while (game.isBotAt(target) && target.children.length > 0) target = target.children[0];
  const redo = () => {
    if (moment !== session.moment || !game.contains(target)) return;
    game.main = target.path();
    session.save();
    dropCopyIfRedone(game);
    session.go(target);
  };
  session.retry();
  // Only the engine can tell whether the game ends there.
  if (target.legal) redo();
  else session.change(() => session.describe(target).then(redo));
}

/**
 * If a copy has been redone to the end and adds nothing, goes back to the finished game.
 * @param {Game} game
 */
function dropCopyIfRedone(game) {
  const copy = game.stored;
  const original = store.game(originals.get(copy.id) ?? "");
  if (!original || !isSame([original.turns, original.ending], [copy.turns, copy.ending])) return;
  if (!includes(original, copy)) return;
  game.adopt(original);
  store.makeCurrent(original.id);
  store.deleteGame(copy.id);
}

/**
 * Removes the variation in view, from its last branching point on.
 * @param {Session} session
 */
export function deleteLine(session) {
  const { game, view } = session;
  if (game.isMain(view)) return;
  const fork = view
    .path()
    .findLast((step) => step !== view && (game.isMain(step) || step.children.length > 1));
  if (!fork) return;
  const first = view.path()[fork.ply + 1];
  first.remove();
  offer(
    () => word("line_deleted"),
    "take_back",
    () => game === session.game && restore(session, first, view),
  );
  session.save();
  session.go(fork);
}
