// Draws a session: the board, what is asked of the player, and the panel beside them.

import { drawPiece } from "./board.js";
import { button, element, enable, label, make, redraw, write } from "./dom.js";
import { drawMoves } from "./moves.js";
import { SIDES, coloured, countPieces, isCell, parseTurn } from "./notation.js";
import { isSlow } from "./notice.js";
import { drawReview, mistakeOf } from "./review.js";
import { deleteLine, mayRedo, mayUndo } from "./undoing.js";
import {
  endingText,
  houseRulesText,
  playerName,
  provenText,
  rulesName,
  turnText,
  word,
} from "./words.js";

/** @import { Board } from "./board.js" */
/** @import { Step } from "./game.js" */
/** @import { Picker } from "./picker.js" */
/** @import { Session } from "./session.js" */

/** @type {Step | null} */
let lastDrawn = null;

/** @type {(session: Session) => boolean} */
const isStalled = (session) =>
  session.game.isBotsTurn && (session.isPlayedInOtherTab || session.failed.has("reply"));

/** @type {(session: Session, picker: Picker) => string} */
function headline(session, picker) {
  const { game, view, isLive } = session;
  const side = word(SIDES[game.moverAt(view)]);
  if (session.moment.sent) return word("sending");
  // Until the engine has reported the position, the board shows an earlier one.
  if (!view.positionText) return word(session.failed.has("state") ? "no_position" : "loading");
  if (picker.to) return word("capture");
  if (picker.from) {
    if (picker.matching.length === 0) return word("stuck");
    return word(isCell(picker.from) ? "aim" : `aim_${picker.from[0]}`);
  }
  if (session.ending) return endingText(session.ending, view === game.tip ? game.humanSide : -1);
  if (!isLive) return word(game.isMain(view) ? "looking_back" : "other_line", { side });
  if (isStalled(session)) return word(session.isPlayedInOtherTab ? "elsewhere" : "no_reply");
  if (game.isBotsTurn) return word("thinking");
  const action = view.position.isPlacing ? "place" : "move";
  const addressee = game.humanSide < 0 ? "side" : "you";
  return word(`${action}_${addressee}`, { side });
}

/** @type {(session: Session) => string} */
function detail(session) {
  const { game, view } = session;
  const { hint, isHintWanted, rejection } = session.moment;
  if (rejection) return rejection();
  if (isHintWanted) return word("seeking_hint");
  if (hint) return word("hint_is", { turn: turnText(hint, view.position, "advice") });
  if (!view.parent) return game.stored.start ? "" : word("in_short");
  if (!view.positionText) return "";
  const before = view.parent.position;
  const mistake = mistakeOf(game, view);
  if (!mistake) return turnText(view.turn, before, "report");
  return word("better_was", {
    turn: view.turn,
    kind: word(mistake.kind),
    better: turnText(mistake.better, before, "advice"),
  });
}

/** @type {(session: Session, picker: Picker) => HTMLElement[]} */
function choices(session, picker) {
  const { game, view } = session;
  /** @type {(id: string, action: () => void, ...content: (Node | string)[]) => HTMLElement} */
  const choice = (id, action, ...content) => {
    const act = () => {
      action();
      session.update();
    };
    return button({ id }, act, ...content);
  };
  if (session.moment.sent) return [];
  if (picker.to) {
    const decline = choice("decline", () => session.play(picker.from + picker.to), word("decline"));
    const mayDecline = picker.matching.some(({ victim }) => !victim);
    return [
      ...(mayDecline ? [decline] : []),
      choice("pick-again", () => picker.reset(), word("cancel")),
    ];
  }
  const made = ["G@", "F@"]
    .filter((from) => picker.legal.some((turn) => turn.from === from))
    .map((from) => {
      const letter = from[0].toLowerCase();
      const toggle = choice(
        `hand-${letter}`,
        () => picker.toggle(from),
        drawPiece(coloured(letter, game.moverAt(view))),
        word(letter),
      );
      toggle.setAttribute("aria-pressed", String(picker.from === from));
      return toggle;
    });
  const playBetter = () => {
    const better = mistakeOf(session.game, session.view)?.better;
    session.go(session.view.parent);
    if (better) session.play(better);
  };
  if (mistakeOf(game, view)) made.push(choice("play-better", playBetter, word("play_better")));
  if (view === game.tip && game.ending && !session.isReviewing && session.unreviewed.length > 0) {
    made.push(choice("review-game", () => session.review(true), word("review_game")));
  }
  if (view === game.tip && session.isReviewing) {
    made.push(choice("stop-review", () => session.review(false), word("stop_review")));
  }
  if (isStalled(session)) {
    made.push(
      choice(
        "retry",
        () => session.retry(),
        word(session.isPlayedInOtherTab ? "go_on_here" : "retry"),
      ),
    );
  }
  if (view !== game.tip) {
    made.push(choice("back", () => session.go(session.game.tip), word("back_to_game")));
  }
  if (!game.isMain(view)) {
    made.push(choice("delete-line", () => deleteLine(session), word("delete_line")));
  }
  return made;
}

/** @type {(session: Session, picker: Picker, board: Board) => void} */
function drawBoard(session, picker, board) {
  const { game, view } = session;
  const last = view.parent && view.positionText && !picker.to ? parseTurn(view.turn) : undefined;
  const { hint, sent } = session.moment;
  const better = hint || picker.from ? undefined : mistakeOf(game, view)?.better;
  board.draw({
    size: game.settings,
    pieces: picker.pieces,
    captured:
      last?.victim && view.parent
        ? { [last.victim]: view.parent.position.pieces[last.victim] }
        : {},
    marks: {
      last: last ? [last.from, last.to] : [],
      selected: [picker.to || picker.from, parseTurn(sent).to],
      movable: picker.from ? [] : picker.legal.map(({ from }) => from),
      target: picker.to || !picker.from ? [] : picker.matching.map(({ to }) => to),
      open: picker.from ? [] : picker.matching.map(({ to }) => to),
      victim: picker.to ? picker.matching.map(({ victim }) => victim) : [],
    },
    turns: {
      played: picker.from ? undefined : last,
      hinted: picker.hinted,
      better: better ? parseTurn(better) : undefined,
    },
  });
  if (last && lastDrawn === view.parent) board.slide(last);
  lastDrawn = view;
}

/** @type {(session: Session) => void} */
function drawPlayers({ game, view, ending }) {
  const { pieces, isPlacing } = view.position;
  const below = Math.max(game.humanSide, 0);
  for (const side of [0, 1]) {
    // The pile shows the side's pieces in hand, and later the enemy pieces that it has captured.
    const pileSide = isPlacing ? side : 1 - side;
    const missing = game.settings.pieces - countPieces(pieces, pileSide);
    const pile = Array.from({ length: missing }, () => drawPiece(coloured("n", pileSide)));
    const count = word(isPlacing ? "in_hand" : "captured", {
      count: missing,
      goal: game.settings.captures_to_win,
    });
    const isToMove = game.moverAt(view) === side && !ending;
    const name = make(
      "b",
      { class: isToMove ? "to-move" : "" },
      drawPiece(coloured("n", side)),
      make("span", {}, playerName(game.players, side)),
    );
    redraw(element(side === below ? "player-below" : "player-above"), [
      name,
      make("span", { class: "pile" }, ...pile),
      make("span", {}, count),
    ]);
  }
}

/** @type {(session: Session) => void} */
function drawChances({ game, view, running }) {
  const chances = view.evaluation?.isScoreOnly ? undefined : view.chances;
  element("chances").hidden = !game.allowsHints;
  write(
    element("proven"),
    view.evaluation?.proven && !view.ending ? provenText(view.evaluation.proven) : "",
  );
  // While a search is running, the bar keeps its old figures, unless they are from another game.
  const isOutdated =
    !chances && running.size > 0 && element("chances").dataset.game === game.stored.id;
  element("chances").setAttribute("aria-busy", String(isOutdated));
  if (isOutdated) return;
  element("chances").dataset.game = game.stored.id;
  element("chances-bar")
    .querySelectorAll("span")
    .forEach((part, index) => (part.style.flexGrow = String(chances?.[index] ?? 0)));
  const captions = ["white", "draw", "black"].map((result, index) => {
    const percentage = chances ? `${Math.round(100 * chances[index])}%` : "–";
    return `${word(result)} ${percentage}`;
  });
  redraw(
    element("chances-text"),
    captions.map((caption) => make("span", {}, `${caption} `)),
  );
}

/** @type {(session: Session, picker: Picker, board: Board) => void} */
export function drawSession(session, picker, board) {
  const { game, view } = session;
  if (view === game.tip) document.body.dataset.view = "game";
  else document.body.dataset.view = game.isMain(view) ? "past" : "line";
  // The engine confirms most turns at once, and the text should not flicker meanwhile.
  const isAboutToChange = session.moment.sent && !isSlow();
  if (!isAboutToChange) write(element("headline"), headline(session, picker));
  write(element("detail"), detail(session));
  element("detail").classList.toggle("objection", Boolean(session.moment.rejection));
  const seed = game.humanSide < 0 ? [] : [word("seed_is", { seed: game.stored.seed })];
  write(element("game-title"), [rulesName(game.stored.rules), ...seed].join(" · "));
  write(element("house-rules"), houseRulesText(game.stored.rules, game.settings));
  if (!isAboutToChange) redraw(element("choices"), choices(session, picker));
  drawBoard(session, picker, board);
  drawPlayers(session);
  drawChances(session);
  drawMoves(session);
  drawReview(session);
  for (const id of ["first", "previous"]) enable(id, Boolean(view.parent));
  enable("next", mayRedo(session) || Boolean(game.next(view)));
  label(element("next"), word(mayRedo(session) ? "redo" : "next"));
  enable("last", view !== game.tip);
  enable("undo", mayUndo(session));
  enable("hint", game.allowsHints && session.mayPlay);
  enable("resign", !game.ending && game.main.length > 1);
  const hasReviewWork = session.isReviewing || session.unreviewed.length > 0;
  enable("review", game.allowsHints && game.main.length > 1 && hasReviewWork);
  enable("play-on", !view.ending);
}
