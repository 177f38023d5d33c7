// Tests making turns, and what the page says about them.

import assert from "node:assert/strict";

import { END_GAME, FRIENDS, MIDDLE_GAME, scenario } from "./support.js";

scenario("a turn that is not allowed gets its reason", async (me) => {
  await me.load("a1 a5 b1 b5 c1 c5");
  await me.pick("d1");
  await me.reads("#detail", "error_run_too_long");
  await me.pick("a5");
  await me.reads("#detail", "error_cell_taken");
  await me.load(MIDDLE_GAME);
  await me.pick("c3");
  await me.reads("#detail", "pick_own");
  await me.pick("a3", "c3");
  await me.reads("#detail", "error_not_a_step");
  await me.pick("c2", "c3", "f5");
  await me.reads("#detail", "error_general_shielded");
  await me.assertInView("#detail");
  assert.deepEqual(await me.turns(), []);
});

scenario("a capture is chosen or declined, and the focus stays on the board", async (me) => {
  await me.load(MIDDLE_GAME);
  await me.pick("c2", "c3");
  assert.ok((await me.has("[data-cell=a5].victim")) && !(await me.has("[data-cell=d4].victim")));
  await me.press("#decline");
  assert.equal((await me.turns())[0], "c2c3");
  if (me.byKeyboard) assert.ok(await me.has(".cell:focus"));
  await me.press("#undo");
  await me.play("c2c3xa5");
  assert.equal((await me.turns())[0], "c2c3xa5");
});

scenario("the bot's capture and a hint's are plain, on the board and in words", async (me) => {
  await me.load({ ...END_GAME, turns: "a1a2", white: "human", black: "level 3" });
  const capture = (await me.turns())[1];
  assert.equal(await me.drawn("played"), capture);
  assert.ok(await me.has(`[data-cell=${capture.slice(-2)}] .fallen`));
  await me.reads("#detail", "report_move", { side: me.words.black, from: "c4", to: "c5" });
  await me.reads("#detail", "report_capture", { victim: capture.slice(-2) });
  await me.reads("#headline", "lost");
  await me.load(END_GAME);
  await me.press("#hint");
  const hint = await me.drawn("hinted");
  assert.match(hint, /^c2c1x/);
  await me.reads("#detail", "advice_capture", { victim: hint.slice(-2) });
});

scenario(
  "a click on a hint's ring plays the hinted piece, unless that was put down",
  async (me) => {
    // Only the Fortress on c1 captures, and so wins.
    const fortress = {
      ...FRIENDS,
      rules: "fortress",
      position: "nn4/2n3/6/6/NN3N w m 0",
      turns: "",
    };
    await me.load(fortress);
    await me.press("#hint");
    assert.match(await me.drawn("hinted"), /^F@c1x/);
    await me.press("#hand-f", "#hand-f");
    assert.equal(await me.drawn("hinted"), null);
    await me.press("#hint");
    const hint = await me.drawn("hinted");
    await me.pick("c1", hint.slice(-2));
    assert.deepEqual(await me.turns(), [hint]);
  },
);

scenario(
  "a slow answer to a click has a sign, and nothing untrue is said meanwhile",
  async (me) => {
    await me.load({ ...END_GAME, ...FRIENDS, turns: "" });
    await me.pick("a1");
    await me.hold("state");
    await me.touch("[data-cell=a2]");
    await me.page.waitForSelector("#waiting:not(:empty)");
    await me.reads("#waiting", "waiting");
    await me.assertInView("#waiting");
    await me.reads("#headline", "sending");
    assert.ok(await me.has("[data-cell=a2].selected"));
    await me.shoot("slow");
    await me.release();
    assert.deepEqual([await me.turns(), await me.text("#waiting")], [["a1a2"], ""]);
  },
);

scenario("the next game's settings leave this game alone", async (me) => {
  await me.load(END_GAME);
  for (const headline of ["move_you", "won"]) {
    if (headline === "won") await me.play("c2c1xa5");
    const turns = await me.turns();
    await me.press("#new-game", "input[name=colour][value='1']");
    await me.page.selectOption("#preset", "dara");
    await me.keys("Escape");
    assert.deepEqual(await me.turns(), turns);
    await me.reads("#headline", headline);
    await me.reads("#game-title", "preset_base");
  }
});

scenario("a new game leaves the board in view, and a seed repeats it", async (me) => {
  const openings = [];
  for (const seed of ["7", "7", "8"]) {
    await me.page.locator("#turns").scrollIntoViewIfNeeded();
    await me.press("#new-game", "input[name=colour][value='1']", "input[name=level][value='1']");
    if (!(await me.has("#seed"))) await me.press("summary");
    await me.page.fill("#seed", seed);
    await me.press("#start");
    await me.assertInView("#board");
    await me.playAny();
    openings.push((await me.turns()).join(" "));
  }
  assert.ok(openings[0] === openings[1] && openings[0] !== openings[2], openings.join(", "));
});

scenario("two people play at one screen, with hints if they want", async (me) => {
  await me.newGame({ opponent: "friend" });
  await me.pick("c3");
  await me.reads("#headline", "place_side", { side: me.words.black });
  await me.pick("d3");
  assert.deepEqual(await me.turns(), ["c3", "d3"]);
  assert.ok((await me.page.isDisabled("#hint")) && !(await me.has("#chances")));
  await me.press("#resign", "#question-yes");
  await me.reads("#headline", "black_wins");
  await me.press("#new-game", "input#with-hints", "#start");
  await me.pick("c3");
  await me.press("#hint");
  assert.ok(await me.drawn("hinted"));
  assert.match(await me.text("#chances-text"), /\d+%/);
});

scenario(
  "the rules open at their start, and an error is in view and in the page's language",
  async (me) => {
    await me.load(MIDDLE_GAME);
    await me.press("#show-rules");
    await me.assertInView("#rules-title");
    await me.reads("#rules-text", "rule_generals");
    await me.keys("Escape");
    await me.load("c3 d3 c3");
    await me.assertInView("#notice");
    await me.reads("#notice-text", "at_turn", { number: 3, turn: "c3" });
    await me.reads("#notice-text", "error_cell_taken");
    const before = await me.text("#notice-text");
    await me.press("#language");
    assert.notEqual(/[а-я]/.test(await me.text("#notice-text")), /[а-я]/.test(before));
  },
);

scenario(
  "when the first request fails, or the bot's, there is a message and a way to try again",
  async (me) => {
    await me.fail(".*");
    await me.reload();
    await me.reads("#headline", "not_loaded");
    await me.reads("#new-game", "new_game");
    await me.assertInView("#notice-retry");
    await me.fail("");
    await me.press("#notice-retry");
    await me.load({ ...END_GAME, turns: "c2c1xa5" });
    await me.fail("think|analyze");
    await me.newGame({ colour: 1 });
    await me.reads("#headline", "no_reply");
    assert.doesNotMatch(await me.text("#chances-text"), /%/);
    await me.fail("");
    await me.press("#notice-close", "#retry");
    assert.equal((await me.turns()).length, 1);
  },
);

scenario("the board is reached and played by Tab and the arrows, or by dragging", async (me) => {
  await me.load(END_GAME);
  if (me.byKeyboard) {
    await me.page.focus("#language");
    await me.keys("Tab", "ArrowUp", "ArrowRight", "ArrowRight", "Enter", "Escape");
    assert.ok(!(await me.has(".selected")));
    await me.keys("Enter", "ArrowDown", "Enter");
  } else {
    await me.page.dragAndDrop("[data-cell=c2]", "[data-cell=c1]");
  }
  await me.reads("#headline", "capture");
});

scenario(
  "nine against nine in the editor shows counts, asks for the phase, and waits",
  async (me) => {
    await me.load("nnn1n1/n1n1nn/NN1N1n/N1NN1N/1N1N2 w m 0");
    await me.press("#edit");
    for (const side of ["#player-above", "#player-below"])
      await me.reads(side, "on_board", { count: 9, most: 12 });
    await me.press("#edit-done");
    await me.reads("#notice-text", "error_choose_phase");
    await me.press(
      "#notice-close",
      "input[name=phase][value=p]",
      "input[name=mover][value='1']",
      "#edit-done",
    );
    await me.reads("#notice-text", "error_placement_counts", {
      side: me.words.black,
      white: 9,
      black: 9,
    });
    await me.press("#notice-close", "input[name=phase][value=m]", "#edit-done");
    await me.reads("#headline", "move_side", { side: me.words.black });
    for (const turns of [0, 1]) {
      assert.equal((await me.turns()).length, turns);
      await me.press("#hint");
      await me.play(await me.drawn("hinted"));
    }
    await me.newGame({}, "#play-on");
    await me.reads("#headline", "move_you");
  },
);
