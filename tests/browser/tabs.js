// Tests that background work, in this tab or another, neither disturbs nor overrules the user.

import assert from "node:assert/strict";

import { FRIENDS, IN_CHROMIUM, isSite, scenario } from "./support.js";

const LONGER = { ...FRIENDS, turns: "c3 d3 c2 c4 b3 d2" };

scenario(
  "a game that is deleted during its review, or while the bot thinks, stays deleted",
  async (me) => {
    const cases = [
      [LONGER, "#review", "analyze", "#review-result:has(#review-bar:not([value='0']))"],
      [{ ...LONGER, black: "level 1" }, "[data-cell=a1]", "think", ".turn[data-turn=a1] + .turn"],
    ];
    // A worker answers in order, so on a site the bot's turn is checked only after the empty board.
    for (const [game, starter, search, answered] of isSite ? cases.slice(0, 1) : cases) {
      await me.load(game);
      // The search answers after the deletion, but before the empty board replaces the game.
      const emptyBoard = "^state $";
      await me.hold(`${search}|${emptyBoard}`);
      await me.touch(starter);
      await me.page.waitForSelector("#stop-review, .turn[data-turn=a1]");
      for (const control of ["#show-games", ".delete-game", "#question-yes"])
        await me.touch(control);
      await me.hold(emptyBoard);
      await me.page.waitForSelector(answered);
      await me.release();
      await me.keys("Escape");
      assert.deepEqual([await me.stored(), await me.turns()], [[], []]);
    }
  },
);

scenario(
  "a review or a turn in another tab leaves this one's view and dialog alone, and they stay true",
  async (me) => {
    await me.load(LONGER);
    const other = await me.inAnotherTab();
    await me.press(".turn[data-turn=d3]", "#show-share");
    await other.press("#review");
    await other.pick("a1");
    await me.page.waitForSelector(".turn[data-turn=a1]");
    assert.deepEqual([await me.pieces(), await me.has("#share[open]")], [["c3", "d3"], true]);
    assert.match(await me.page.inputValue("#game-link"), /d2\+a1$/);
    const [download] = await Promise.all([me.page.waitForEvent("download"), me.press("#save")]);
    const { page } = JSON.parse(Buffer.concat(await (await download.createReadStream()).toArray()));
    assert.equal(page.review.filter(Boolean).length, 7);
  },
  IN_CHROMIUM,
);

scenario(
  "a review in a tab that has not heard of a turn or a deletion makes no copy, and undoes neither",
  async (me) => {
    await me.load(LONGER);
    const other = await me.inAnotherTab();
    await me.reloadWith(() =>
      addEventListener("storage", (event) => event.stopImmediatePropagation()),
    );
    const [before] = await me.stored();
    await other.pick("a1");
    await me.press("#review");
    const summary = async () =>
      (await me.stored()).map(({ turns, review }) => [turns.length, review.length]);
    assert.deepEqual(await summary(), [[7, 8]]);
    // Simulates a review that reads the game just before the other tab changes it, and writes it
    // back just afterwards.
    const writeBack = async (isMended) => {
      const key = `nutcracker.game.${before.id}`;
      await me.page.evaluate(
        ([key, game]) => localStorage.setItem(key, JSON.stringify(game)),
        [key, before],
      );
      await me.page.waitForFunction(isMended, key, { polling: 20 });
    };
    await writeBack((key) => JSON.parse(localStorage.getItem(key)).turns.length === 7);
    await other.press("#show-games", ".delete-game", "#question-yes");
    await writeBack((key) => !localStorage.getItem(key));
  },
  IN_CHROMIUM,
);

scenario(
  "a game that is deleted in another tab leaves this one's board",
  async (me) => {
    await me.load(LONGER);
    const other = await me.inAnotherTab();
    await other.press("#show-games", ".delete-game", "#question-yes");
    await me.page.waitForSelector("#turns p");
    await me.reads("#notice-text", "deleted_elsewhere");
    assert.deepEqual(await me.stored(), []);
  },
  IN_CHROMIUM,
);
