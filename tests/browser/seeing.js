// Tests that the page is visible and understandable on any screen.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { ENGLISH } from "../../web/assets/english.js";
import {
  END_GAME,
  IN_CHROMIUM,
  MIDDLE_GAME,
  PHONE,
  host,
  isChromium,
  isSite,
  scenario,
} from "./support.js";

const { SITE, NUTCRACKER } = process.env;

scenario(
  "a phone on its side shows the whole board, and what is asked",
  async (me) => {
    await me.load(MIDDLE_GAME);
    await me.pick("c2", "c3");
    for (const part of ["#board", "#player-above", "#steps", "#headline", "#decline", "#new-game"])
      await me.assertInView(part);
    await me.shoot("sideways");
    await me.page.locator("#turns").scrollIntoViewIfNeeded();
    await me.assertInView("#board");
  },
  { viewport: { width: 667, height: 375 } },
);

scenario(
  "on a phone, a review's result is in view",
  async (me) => {
    await me.load({ ...END_GAME, turns: "a1a2 c4c5xa2", white: "human", black: "level 2" });
    await me.press("#review-game");
    await me.assertInView("#review-result");
  },
  { ...IN_CHROMIUM, viewport: PHONE },
);

scenario("a hint stays, in words too, and a proven result is said", async (me) => {
  await me.load(END_GAME);
  await me.pick("f1");
  await me.press("#hint");
  await me.reads("#detail", "advice_move", { from: "c2", to: "c1" });
  await me.reads("#proven", "proven_win", { verdict: me.words.white_will_win, turns: 1 });
  assert.doesNotMatch(await me.text("#proven"), /перемогли/i);
  await me.load({ rules: "base", turns: "c3 d3 c2 c4", white: "human", black: "level 1" });
  // Ask for the hint while the quick evaluation of this position is still pending.
  await me.page.evaluate(() =>
    ["previous", "previous", "previous", "hint"].forEach((id) =>
      document.getElementById(id).click(),
    ),
  );
  await me.settle();
  await me.reads("#detail", "hint_is");
  assert.ok(await me.drawn("hinted"));
});

test("no count stands before a plural that would be wrong for one", () => {
  const mayBeOne =
    /\{(pieces|captures_to_win|fortress_after|quiet_limit|count|lost|white|black|total)\} (\w+ )?(pieces|captures|turns|positions)/;
  assert.deepEqual(
    Object.values(ENGLISH).filter((text) => mayBeOne.test(text)),
    [],
  );
});

scenario("each game on offer is explained", async (me) => {
  await me.press("#new-game");
  for (const preset of ["base", "generals", "fortress", "full", "dara"])
    await me.reads("#next-form", `about_${preset}`);
});

scenario("the outlines of the last turn and of the focus have WCAG's contrast", async (me) => {
  await me.load({ rules: "base", turns: "c3 d3", white: "human", black: "human" });
  const contrast = ([selector, property]) => {
    const style = getComputedStyle(document.querySelector(selector));
    const linear = (part) => (part <= 10 ? part / 3294.6 : ((part / 255 + 0.055) / 1.055) ** 2.4);
    const luminances = [style[property], style.backgroundColor].map((colour) => {
      const [red, green, blue] = (colour.match(/\d+/g) ?? style.backgroundColor.match(/\d+/g)).map(
        linear,
      );
      return 0.05 + 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    });
    return Math.max(...luminances) / Math.min(...luminances);
  };
  assert.ok((await me.page.evaluate(contrast, [".cell.last", "boxShadow"])) >= 3);
  for (const control of ["[data-cell=a1]", "[data-cell=d3]", ".turn[aria-current]"]) {
    await me.keys("Tab");
    await me.page.focus(control);
    assert.ok(
      (await me.page.evaluate(contrast, [`${control}:focus-visible`, "outlineColor"])) >= 3,
      control,
    );
  }
});

scenario(
  "a model for house rules gets a page that shows and explains them",
  async (me) => {
    writeFileSync(
      `${SITE}-house.toml`,
      "[rules]\nstep_back = 'forbidden'\nplacement_lines = 'forbidden'\ncaptures_to_win = 8",
    );
    execFileSync(NUTCRACKER, [
      "export",
      "builtin@adapt",
      "--rules",
      `${SITE}-house.toml`,
      "--format",
      "web",
      "--out",
      `${SITE}-house`,
    ]);
    const server = await host(`${SITE}-house`);
    try {
      await me.visit((me.url = server.url));
      for (const key of ["step_back_forbidden", "placement_lines", "captures_to_win"])
        await me.reads("#house-rules", `house_${key}`, { captures_to_win: 8 });
      await me.load({ rules: "base", turns: "c3" });
      assert.ok((await me.text("#notice-text")).includes(me.words.preset_base));
      await me.load("a1 a5 b1 b5");
      await me.pick("c1");
      await me.reads("#detail", "error_line_in_placement");
      await me.press("#show-rules");
      for (const key of ["board", "step_back_forbidden", "no_placed_lines"])
        await me.reads("#rules-text", `rule_${key}`);
    } finally {
      server.close();
    }
  },
  { skip: !isSite || !isChromium },
);

scenario(
  "a run's report counts rightly, and its labels can be read on a phone",
  async (me) => {
    const run = new URL("../fixtures/v1/run/", import.meta.url);
    const [firstLine] = readFileSync(new URL("metrics.jsonl", run), "utf8").split("\n");
    cpSync(run, `${SITE}-run`, { recursive: true });
    writeFileSync(`${SITE}-run/metrics.jsonl`, `${firstLine}\n`);
    execFileSync(NUTCRACKER, ["report", `${SITE}-run`]);
    const report = await me.context.newPage();
    await report.setContent(readFileSync(`${SITE}-run/report.html`, "utf8"));
    assert.match(await report.textContent("body"), /\b1 iteration,/);
    const sizes = await report.$$eval("text", (labels) =>
      labels.map((label) => parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a),
    );
    assert.ok(sizes.length > 0 && Math.min(...sizes) >= 10, String(Math.min(...sizes)));
  },
  { skip: !isSite || !isChromium, viewport: PHONE },
);
