// Tests the site without a network, with damaged downloads, and across a new export.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { Visitor, host, isChromium, isSite } from "./support.js";
import { followHints } from "./whole-games.js";

const { SITE, NUTCRACKER } = process.env;

function offlineTest(name, meddle, steps, skip = false) {
  test(name, { skip: skip || !isSite }, async () => {
    const server = await host(SITE, meddle);
    const me = await Visitor.arrive({
      locale: "en",
      byKeyboard: true,
      url: server.url,
      serviceWorkers: "allow",
    });
    const goOffline = async () => {
      server.close();
      await me.reload();
    };
    try {
      await steps(me, goOffline);
    } finally {
      server.close();
      await me.leave();
    }
  });
}

offlineTest(
  "after one visit to a subfolder, the site plays a whole game offline",
  undefined,
  async (me, goOffline) => {
    await me.page.waitForSelector("#offline[data-state=all]");
    await goOffline();
    await followHints(me);
  },
);

const holdingOtherModelsBack = (file, content) =>
  /^(?!base\.).*\.safetensors$/.test(file) ? new Promise(() => {}) : content;

offlineTest(
  "the game in play is ready first, and the page says so",
  holdingOtherModelsBack,
  async (me, goOffline) => {
    await me.page.waitForSelector("#offline[data-state=this]");
    await me.reads("#offline", "offline_this");
    await goOffline();
    await me.pick("c3");
    assert.equal((await me.turns()).length, 2);
  },
);

let isDamaging = true;
const damaging = (file, content) =>
  isDamaging && file === "generals.safetensors" ? content.subarray(0, 1_000) : content;

offlineTest("a download that arrives damaged is not kept", damaging, async (me, goOffline) => {
  await me.page.evaluate(() => navigator.serviceWorker.ready.then(() => null));
  await me.reload();
  await me.newGame({ preset: "generals", colour: 1 });
  await me.reads("#headline", "no_reply");
  isDamaging = false;
  await me.reload();
  assert.equal((await me.turns()).length, 1);
  await goOffline();
  await me.playAny();
  assert.equal((await me.turns()).length, 3);
});

let newer = "";
const exporting = (file, content) => (newer ? readFileSync(`${newer}/${file}`) : content);

offlineTest(
  "an open tab keeps its version whole, and a reload then takes the new one",
  exporting,
  async (me) => {
    await me.page.waitForSelector("#offline[data-state=all]");
    execFileSync(NUTCRACKER, [
      "export",
      "builtin:dara",
      "--format",
      "web",
      "--out",
      `${SITE}-newer`,
    ]);
    newer = `${SITE}-newer`;
    await me.page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
    await me.page.waitForSelector("#notice[data-kind=news]");
    await me.reads("#notice-text", "new_version");
    assert.match(await me.page.evaluate(async () => (await fetch("offers.js")).text()), /generals/);
    const other = await me.inAnotherTab();
    await other.reads("#game-title", "preset_base");
    await other.page.close();
    await me.page.reload({ waitUntil: "commit" });
    await me.page.waitForSelector("#game-title:text('Dara')");
  },
  !isChromium,
);
