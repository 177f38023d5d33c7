// Plays the page in headless Chromium. PAGE_URL is a running `nutcracker serve`; SCREENSHOTS names a folder for pictures.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

async function open(options = {}) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 760 }, locale: "en", ...options });
  page.on("pageerror", (error) => assert.fail(error));
  page.on("request", (request) => assert.ok(!request.url().startsWith("http") || request.url().startsWith(process.env.PAGE_URL)));
  await page.goto(process.env.PAGE_URL);
  await settled(page);
  return page;
}

const settled = (page) => page.waitForSelector("body[data-busy=false]");
const cell = (name) => `[data-cell=${name}]`;
const turns = async (page) => (await page.locator("#turns li").allTextContents()).join(" ").split(/\s+/).filter(Boolean);
const shoot = (page, name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, animations: "disabled" });

async function click(page, ...selectors) {
  for (const selector of selectors) {
    await page.dispatchEvent(selector, "click");
    await settled(page);
  }
}

async function choose(page, id, option) {
  await page.selectOption(id, option);
  await settled(page);
}

async function load(page, text) {
  const answered = page.waitForResponse("**/api/load");
  await page.setInputFiles("#file", { name: "game.txt", mimeType: "text/plain", buffer: Buffer.from(text) });
  await answered;
  await settled(page);
}

async function playHint(page) {
  await click(page, "#hint");
  const [, from, to, victim] = (await page.textContent("#status")).match(/: (\w\d|.@)?(\w\d)(?:x(\w\d))?$/);
  const source = from?.endsWith("@") ? `#hand-${from[0].toLowerCase()}` : from && cell(from);
  if (source && (await page.getAttribute(source, "aria-pressed")) !== "true") await click(page, source);
  await click(page, cell(to));
  if (victim) await click(page, cell(victim));
  else if (await page.isVisible("#decline")) await click(page, "#decline");
}

test("following the hints beats the child's level, with both modules", async () => {
  const page = await open();
  await choose(page, "#preset", { label: "Both modules" });
  await choose(page, "#level", "1");
  while (await page.isEnabled("#hint")) await playHint(page);
  assert.match(await page.textContent("#status"), /You win/);
  assert.match(await page.textContent("#chances-text"), /White 100%/);
  assert.ok((await turns(page)).some((turn) => turn.startsWith("G@")));
});

test("on a phone and in Ukrainian, the first legal turn each time loses as Black", async () => {
  const page = await open({ viewport: { width: 360, height: 700 }, locale: "uk" });
  assert.equal(await page.title(), "Лускунчики");
  await choose(page, "#level", "5");
  await choose(page, "#colour", "1");
  while (await page.isEnabled("#hint")) {
    const marks = await Promise.all([".victim", ".target", ".movable"].map(async (mark) => (await page.isVisible(`${mark} >> nth=0`)) && mark));
    await click(page, `${marks.find(Boolean)} >> nth=0`);
  }
  assert.match(await page.textContent("#status"), /Бот переміг/);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 360));
  await shoot(page, "phone");
  await click(page, "#show-rules");
  assert.match(await page.textContent("dialog[open]"), /рівно з трьох/);
});

test("a capture can be chosen or declined, and undone", async () => {
  const page = await open();
  await choose(page, "#preset", { label: "Both modules" });
  await load(page, "nn1N1g/1nNfn1/NN1nN1/n1G1Nn/N1nFN1 w m 0");
  await click(page, cell("c2"));
  await shoot(page, "page");
  await click(page, cell("c3"));
  assert.ok(await page.isVisible(`${cell("a5")}.victim`));
  assert.ok(!(await page.isVisible(`${cell("d4")}.victim`)));
  await shoot(page, "capture");
  await click(page, "#decline");
  assert.equal((await turns(page))[0], "c2c3");
  await click(page, "#undo", cell("c2"), cell("c3"), cell("a5"));
  assert.equal((await turns(page))[0], "c2c3xa5");
});

test("the keyboard plays, and a game is saved, loaded and kept over a reload", async () => {
  const page = await open();
  await page.focus(cell("a1"));
  for (const key of ["ArrowUp", "ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  await settled(page);
  const played = await turns(page);
  assert.deepEqual([played[0], played.length], ["c2", 2]);
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
  await click(page, "#new-game");
  assert.deepEqual(await turns(page), []);
  await load(page, Buffer.concat(await (await download.createReadStream()).toArray()));
  await page.reload();
  await settled(page);
  assert.deepEqual(await turns(page), played);
  await load(page, "<b>zz</b>9");
  assert.match(await page.textContent("#error"), /<b>zz/);
  assert.deepEqual(await turns(page), played);
});

test("a position is set up, and an impossible one is refused", async () => {
  const page = await open();
  await click(page, "#edit", cell("a1"), cell("b1"), "#edit-done");
  assert.match(await page.textContent("#error"), /placement phase/);
  await click(page, "#palette-n", cell("b1"));
  await shoot(page, "editor");
  await click(page, "#edit-done");
  assert.equal(await page.getAttribute(cell("b1"), "aria-label"), "b1: Nutcracker (Black)");
  assert.match(await page.textContent("#reserve-0"), /in hand: 11/);
});
