// Tests that a game and its result are never changed or lost by accident.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { END_GAME, FRIENDS, IN_CHROMIUM, scenario } from "./support.js";

scenario("of two people, either may resign, and is asked who", async (me) => {
  await me.load(FRIENDS);
  await me.press("#resign", "#question-yes");
  await me.reads("#headline", "black_wins");
  await me.load({ ...FRIENDS, turns: "c3 d3" });
  await me.press("#resign");
  await me.reads("#question-other", "black_resigns");
  await me.press("#question-other");
  await me.reads("#headline", "white_wins");
});

scenario("a resignation ends a half-made turn, and the board with it", async (me) => {
  const moving = { ...END_GAME, turns: "b1b2 b5b4 b2b1 b4b5" };
  for (const [index, [game, ...begun]] of [
    [{ rules: "full", turns: "c3 d3" }, "#hand-g"],
    [moving, "[data-cell=c2]"],
    [moving, "[data-cell=c2]", "[data-cell=c1]"],
  ].entries()) {
    await me.load({ ...game, white: "human", black: `level ${index + 1}` });
    const pieces = await me.pieces();
    await me.press(...begun, "#resign", "#question-yes");
    await me.pick("a2");
    await me.reads("#headline", "by_resigned");
    assert.deepEqual(
      [await me.pieces(), await me.has(".selected, .movable, .victim")],
      [pieces, false],
    );
  }
});

scenario("undo within another line changes that line alone", async (me) => {
  await me.load(FRIENDS);
  await me.press(".turn[data-turn=c3]");
  await me.pick("a1", "a2");
  await me.press("#undo");
  await me.reload();
  assert.deepEqual([await me.turns(), await me.turns(".line")], [["c3", "d3", "c2"], ["a1"]]);
});

scenario("a dialog ends with its game", async (me) => {
  await me.load({ ...FRIENDS, turns: "a1 a2" });
  const link = await me.link("game");
  await me.load(FRIENDS);
  await me.press("#resign");
  await me.page.evaluate((link) => void (location.href = link), link);
  await me.settle();
  assert.deepEqual([await me.turns(), await me.has("dialog[open]")], [["a1", "a2"], false]);
  assert.ok((await me.stored()).every(({ ending }) => !ending));
});

scenario(
  "a double click is one action",
  async (me) => {
    await me.press("#new-game", "input[name=opponent][value=friend]");
    const { x, y, height } = await me.page.locator("#start").boundingBox();
    const board = await me.page.locator("#board").boundingBox();
    const place = [x + 10, y + height / 2];
    assert.ok(
      place[0] < board.x + board.width && place[1] < board.y + board.height,
      "the button is over the board",
    );
    await me.page.mouse.click(...place);
    await me.settle();
    await me.page.mouse.down({ clickCount: 2 });
    await me.page.mouse.up({ clickCount: 2 });
    await me.settle();
    assert.deepEqual(await me.pieces(), []);
    await me.page.dblclick("#show-rules");
    assert.ok(await me.has("#rules[open]"));
  },
  { ...IN_CHROMIUM, viewport: { width: 1366, height: 900 }, byKeyboard: false },
);

scenario(
  "a review goes on after a reload, and one that was stopped says that it is partial",
  async (me) => {
    await me.load({ ...FRIENDS, turns: "c3 d3 c2 c4 b3 d2 a1 f5 e1 a5 e4 b4" });
    // This runs inside the page, as the review may finish before the test's next command arrives.
    const reviewUntil = (done) =>
      me.page.evaluate(
        async ([done, isStopped]) => {
          const button = document.getElementById("review");
          button.click();
          while (!(document.getElementById("review-bar").value >= done))
            await new Promise((resolve) => setTimeout(resolve));
          if (isStopped) button.click();
        },
        [done, done < 2],
      );
    await reviewUntil(1);
    await me.settle();
    await me.reads("#review-partial", "partial_review", { total: 13 });
    assert.doesNotMatch(await me.text("#faults"), /0/);
    await reviewUntil(4);
    await me.reload();
    assert.deepEqual(
      [(await me.stored())[0].review.filter(Boolean).length, await me.text("#review-partial")],
      [13, ""],
    );
  },
);

scenario("a saved game comes back the same, and each file has a name of its own", async (me) => {
  await me.newGame({ opponent: "friend" });
  await me.pick("c3", "d3");
  await me.press("#undo");
  const essence = (games) =>
    games
      .map(({ seed, hints, turns, lines, started }) => [started, seed, hints, turns, lines])
      .sort();
  const first = essence(await me.stored());
  const file = await me.save();
  const firstName = me.savedAs;
  await me.load(END_GAME);
  await me.save();
  assert.notEqual(me.savedAs, firstName);
  const all = essence(await me.stored());
  const backup = await me.save("#show-games", "#save-all");
  for (const [saved, expected] of [
    [file, first],
    [backup, all],
  ]) {
    await me.page.evaluate(() => localStorage.clear());
    await me.reload();
    await me.load(saved);
    await me.load(saved);
    assert.deepEqual(essence(await me.stored()), expected);
  }
});

scenario(
  "a link that is opened twice is one game, and offers its original once it has gone on",
  async (me) => {
    await me.load({ ...FRIENDS, turns: "a1 a2" });
    const link = await me.link("game");
    await me.page.evaluate(() => localStorage.clear());
    await me.reload();
    await me.visit(link);
    await me.pick("c3");
    await me.visit(link);
    assert.deepEqual([await me.turns(), (await me.stored()).length], [["a1", "a2", "c3"], 1]);
    await me.reads("#notice-text", "changed_since");
    await me.shoot("changed-link");
    await me.press("#notice-action");
    assert.deepEqual([await me.turns(), (await me.stored()).length], [["a1", "a2"], 2]);
  },
);

scenario(
  "the browser is asked to keep the games",
  async (me) => {
    await me.reloadWith(
      () => (navigator.storage.persist = async () => (globalThis.isAsked = true)),
    );
    await me.pick("c3");
    assert.ok(await me.page.evaluate(() => globalThis.isAsked));
  },
  IN_CHROMIUM,
);

scenario(
  "the games, the links and the files of version 1 open, with an impossible start too",
  async (me) => {
    const { storage, games } = JSON.parse(
      readFileSync(new URL("../fixtures/v2/page.json", import.meta.url)),
    );
    await me.page.evaluate((storage) => Object.assign(localStorage, storage) && null, storage);
    for (const { id, turns, lines, pieces } of games) {
      await me.page.evaluate((id) => sessionStorage.setItem("nutcracker.current", id), id);
      await me.reload();
      assert.deepEqual(
        [await me.turns(), await me.turns(".line"), await me.pieces()],
        [turns, lines, pieces],
      );
    }
    await me.page.evaluate(() => localStorage.clear());
    for (const { link, turns, pieces } of games) {
      await me.visit(me.url + link);
      assert.deepEqual([await me.turns(), await me.pieces()], [turns, pieces]);
    }
    await me.load(readFileSync(new URL("../fixtures/v4/page.jsonl", import.meta.url)));
    assert.deepEqual(
      [await me.turns(), await me.turns(".line"), await me.has("#chances")],
      [["c3", "d3"], ["a1"], false],
    );
  },
);
