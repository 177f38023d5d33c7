// Tests that input is checked against the rules, and that the page never guesses.

import assert from "node:assert/strict";

import { END_GAME, FRIENDS, scenario } from "./support.js";

async function setUp(me, white, black) {
  await me.press("#edit", "#edit-clear", "#palette-N");
  await me.pick(...white);
  await me.press("#palette-n");
  await me.pick(...black);
}

scenario(
  "an impossible board is refused with its reason, which goes once the board is changed",
  async (me) => {
    await setUp(me, [], ["a5", "b5", "c5", "e5"]);
    await me.press("input[name=phase][value=m]", "#edit-done");
    await me.reads("#notice-text", "error_lost_too_many", { side: me.words.white, lost: 12 });
    await me.press("#notice-close", "#palette-N");
    await me.pick("a1", "b1", "c1", "d1");
    await me.press("input[name=phase][value=p]", "#edit-done");
    await me.reads("#notice-text", "error_run_in_placement", { side: me.words.white, length: 4 });
    await me.pick("d1", "e1");
    assert.equal(await me.text("#notice-text"), "");
    await me.press("#edit-done");
    await me.reads("#headline", "place_side");
  },
);

scenario("one piece too many is not taken for the movement phase", async (me) => {
  await setUp(me, ["a1", "b1", "a2", "b2"], ["e5", "f5", "f4"]);
  await me.press("#edit-done");
  await me.reads("#notice-text", "error_choose_phase");
});

scenario(
  "setting up from another position begins with that position, and the draft is not lost",
  async (me) => {
    await setUp(me, ["f1"], []);
    await me.load(END_GAME);
    const pieces = await me.pieces();
    await me.press("#edit");
    assert.deepEqual(await me.pieces(), pieces);
    await me.press("#edit-draft");
    assert.deepEqual(await me.pieces(), ["f1"]);
  },
);

scenario("a draft outlives Clear, a reload after stepping back, and another draft", async (me) => {
  await me.load(FRIENDS);
  await me.press("#previous", "#edit");
  await me.pick("f5");
  await me.press("#edit-clear");
  await me.reload();
  assert.deepEqual(await me.pieces(), []);
  await me.press("#edit-undo");
  await me.reload();
  await me.press("#edit");
  assert.deepEqual(await me.pieces(), ["c3", "d3", "f5"]);
  await me.press("#edit-close", "#edit");
  await me.pick("a1");
  await me.press("#edit-draft");
  await me.shoot("drafts");
  assert.deepEqual(await me.pieces(), ["c3", "d3", "f5"]);
  await me.press("#edit-draft");
  assert.deepEqual(await me.pieces(), ["a1", "c2", "c3", "d3"]);
  await me.press(
    "#edit-close",
    "#first",
    "#edit",
    "input[name=phase][value=p]",
    "#edit-done",
    "#edit",
    "#edit-draft",
  );
  assert.deepEqual(await me.pieces(), ["a1", "c2", "c3", "d3"]);
});

scenario("a full side without its General is told just that", async (me) => {
  await me.load({ rules: "generals", turns: "" });
  for (const [position, cause, values] of [
    ["nng3/6/6/NNNNNN/NNNNNN w m 0", "general_missing", {}],
    ["nng3/6/G5/NNNNNN/NNNNNN w m 0", "too_many_pieces", { count: 13, most: 12 }],
  ]) {
    await me.load(position);
    await me.reads("#notice-text", `error_${cause}`, { side: me.words.white, ...values });
  }
});

scenario("a link opens with whatever a chat has put behind it", async (me) => {
  await me.load({ rules: "base", turns: "c3 d3", white: "human", black: "human" });
  const links = [await me.link("game"), await me.link("position")];
  for (const [index, junk] of [
    ".",
    ")",
    "&utm_source=chat",
    "?utm_source=chat",
    ").",
    "%C2%BB",
  ].entries()) {
    await me.load(END_GAME);
    await me.visit(links[index % 2] + junk);
    assert.deepEqual(await me.pieces(), ["c3", "d3"], junk);
  }
});

scenario("a seed that is no number shows its cause, even from a folded section", async (me) => {
  await me.press("#new-game", "summary");
  await me.page.fill("#seed", "seven");
  await me.press("summary", "#start");
  assert.ok(await me.has("#seed"));
  await me.assertInView("#seed-error");
  await me.page.fill("#seed", " 7 ");
  await me.press("#start");
  await me.reads("#game-title", "seed_is", { seed: 7 });
});
