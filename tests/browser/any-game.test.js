// Plays games other than Nutcrackers. ADDRESSES has the address of a server for each, as JSON, and
// SITE is an export of Connect Four.

import assert from "node:assert/strict";
import { test } from "node:test";

import axe from "axe-core";

import { DESKTOP, PHONE, Visitor, generator, host } from "./support.js";

const ADDRESSES = JSON.parse(process.env.ADDRESSES);
const FRIEND = { opponent: "friend" };

function gameTest(game, name, steps, viewport = DESKTOP) {
  test(`${game}: ${name} (${viewport.width} px)`, async () => {
    const url = `http://${ADDRESSES[game]}/`;
    const me = await Visitor.arrive({ locale: "en", url, viewport });
    await steps(me).finally(() => me.leave());
  });
}

const click = (me, cell) => me.press(`[data-cell="${cell}"]`);

/** What the server says about the listed turns. */
async function stateOf(me) {
  const turns = (await me.turns()).join(" ");
  const headers = { "content-type": "application/json" };
  const body = JSON.stringify({ turns });
  return (await fetch(`${me.url}api/state`, { method: "POST", headers, body })).json();
}

/** Clicks marked cells at random, or a button where there is none, until the game is over. */
async function playToTheEnd(me, seed) {
  const random = generator(seed);
  const read = () => ({
    cells: [...document.querySelectorAll(".target, .open, .movable")].map(
      (cell) => cell.dataset.cell,
    ),
    isOver: document.querySelector("#hint").ariaDisabled === "true",
  });
  for (;;) {
    const { cells, isOver } = await me.page.evaluate(read);
    if (isOver) return;
    await (cells.length > 0 ? click(me, cells[random(cells.length)]) : me.press("#choice-0"));
  }
}

/** Compares what is drawn on each cell with what the engine says. */
async function assertDrawn(me, { board, pictures }) {
  const { letters, counts } = pictures.at(-1);
  const owners = { ".": "", X: "white", o: "black" };
  const expected = board.names.map((name, cell) => [
    name,
    owners[letters[cell]] + (counts?.[cell] || ""),
  ]);
  const drawn = await me.page.$$eval(".cell", (cells) =>
    cells.map((cell) => [
      cell.dataset.cell,
      (cell.querySelector(".piece")?.classList[1] ?? "") + cell.textContent,
    ]),
  );
  assert.deepEqual(Object.fromEntries(drawn), Object.fromEntries(expected));
}

async function assertUsable(me) {
  await me.page.evaluate(() => scrollTo(0, 0));
  await me.assertInView("#board");
  assert.ok(await me.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await me.page.evaluate(axe.source);
  const { violations } = await me.page.evaluate(() =>
    globalThis.axe.run({ resultTypes: ["violations"] }),
  );
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(
    serious.map(({ id }) => id),
    [],
  );
}

for (const game of ["connect-four", "othello", "kalah", "go", "hex"]) {
  for (const [colour, viewport] of [DESKTOP, PHONE].entries()) {
    const steps = async (me) => {
      assert.equal((await me.page.title()).toLowerCase(), game.replace("-", " "));
      assert.ok(!(await me.has("#edit")));
      await me.newGame({ opponent: "bot", colour, level: 1 });
      await playToTheEnd(me, colour);
      const state = await stateOf(me);
      const outcomes = { "1-0": ["won", "lost"], "0-1": ["lost", "won"] };
      await me.reads("#headline", outcomes[state.ending.result]?.[colour] ?? "draw");
      assert.ok((await me.text("#headline")).includes(state.ending.reason));
      await assertDrawn(me, state);
      await assertUsable(me);
      await me.shoot(game);
    };
    gameTest(game, "a whole game against the bot", steps, viewport);
  }
}

gameTest("connect-four", "any empty cell of a column drops a disc", async (me) => {
  await me.newGame(FRIEND);
  await click(me, "4:6");
  await click(me, "4:1");
  await me.reads("#detail", "no_turn_there");
  await click(me, "4:2");
  assert.deepEqual(await me.turns(), ["4", "4"]);
  assert.deepEqual(await me.pieces(), ["4:1", "4:2"]);
});

gameTest("connect-four", "a review finds the blunder, and shows the better turn", async (me) => {
  await me.load({
    rules: "connect-four",
    turns: "4 1 4 1 5 1 7 1",
    white: "human",
    black: "human",
  });
  await me.press("#review");
  await me.reload();
  await me.press("#previous");
  await me.reads("#detail", "better_was", { turn: "7", better: "play 1." });
  assert.equal(await me.drawn("better"), "1:4");
});

gameTest("kalah", "extra moves are listed, undone and redone as the mover's", async (me) => {
  await me.newGame({ opponent: "bot", colour: 0, level: 1 });
  await click(me, "c1");
  await me.reads("#headline", "play_you");
  assert.equal(await me.text("#player-below .score"), "1");
  await click(me, "f1");
  const turns = await me.turns();
  const numbers = await me.page.$$eval(".turn", (all) => all.map((turn) => turn.ariaLabel));
  assert.deepEqual(numbers.slice(0, 3), ["1. 3", "1. 6", `1… ${turns[2]}`]);
  await me.press("#undo");
  assert.deepEqual(await me.turns(), ["3"]);
  await me.press("#undo");
  await me.reload();
  await me.press("#next");
  assert.deepEqual(await me.turns(), ["3"]);
  await me.press("#next");
  assert.deepEqual(await me.turns(), turns);
});

gameTest("go", "a pass is a button, and a hint is drawn on its point", async (me) => {
  await me.newGame({ opponent: "bot", colour: 0, level: 1 });
  await me.press("#hint");
  const hinted = await me.drawn("hinted");
  await me.reads("#detail", "advice_turn", { turn: hinted ?? "pass" });
  await me.press("#choice-0");
  assert.equal((await me.turns())[0], "pass");
});

gameTest(
  "hex",
  "another preset has its own board, and its game is kept",
  async (me) => {
    await me.newGame({ preset: "hex11", ...FRIEND });
    for (const cell of ["k11", "a10", "f6"]) await click(me, cell);
    await me.shoot("hex11");
    const [link, file] = [await me.link("game"), await me.save()];
    for (const open of [() => me.visit(link), () => me.load(file)]) {
      await me.startWith([]);
      await open();
      assert.deepEqual(await me.pieces(), ["a10", "f6", "k11"]);
    }
  },
  PHONE,
);

gameTest("pawns", "a move takes two cells, then a choice, and its texts stay text", async (me) => {
  await me.newGame(FRIEND);
  await click(me, "a1");
  await me.reads("#headline", "pick_next");
  await click(me, "a2");
  await me.reads("#headline", "pick_turn");
  await me.press("#choice-1");
  await me.page.dragAndDrop("[data-cell=c4]", "[data-cell=b3]");
  await me.settle();
  assert.equal(await me.drawn("played"), "c4b3");
  await click(me, "a2");
  await click(me, "b3");
  const turns = ["<i>3?", "<i>1?", "<i>1?"];
  assert.deepEqual(await me.turns(), turns);
  const link = await me.link("game");
  await me.startWith([]);
  await me.visit(link);
  assert.deepEqual(await me.turns(), turns);
  await me.load("1/2 w");
  await me.press("#show-rules");
  for (const part of ["h1", "#headline", "#notice-text", "#rules-text"]) {
    assert.ok((await me.text(part)).includes("<img/src=x"), part);
  }
  assert.equal(await me.page.locator("img, i").count(), 0);
  await me.keys("Escape");
});

test("an exported site plays a whole game offline, beside games of Nutcrackers", async () => {
  const server = await host(process.env.SITE);
  const me = await Visitor.arrive({ locale: "uk", url: server.url, serviceWorkers: "allow" });
  try {
    const other = { version: 1, id: "a", revision: "b", rules: "base", turns: ["c3"] };
    await me.startWith([{ ...other, lines: [], review: [], players: [{}, {}] }]);
    await me.press("#show-games");
    assert.ok(await me.has("#no-games"));
    await me.page.waitForSelector("#offline[data-state=all]", { state: "attached" });
    server.close();
    await me.reload();
    await me.newGame({ opponent: "bot", colour: 0, level: 5 });
    await playToTheEnd(me, 0);
    await me.reads("#headline", "lost");
    assert.equal((await me.stored()).length, 1);
  } finally {
    server.close();
    await me.leave();
  }
});
