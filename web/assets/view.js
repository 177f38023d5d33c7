// Draws a session: the board, what is asked of the player, and the panel beside them.

import { button, element, enable, label, make, redraw, write } from "./dom.js";
import { look } from "./look.js";
import { drawMoves } from "./moves.js";
import { SIDES } from "./notation.js";
import { isSlow } from "./notice.js";
import { drawReview, mistakeOf } from "./review.js";
import { deleteLine, mayRedo, mayUndo } from "./undoing.js";
import { endingText, playerName, provenText, rulesName, word } from "./words.js";

/** @import { Board } from "./board.js" */
/** @import { Step } from "./game.js" */
/** @import { Picker } from "./look.js" */
/** @import { Session } from "./session.js" */

/** @type {Step | null} */
let lastDrawn = null;

/** @type {(session: Session) => boolean} */
const isStalled = (session) =>
  session.game.isBotsTurn && (session.isPlayedInOtherTab || session.failed.has("reply"));

/** @type {(session: Session, picker: Picker) => string} */
function headline(session, picker) {
  const { game, view, isLive } = session;
  const side = word(SIDES[view.mover]);
  if (session.moment.sent) return word("sending");
  // Until the engine has reported the position, the board shows an earlier one.
  if (!view.positionText) return word(session.failed.has("state") ? "no_position" : "loading");
  if (picker.prompt()) return picker.prompt();
  if (session.ending) return endingText(session.ending, view === game.tip ? game.humanSide : -1);
  if (!isLive) return word(game.isMain(view) ? "looking_back" : "other_line", { side });
  if (isStalled(session)) return word(session.isPlayedInOtherTab ? "elsewhere" : "no_reply");
  if (game.isBotsTurn) return word("thinking");
  const addressee = game.humanSide < 0 ? "side" : "you";
  return word(`${look.action(view)}_${addressee}`, { side });
}

/** @type {(session: Session) => string} */
function detail(session) {
  const { game, view } = session;
  const { hint, isHintWanted, rejection } = session.moment;
  if (rejection) return rejection();
  if (isHintWanted) return word("seeking_hint");
  if (hint) return word("hint_is", { turn: look.turnText(hint, view, "advice") });
  if (!view.parent) return look.introduction(game);
  if (!view.positionText) return "";
  const mistake = mistakeOf(game, view);
  if (!mistake) return look.turnText(view.turn, view.parent, "report");
  return word("better_was", {
    turn: view.turn,
    kind: word(mistake.kind),
    better: look.turnText(mistake.better, view.parent, "advice"),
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
  const made = picker.choices(choice);
  if (picker.isHalfway) return made;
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
  const picture = picker.picture(session.moment.hint ? undefined : mistakeOf(game, view)?.better);
  board.draw(picture);
  if (picture.arrival && lastDrawn === view.parent) board.slide(picture.arrival);
  lastDrawn = view;
}

/** @type {(session: Session) => void} */
function drawPlayers({ game, view, ending }) {
  const below = Math.max(game.humanSide, 0);
  for (const side of [0, 1]) {
    const isToMove = view.mover === side && !ending;
    const name = make(
      "b",
      { class: isToMove ? "to-move" : "" },
      look.pieceOfSide(side),
      make("span", {}, playerName(game.players, side)),
    );
    redraw(element(side === below ? "player-below" : "player-above"), [
      name,
      ...look.holdings(game, view, side),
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
  write(element("house-rules"), look.houseRulesText(game));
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
