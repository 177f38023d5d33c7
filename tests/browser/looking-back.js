// Tests stepping through a game, variations, and the review.

import assert from "node:assert/strict";

import { END_GAME, IN_CHROMIUM, isSite, scenario } from "./support.js";

const OPENING = { rules: "base", turns: "c3 d3 c2 c4", white: "human", black: "level 1" };

scenario("the list, the buttons and the arrows step through a game", async (me) => {
  await me.load(OPENING);
  await me.press(".turn[data-turn=d3]");
  assert.deepEqual(await me.pieces(), ["c3", "d3"]);
  await me.reads("#headline", "looking_back");
  for (const [step, count] of [
    ["#previous", 1],
    ["#next", 2],
    ["#first", 0],
    ["#last", 4],
  ]) {
    await me.press(step);
    assert.equal((await me.pieces()).length, count);
  }
  for (const [key, count] of [
    ["ArrowLeft", 3],
    ["Home", 0],
    ["ArrowRight", 1],
    ["End", 4],
  ]) {
    await me.keys(key);
    assert.equal((await me.pieces()).length, count);
  }
  await me.pick("a1");
  await me.keys(me.byKeyboard ? "PageUp" : "ArrowLeft");
  assert.equal((await me.pieces()).length, 5);
});

scenario("another line, and turns that are undone, do not cost the game", async (me) => {
  await me.load(OPENING);
  await me.press(".turn[data-turn=c3]");
  await me.pick("a1", "a2");
  await me.reads("#headline", "other_line");
  await me.press("#back", "#undo");
  await me.reload();
  assert.deepEqual(await me.turns(), ["c3", "d3"]);
  assert.deepEqual(await me.turns(".line"), ["a1", "a2", "c2", "c4"]);
  await me.press(".line .turn[data-turn=a2]");
  await me.newGame({ level: 1 }, "#play-on");
  assert.deepEqual(await me.turns(), ["c3", "a1", "a2"]);
  await me.press(
    "#show-games",
    ".open-game:not([aria-current])",
    ".line .turn[data-turn=a2]",
    "#delete-line",
  );
  assert.deepEqual(await me.turns(".line"), ["c2", "c4"]);
});

scenario("a review charts the chances, marks a blunder, and shows the better turn", async (me) => {
  await me.load({ ...END_GAME, turns: "a1a2 c4c5xa2", white: "human", black: "level 2" });
  await me.press("#review-game");
  await me.reload();
  assert.equal(await me.text(".turn.blunder"), "a1a2??");
  assert.equal(await me.page.locator("#chart circle").count(), 1);
  await me.press("#white-blunder");
  assert.match(await me.drawn("better"), /^c2c1x/);
  await me.reads("#detail", "better_was", { turn: "a1a2", kind: me.words.blunder });
  await me.press("#play-better");
  await me.reads("#headline", "white_wins");
  assert.deepEqual(await me.turns(), ["a1a2", "c4c5xa2"]);
});

scenario("a review does not blame a player for the opening of a match", async (me) => {
  const match = { opening_turns: 1 };
  await me.load({ ...END_GAME, turns: "a1a2 c4c5xa2", white: "human", black: "level 2", match });
  await me.press("#review-game");
  await me.reload();
  assert.ok((await me.has("#chart")) && !(await me.has(".turn.blunder")));
});

scenario(
  "a player without values gives no review, which would show no mistake",
  async (me) => {
    await me.load(OPENING);
    const answer = {
      best: "a1",
      value: null,
      win: null,
      draw: null,
      loss: null,
      proven: null,
      proven_turns: null,
    };
    await me.context.route("**/api/analyze", (route) => route.fulfill({ json: answer }));
    await me.press("#review");
    await me.reads("#notice-text", "no_values");
    assert.ok(!(await me.has("#faults")));
  },
  { skip: isSite },
);

scenario(
  "a review shows its progress, and can be stopped",
  async (me) => {
    await me.load({
      ...OPENING,
      turns: "c3 d3 c2 c4 b3 d2 a1 f5 e1 a5 e4 b4 b1 f1 f3 a3 d5 c5 e2 d4 a4 b2 c1 e5",
    });
    // This runs inside the page, as the review may finish before the test's next command arrives.
    const progress = me.page.evaluate(async () => {
      while (!(document.getElementById("review-bar").value > 0))
        await new Promise((resolve) => setTimeout(resolve));
      const shown = document.getElementById("review-progress").innerText;
      document.getElementById("review").click();
      return shown;
    });
    await me.touch("#review");
    assert.match(await progress, /\d \/ 25/);
    await me.settle();
    assert.ok(!(await me.has("#review-bar")) && (await me.has("#chart")));
    assert.ok((await me.stored())[0].review.includes(null));
  },
  IN_CHROMIUM,
);
