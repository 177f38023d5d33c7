// Plays whole games, from the empty board to the end.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Visitor, isChromium, isSite } from "./support.js";

export async function followHints(me) {
  await me.newGame({ preset: "full", level: 1 });
  while (await me.page.isEnabled("#hint")) {
    await me.press("#hint");
    const hint = await me.drawn("hinted");
    const before = (await me.turns()).length;
    // A click on the ring is enough, whichever piece is hinted.
    if (/^G@/.test(hint)) await me.pick(hint.slice(-2));
    else await me.play(hint);
    assert.equal((await me.turns())[before], hint);
  }
  await me.reads("#headline", "won");
  assert.match(await me.text("#chances-text"), /White 100%/);
  assert.ok((await me.turns()).some((turn) => turn.startsWith("G@")));
}

test("following the hints beats the first level, with both modules", { skip: isSite }, async () => {
  const me = await Visitor.arrive({ locale: "en", byKeyboard: true });
  await followHints(me).finally(() => me.leave());
});

test(
  "when a file of the engine cannot be fetched, trying again fetches it",
  { skip: !isSite || !isChromium },
  async () => {
    const me = await Visitor.arrive({ locale: "en" });
    try {
      for (const file of ["worker.js", "nutcracker.wasm", "base.safetensors"]) {
        await me.context.route(`**/${file}`, (route) => route.abort());
        await me.reload();
        await me.reads("#notice-text", "error_download");
        await me.context.unrouteAll();
        await me.press("#notice-retry");
        assert.match(await me.text("#chances-text"), /%/);
      }
    } finally {
      await me.leave();
    }
  },
);

test(
  "a page of one's own loads the module, which searches off the page's thread",
  { skip: !isSite },
  async () => {
    const me = await Visitor.arrive({ locale: "en" });
    const search = async () => {
      const bot = await (
        await import(new URL("nutcracker.js", location.href))
      ).load({ rules: "dara" });
      const order = [];
      const answer = bot.analyze({ turns: "c3", sims: 100_000 }).then(() => order.push("answer"));
      setTimeout(() => order.push("timer"));
      await answer;
      return [order, await bot.state({ turns: "c3 c3" }).catch(({ code }) => code)];
    };
    assert.deepEqual(await me.page.evaluate(search).finally(() => me.leave()), [
      ["timer", "answer"],
      "cell_taken",
    ]);
  },
);
