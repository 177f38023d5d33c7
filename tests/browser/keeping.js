// Tests that no game is lost through the list, files, links, reloads or other tabs.

import assert from "node:assert/strict";

import { END_GAME, IN_CHROMIUM, Visitor, scenario } from "./support.js";

scenario("a file keeps its colours, and the last of several games is loaded", async (me) => {
  await me.load(END_GAME);
  await me.play("c2c1xa5");
  const won = await me.save();
  await me.newGame({ colour: 1 });
  await me.load(won);
  await me.reads("#headline", "won");
  // As the first version of the page saved it.
  const old =
    '{"version":1,"rules":"full","white":"level 3","black":"human","turns":"G@c3","result":"*","reason":null}\n';
  for (const copies of [1, 3_000]) {
    await me.newGame({ colour: 0 });
    await me.load(
      Buffer.from(
        `\ufeff${won.toString().repeat(copies)}${old}`.replaceAll("\n", "\r\n"),
        "utf16le",
      ),
    );
    assert.deepEqual(await me.turns(), ["G@c3"]);
    await me.reads("#player-above", "bot_name", { level: 3 });
  }
});

scenario("what the first version stored opens, once", async (me) => {
  const old =
    '{"game":{"rules":"generals","position":null,"turns":"c3 G@d3 c2"},"language":"uk","preferences":["1","4"]}';
  await me.page.evaluate((text) => localStorage.setItem("nutcracker", text), old);
  await me.reload();
  assert.deepEqual(await me.turns(), ["c3", "G@d3", "c2"]);
  assert.match(await me.text("#player-above"), /Бот, рівень 4/);
  await me.playAny();
  await me.reload();
  assert.deepEqual([(await me.turns()).length, (await me.stored()).length], [5, 1]);
});

scenario("finished and unfinished games are kept in a list, until one is deleted", async (me) => {
  await me.load({ ...END_GAME, turns: "c2c1xa5" });
  await me.newGame();
  await me.pick("c3");
  const turns = await me.turns();
  await me.newGame({ preset: "dara" });
  await me.reads("#notice-text", "kept");
  await me.reload();
  await me.press("#show-games");
  await me.reads("#game-list li:nth-child(1)", "unfinished");
  await me.reads("#game-list li:nth-child(2)", "white_wins");
  await me.press("li:nth-child(2) .delete-game", "#question-no");
  assert.equal(await me.page.locator("#game-list li").count(), 2);
  await me.press("li:nth-child(2) .delete-game", "#question-yes");
  assert.equal(await me.page.locator("#game-list li").count(), 1);
  await me.press(".open-game");
  assert.deepEqual(await me.turns(), turns);
});

scenario(
  "a board that is being set up outlives a reload, other rules and a new game",
  async (me) => {
    await me.press("#edit");
    await me.pick("a1");
    await me.press("#palette-n");
    await me.pick("b2");
    await me.reload();
    await me.page.selectOption("#edit-preset", "full");
    assert.deepEqual(await me.pieces(), ["a1", "b2"]);
    await me.newGame();
    await me.press("#edit", "input[name=phase][value=p]", "#edit-done");
    await me.newGame({ preset: "dara" });
    await me.press("#show-games", ".open-game");
    assert.deepEqual(await me.pieces(), ["a1", "b2"]);
    await me.reads("#game-title", "preset_full");
  },
);

scenario(
  "a reload while requests fail, or under other rules, keeps the stored game",
  async (me) => {
    await me.pick("c3");
    const turns = await me.turns();
    await me.fail("state");
    await me.reload();
    await me.fail("");
    await me.reload();
    assert.deepEqual(await me.turns(), turns);
    const [game] = await me.stored();
    const foreign = { ...game, rules: { columns: 7 } };
    await me.page.evaluate(
      (game) => localStorage.setItem(`nutcracker.game.${game.id}`, JSON.stringify(game)),
      foreign,
    );
    await me.reload();
    await me.reads("#notice-text", "stored_refused");
    await me.reads("#notice-text", "error_other_rules", { rules: me.words.unnamed_rules });
    await me.pick("a1");
    assert.deepEqual(
      (await me.stored()).find(({ id }) => id === game.id),
      foreign,
    );
  },
);

scenario(
  "a second tab follows the game, and a stale one makes a copy",
  async (me) => {
    await me.newGame({ opponent: "friend" });
    await me.pick("c3");
    const other = await me.inAnotherTab();
    await other.pick("d3");
    await me.page.waitForSelector(".turn[data-turn=d3]");
    // A frozen tab receives no storage events.
    await me.reloadWith(() =>
      addEventListener("storage", (event) => event.stopImmediatePropagation()),
    );
    await other.pick("a1");
    await me.pick("f5");
    await me.reads("#notice-text", "copied_game");
    assert.deepEqual((await me.stored()).map(({ turns }) => turns.join(" ")).sort(), [
      "c3 d3 a1",
      "c3 d3 f5",
    ]);
  },
  IN_CHROMIUM,
);

scenario(
  "when storage is full, the page says so, asks before it is left, and stores the rest once there is room",
  async (me) => {
    await me.page.evaluate(() => {
      localStorage.clear();
      for (let size = 1 << 23; size > 0; size >>= 1) {
        try {
          localStorage.setItem(`filler ${size}`, "x".repeat(size));
        } catch {
          // A smaller value may still fit.
        }
      }
    });
    await me.pick("c3");
    await me.reads("#notice-text", "no_storage");
    await me.load({ rules: "base", turns: "a1 a2" });
    await me.reads("#notice-text", "no_storage");
    const asked = me.page
      .waitForEvent("dialog")
      .then((dialog) => dialog.accept().then(() => dialog.type()));
    await me.reload();
    assert.equal(await asked, "beforeunload");
    await me.pick("c3");
    await me.load({ rules: "base", turns: "a1 a2" });
    await me.page.evaluate(() => localStorage.clear());
    await me.press("#show-games", "li:has([aria-current]) .delete-game", "#question-yes");
    assert.deepEqual(
      (await me.stored()).map(({ turns }) => turns[0]),
      ["c3"],
    );
  },
  IN_CHROMIUM,
);

scenario(
  "a link carries a game or a position to another browser",
  async (me, way) => {
    await me.load({ rules: "full", turns: "G@c3 d3 c2", white: "level 2", black: "human" });
    const game = await me.link("game");
    await me.press("#previous");
    const position = await me.link("position");
    const friend = await Visitor.arrive(way);
    await friend.page.goto("about:blank");
    await friend.visit(game);
    assert.deepEqual(await friend.turns(), ["G@c3", "d3", "c2"]);
    await friend.reads("#player-above", "bot_name", { level: 2 });
    await friend.visit(position);
    await friend.reload();
    assert.deepEqual([await friend.turns(), await friend.pieces()], [[], ["c3", "d3"]]);
    await friend.leave();
  },
  IN_CHROMIUM,
);

scenario(
  "a link or a file that is cut short or made up gets a message, and stays text",
  async (me) => {
    const markup = "<img src=x onerror=alert(1)>";
    await me.load({ rules: "base", turns: "c3 d3 c2 c4", white: markup, black: "b" });
    assert.equal(await me.text("#player-below b"), markup);
    const link = await me.link("game");
    const file = await me.save();
    await me.newGame();
    await me.pick("a1");
    const turns = await me.turns();
    for (const broken of [
      link.slice(0, -3),
      link.replace("c3", "c1"),
      `${me.url}#game`,
      `${me.url}#%E0%${markup}`,
    ]) {
      await me.visit(broken);
      await me.reads("#notice-text", "error_bad_link");
      await me.press("#notice-close");
    }
    for (const [broken, cause] of [
      [file.subarray(0, 40), "bad_record"],
      [Buffer.from([0x89, 0x50, 0, 0]), "not_text"],
      [{ rules: "draughts", turns: "" }, "bad_rules"],
      ["", "nothing_to_load"],
      ["x".repeat(300_000), "too_large"],
      ["<b>zz", "misspelt_turn"],
    ]) {
      await me.load(broken);
      await me.reads("#notice-text", `error_${cause}`);
    }
    assert.match(await me.text("#notice-text"), /<b>zz/);
    assert.deepEqual(await me.turns(), turns);
    await me.press("#show-games");
    assert.equal(await me.page.locator("img").count(), 0);
  },
);
