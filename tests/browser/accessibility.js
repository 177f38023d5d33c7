// Checks every view of the page with axe, the accessibility checker.

import assert from "node:assert/strict";

import axe from "axe-core";

import { END_GAME, IN_CHROMIUM, MIDDLE_GAME, scenario } from "./support.js";

scenario(
  "axe finds no serious fault in any view, and none is wider than the window",
  async (me) => {
    const check = async (view) => {
      await me.shoot(view);
      if (await me.page.evaluate(() => !globalThis.axe)) await me.page.evaluate(axe.source);
      const { violations } = await me.page.evaluate(() =>
        globalThis.axe.run({ resultTypes: ["violations"] }),
      );
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      assert.deepEqual(
        serious.map(({ id, nodes }) => `${view}: ${id} at ${nodes.map(({ target }) => target)}`),
        [],
      );
      assert.ok(
        await me.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
        view,
      );
    };
    await check("start");
    await me.load(MIDDLE_GAME);
    await me.press("#hint");
    await me.pick("c2", "c3");
    await check("capture");
    await me.press("#pick-again", "#edit");
    await check("editor");
    await me.load({ ...END_GAME, turns: "a1a2 c4c5xa2", white: "human", black: "level 2" });
    await me.press("#review", "#white-blunder", "#play-better", "#white-blunder");
    await check("review");
    for (const opener of ["new-game", "show-games", "show-share", "show-rules"]) {
      await me.press(`#${opener}`);
      await check(opener);
      await me.keys("Escape");
    }
    await me.press("#show-games", ".delete-game");
    await check("question");
    await me.fail(".*");
    await me.reload();
    await check("failure");
  },
  IN_CHROMIUM,
);
