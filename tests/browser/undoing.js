// Tests that an undo takes back exactly one thing, and that it can be redone.

import assert from "node:assert/strict";

import { END_GAME, FRIENDS, scenario } from "./support.js";

const AGAINST_BOT = { rules: "base", turns: "c3 d3 c2 c4", white: "human", black: "level 1" };

scenario("undo after a resignation takes back only that", async (me) => {
  await me.load(AGAINST_BOT);
  const [before] = await me.stored();
  await me.press("#resign", "#question-yes", "#undo");
  await me.reads("#headline", "place_you");
  const after = await me.stored();
  assert.deepEqual(after, [{ ...before, revision: after[0].revision }]);
});

scenario(
  "forward after undo redoes the last turns undone, also after a reload, and the bot plays on",
  async (me) => {
    await me.load(AGAINST_BOT);
    await me.press("#undo");
    await me.pick("a1");
    await me.playAny();
    const turns = await me.turns();
    await me.press("#undo", "#undo");
    await me.reload();
    await me.press("#next");
    assert.deepEqual(await me.turns(), turns.slice(0, 4));
    await me.keys("PageDown");
    assert.deepEqual([await me.turns(), await me.turns(".line")], [turns, ["c2", "c4"]]);
    await me.playAny();
    assert.equal((await me.turns()).length, 8);
  },
);

scenario("a finished game that is undone goes on in a copy, until that is redone", async (me) => {
  await me.load({ ...END_GAME, turns: "c2c1xa5", white: "human", black: "level 1" });
  const finished = await me.stored();
  await me.press("#undo");
  await me.reads("#notice-text", "finished_game_kept");
  assert.equal((await me.stored()).length, 2);
  await me.press("#next");
  await me.reads("#headline", "won");
  assert.deepEqual(await me.stored(), finished);
});

scenario("what is taken from another line can be put back", async (me) => {
  await me.load(FRIENDS);
  await me.press(".turn[data-turn=c3]");
  await me.pick("a1", "a2");
  await me.press("#undo", "#undo", "#next", "#next");
  assert.deepEqual(await me.turns(".line"), ["a1", "a2"]);
  await me.press("#delete-line");
  assert.deepEqual(await me.turns(".line"), []);
  await me.press("#notice-action");
  assert.deepEqual((await me.stored())[0].lines, [["c3", "a1", "a2"]]);
});
