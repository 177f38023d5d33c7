// Tests the page with seeded random clicks, reloads and failed requests. SEEDS sets the number of
// runs for each way of using the page.

import assert from "node:assert/strict";

import { ENGLISH } from "../../web/assets/english.js";
import { UKRAINIAN } from "../../web/assets/ukrainian.js";
import { coloured, parsePosition, parseTurn, sideOf } from "../../web/assets/notation.js";
import { END_GAME, IN_CHROMIUM, MIDDLE_GAME, generator, scenario } from "./support.js";

const ACTIONS = 120;

/**
 * The page asks for one random word for a game's seed, and two for an id. Only the ids may differ
 * between runs.
 */
function fixChance() {
  const real = crypto.getRandomValues.bind(crypto);
  crypto.getRandomValues = (words) => (words.length === 1 ? words : real(words));
  Math.random = () => 0.75;
}

/** Clicks a random control that a visitor could click, except for those that delete something. */
function clickAny([selector, choice]) {
  const scope = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
  const deletes = (control) =>
    control.matches("#delete-line, #load, [data-view=line] #undo") ||
    (control.id === "question-yes" && document.querySelector("#games[open]"));
  const usable = (selector) =>
    [...scope.querySelectorAll(selector)].filter(
      (control) => control.offsetParent && !deletes(control),
    );
  const controls =
    usable(selector).length > 0 ? usable(selector) : usable("button:not(.cell), input[type=radio]");
  const control = controls[choice % controls.length];
  control.click();
  return control.id || control.dataset.cell || control.className;
}

/**
 * Each sequence of turns in a stored game, with its rules and start. A sequence counts as kept if
 * it is a prefix of one of these.
 */
const lines = (game) =>
  [game.turns, ...game.lines].map(
    (turns) =>
      `${JSON.stringify([game.rules, game.start])} ${turns.map((turn) => `${turn} `).join("")}`,
  );

/** Everything that the page shows and stores about the open game, read at one moment. */
function snapshot() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  return {
    view: document.body.dataset.view,
    stored: JSON.parse(
      localStorage.getItem(`nutcracker.game.${sessionStorage.getItem("nutcracker.current")}`),
    ),
    turns: all("#turns .pair .turn").map((turn) => turn.dataset.turn),
    pieces: all(".cell:has(.piece:not(.fallen))").map(
      (cell) => `${cell.dataset.cell} ${Boolean(cell.querySelector(".white"))}`,
    ),
    language: document.documentElement.lang,
    headline: document.getElementById("headline").textContent,
    isLive: all(".selected, .movable, .open, .victim").length > 0,
    isChoosing: all(".victim").length > 0,
    asksToResign: all("#question[open]").length > 0 && all("#games[open]").length === 0,
  };
}

/** The board after a stored game's turns, as `snapshot` lists it. */
function boardOf({ start, turns }) {
  const { pieces, mover } = parsePosition(start ?? "6 w p 0");
  for (const [index, { from, to, victim }] of turns.map(parseTurn).entries()) {
    delete pieces[from];
    delete pieces[victim];
    pieces[to] = coloured("n", (mover + index) % 2);
  }
  return Object.entries(pieces).map(([cell, letter]) => `${cell} ${sideOf(letter) === 0}`);
}

/** Returns whether there was a game in view to check. */
function assertAgreement(
  { view, stored, turns, pieces, headline, isLive, isChoosing, asksToResign, language },
  story,
) {
  const words = language === "uk" ? UKRAINIAN : ENGLISH;
  if (view !== "game" || !stored || stored.turns.length + turns.length === 0) return false;
  assert.deepEqual(turns, stored.turns, story);
  if (!isChoosing) assert.deepEqual(pieces.sort(), boardOf(stored).sort(), story);
  const reasons = Object.keys(words).filter(
    (key) => key.startsWith("by_") && headline.includes(words[key]),
  );
  assert.deepEqual(reasons, stored.ending ? [`by_${stored.ending.reason}`] : [], story);
  assert.ok(!stored.ending || !isLive, story);
  assert.ok(!asksToResign || stored.ending?.reason !== "resigned", story);
  return true;
}

for (let seed = 1; seed <= Number(process.env.SEEDS ?? 1); seed++) {
  scenario(
    `no run of clicks, reloads and failures loses a game, or sets the board against it, seed ${seed}`,
    async (me, way) => {
      const below = generator(1_000 * seed + way.viewport.width + Number(way.byKeyboard));
      await me.reloadWith(fixChance);
      await me.load({ ...END_GAME, turns: "b1b2 b5b4", white: "human", black: "human" });
      const link = await me.link("game");
      const click = (selector) => me.page.evaluate(clickAny, [selector, below(1_000)]);
      const actions = [
        [40, () => click(".victim, .target, .open, .movable, #start, #restart")],
        [40, () => click("button:not(.cell, .turn)")],
        [6, () => click(".cell, .turn")],
        [3, () => me.load([END_GAME, MIDDLE_GAME, "c3 c3"][below(3)]).then(() => "load")],
        [4, () => click("#resign, #question-yes, #question-other, #undo, #next")],
        [2, () => me.page.evaluate((link) => void (location.href = link), link).then(() => "link")],
        [5, () => me.page.reload().then(() => "reload")],
        [
          6,
          () =>
            me
              .fail(["", "", "", "", "think", "state", "analyze", ".*"][below(8)])
              .then(() => "fail"),
        ],
      ].flatMap(([weight, action]) => Array(weight).fill(action));
      const seen = new Set();
      const done = [];
      let checked = 0;
      for (let count = 0; count < ACTIONS; count++) {
        done.push(await actions[below(actions.length)]());
        // Now and then the next action comes while the engine is still at work.
        if (below(4) > 0 || done.at(-1) === "reload") await me.settle();
        checked += assertAgreement(await me.page.evaluate(snapshot), done.join(" "));
        const shown = (await me.turns()).join(" ");
        const games = await me.stored();
        const kept = games
          .filter((game) => game.start || game.turns.length + game.lines.length > 0)
          .flatMap(lines);
        kept.forEach((line) => seen.add(line));
        assert.deepEqual(
          [...seen].filter((line) => !kept.some((other) => other.startsWith(line))),
          [],
          done.join(" "),
        );
        assert.ok(
          !shown || kept.some((line) => line.includes(`] ${shown} `)),
          `${shown} is not stored, after ${done.join(" ")}`,
        );
      }
      assert.ok(seen.size >= 5 && checked >= 10, done.join(" "));
    },
    IN_CHROMIUM,
  );
}
