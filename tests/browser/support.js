// Simulates a visitor of the page, in headless Chromium.
//
// PAGE_URL is the address of a running `nutcracker serve --sims N`. Without it, SITE is an exported
// folder, and BROWSER may then also be firefox or webkit. SCREENSHOTS names a folder for
// screenshots.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

import { ENGLISH } from "../../web/assets/english.js";
import { UKRAINIAN } from "../../web/assets/ukrainian.js";

export const isChromium = (process.env.BROWSER ?? "chromium") === "chromium";
const webdriver = isChromium ? null : await import("./webdriver.js");
export const isSite = !process.env.PAGE_URL;
/** White captures by c2c3. Black's General on f5 is shielded. */
export const MIDDLE_GAME = {
  rules: "full",
  position: "nn1N1g/1nNfn1/NN1nN1/n1G1Nn/N1nFN1 w m 0",
  turns: "",
};
/** White wins by c2c1 and any capture. Black threatens the same by c4c5. */
export const END_GAME = { rules: "base", position: "nn4/2n3/6/2N3/NN4 w m 0", turns: "" };
export const FRIENDS = { rules: "base", turns: "c3 d3 c2", white: "human", black: "human" };

/** A seeded generator of random integers below a bound. */
export function generator(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

export const DESKTOP = { width: 1366, height: 657 };
export const PHONE = { width: 320, height: 568 };
// The ways of using the page. Each scenario runs once on the server and once on the site, and those
// two runs cover both sizes, both input devices and both languages.
const WAYS = [
  [
    { viewport: DESKTOP, byKeyboard: true, locale: "uk" },
    { viewport: PHONE, byKeyboard: false, locale: "en" },
  ],
  [
    { viewport: PHONE, byKeyboard: true, locale: "uk" },
    { viewport: DESKTOP, byKeyboard: false, locale: "en" },
  ],
];
const TYPES = { html: "text/html", js: "text/javascript", css: "text/css" };

/**
 * Serves a folder like the simplest file server, from a subfolder and without special headers.
 * `meddle` may delay a file or change it.
 */
export async function host(folder, meddle = (file, content) => content) {
  const server = createServer(async ({ url }, response) => {
    const name = /^\/games\/nut\/([\w./-]*)$/.exec(url)?.[1];
    const file = name === "" ? "index.html" : name;
    const content = await readFile(`${folder}/${file}`).then(
      (content) => meddle(file, content),
      () => null,
    );
    response.writeHead(content ? 200 : 404, {
      "content-type": TYPES[file?.split(".").pop()] ?? "application/octet-stream",
    });
    response.end(content);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}/games/nut/`, close };
}

function withScripts(file, content) {
  if (isChromium || file !== "index.html") return content;
  const calls = [webdriver.standInForPlaywright, interceptWorker].map((script) => `(${script})();`);
  return content.toString().replace("<title>", () => `<script>${calls.join("")}</script><title>`);
}

const site = isSite ? await host(process.env.SITE, withScripts) : null;
const browser = await (webdriver?.launch(process.env.BROWSER) ??
  chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] }));
after(() => Promise.all([browser.close(), site?.close()]));

/**
 * Runs in the page. A worker makes no network requests that a test could fail, so this fails its
 * messages instead. It also keeps searches short, as the test server does.
 */
function interceptWorker() {
  const post = Worker.prototype.postMessage;
  Worker.prototype.postMessage = function (message) {
    const { method, request } = message;
    const fails = method && new RegExp(`^(${localStorage.getItem("test.failing")})$`).test(method);
    if (fails)
      setTimeout(() => this.onmessage({ data: { answer: { error: "failed", code: "download" } } }));
    else
      post.call(
        this,
        /think|analyze/.test(method) ? { ...message, request: { sims: 200, ...request } } : message,
      );
  };
}

/** Runs in the page. Holds back the requests that match, and releases those that no longer do. */
function holdQuestions(pattern) {
  if (!globalThis.gate) {
    const gate = (globalThis.gate = new EventTarget());
    const pass = async (method, request) => {
      while (gate.pattern.test(`${method} ${request?.turns}`))
        await new Promise((resolve) => gate.addEventListener("change", resolve, { once: true }));
    };
    const { fetch } = globalThis;
    const { postMessage } = Worker.prototype;
    globalThis.fetch = (url, options) =>
      pass(url.split("/").pop(), JSON.parse(options.body)).then(() => fetch(url, options));
    Worker.prototype.postMessage = function (message) {
      pass(message.method, message.request).then(() => postMessage.call(this, message));
    };
  }
  globalThis.gate.pattern = new RegExp(pattern);
  globalThis.gate.dispatchEvent(new Event("change"));
}

/** Cleared browser profiles, by their options. Creating one takes longer than most tests. */
const spare = new Map();

async function newProfile(options) {
  const context = await browser.newContext({
    reducedMotion: "reduce",
    serviceWorkers: "block",
    ...options,
  });
  context.setDefaultTimeout(60_000);
  if (isSite) await context.addInitScript(interceptWorker);
  return { context, page: await context.newPage() };
}

export class Visitor {
  static async arrive({ byKeyboard, url = process.env.PAGE_URL ?? site.url, ...options }) {
    const hasTouch = options.viewport === PHONE && !byKeyboard;
    const key = JSON.stringify({ hasTouch, ...options });
    const profile = spare.get(key) ?? (await newProfile({ hasTouch, ...options }));
    spare.delete(key);
    const words = options.locale === "uk" ? UKRAINIAN : ENGLISH;
    const visitor = Object.assign(new Visitor(), profile, {
      key,
      url,
      byKeyboard,
      hasTouch,
      words,
      faults: [],
      scripts: [],
    });
    const isOwn = (address) => address.includes(visitor.url) || address.startsWith("data:");
    profile.context.on("weberror", (error) => visitor.faults.push(error.error().stack));
    profile.context.on(
      "request",
      (request) => isOwn(request.url()) || visitor.faults.push(request.url()),
    );
    await profile.page.setViewportSize(options.viewport ?? DESKTOP);
    await visitor.visit(url);
    return visitor;
  }

  async leave() {
    const { context, page } = this;
    await Promise.all([
      ...this.scripts.map((script) => script.dispose()),
      ...context
        .pages()
        .slice(1)
        .map((tab) => tab.close()),
    ]);
    await context.unrouteAll();
    await this.settle();
    this.faults.push(
      ...(await page.evaluate(() => [sessionStorage.getItem("test.fault") ?? []].flat())),
    );
    await page.evaluate(() => [localStorage, sessionStorage].forEach((storage) => storage.clear()));
    context.removeAllListeners("weberror").removeAllListeners("request");
    spare.set(this.key, { context, page });
    assert.deepEqual(this.faults, []);
  }

  /** Reloads, and from now on runs `script` before the page's own. */
  async reloadWith(script) {
    this.scripts.push(await this.page.addInitScript(script));
    await this.reload();
  }

  async inAnotherTab() {
    const other = Object.assign(new Visitor(), this, { page: await this.context.newPage() });
    await other.visit(this.url);
    return other;
  }

  /**
   * Waits until the page is idle. Queued events, such as a change of address, are handled first.
   */
  settle() {
    return this.page.evaluate(async () => {
      const deadline = performance.now() + 60_000;
      do {
        if (performance.now() > deadline) throw new Error("the page stays busy");
        await new Promise((resolve) => setTimeout(resolve, 5));
      } while (document.body.dataset.busy !== "false");
    });
  }

  async visit(url) {
    await this.page.goto(url);
    await this.settle();
  }

  async reload() {
    await this.page.reload();
    await this.settle();
  }

  /** Makes calls to the matching engine methods fail, even after a reload. */
  async fail(methods) {
    if (isSite)
      return this.page.evaluate(
        (pattern) => localStorage.setItem("test.failing", pattern),
        methods,
      );
    await this.context.unrouteAll();
    if (methods)
      await this.context.route(new RegExp(`/api/(${methods})$`), (route) => route.abort());
  }

  /**
   * Holds back each engine request that matches the pattern, until the next call or a reload. A
   * request is written like "state c3 d3".
   */
  hold(pattern) {
    return this.page.evaluate(holdQuestions, pattern);
  }

  async release() {
    await this.hold("^$");
    await this.settle();
  }

  /** Activates a control, without waiting for the result. */
  async touch(selector) {
    const control = this.page.locator(selector).first();
    if (!this.byKeyboard) return this.hasTouch ? control.tap() : control.click();
    await control.waitFor();
    await control.press(selector.startsWith("input") ? "Space" : "Enter");
  }

  async press(...selectors) {
    for (const selector of selectors) {
      await this.touch(selector);
      await this.settle();
    }
  }

  async keys(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
    await this.settle();
  }

  async pick(...cells) {
    await this.press(...cells.map((cell) => `[data-cell=${cell}]`));
  }

  /** Makes a turn that is given in notation. */
  async play(turn) {
    const [, from, to, victim] = turn.match(/^(\w\d|.@)?(\w\d)(?:x(\w\d))?$/);
    if (from?.endsWith("@"))
      await this.press(
        ...((await this.has("#choices [aria-pressed=true]"))
          ? []
          : [`#hand-${from[0].toLowerCase()}`]),
      );
    else if (from && !(await this.has(`[data-cell=${from}].selected`))) await this.pick(from);
    await this.pick(to);
    if (victim) await this.pick(victim);
    else if (await this.has("#decline")) await this.press("#decline");
  }

  async playAny() {
    const before = (await this.turns()).length;
    while ((await this.turns()).length === before) {
      const marked = await this.page.evaluate(() =>
        [".victim", ".target", ".open", ".movable"].find((mark) => document.querySelector(mark)),
      );
      await this.press(marked);
    }
  }

  /** The turn that the board shows with this class. */
  drawn(kind) {
    return this.page.evaluate((kind) => {
      const turn = document.querySelector(`#arrows .${kind}`);
      const victim = turn?.querySelector("[data-victim]")?.dataset.victim;
      return turn && turn.dataset.turn + (victim ? `x${victim}` : "");
    }, kind);
  }

  async newGame({ preset, ...choices } = {}, opener = "#new-game") {
    await this.press(opener);
    if (preset) await this.page.selectOption("#preset", preset);
    for (const [name, value] of Object.entries(choices))
      await this.press(`input[name=${name}][value="${value}"]`);
    await this.press("#start");
  }

  async load(content) {
    const buffer = Buffer.from(
      typeof content === "string" || content instanceof Buffer ? content : JSON.stringify(content),
    );
    await this.page.setInputFiles("#file", { name: "game.txt", mimeType: "text/plain", buffer });
    await this.settle();
  }

  async save(opener = "#show-share", saver = "#save") {
    await this.press(opener);
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.press(saver)]);
    await this.keys("Escape");
    this.savedAs = download.suggestedFilename();
    return Buffer.concat(await (await download.createReadStream()).toArray());
  }

  async link(kind) {
    await this.press("#show-share");
    const link = await this.page.inputValue(`#${kind}-link`);
    await this.keys("Escape");
    return link;
  }

  has(selector) {
    return this.page.locator(selector).first().isVisible();
  }

  text(selector) {
    return this.page.textContent(selector);
  }

  /**
   * Asserts that an element holds these words of the visitor's language. Values that are not given
   * may be anything.
   */
  async reads(selector, key, values = {}) {
    const words = this.words[key].replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "\0");
    const pattern = words.replace(/[.*+?^$()[\]|\\]/g, "\\$&").replaceAll("\0", ".*");
    assert.match(await this.text(selector), new RegExp(pattern));
  }

  /** The listed turns of the main line, or of the variations. */
  turns(where = ".pair") {
    return this.page.$$eval(`#turns ${where} .turn`, (buttons) =>
      buttons.map((button) => button.dataset.turn),
    );
  }

  /** The cells that hold a piece. */
  pieces() {
    return this.page.$$eval(".cell:has(.piece:not(.fallen))", (cells) =>
      cells.map((cell) => cell.dataset.cell).sort(),
    );
  }

  /** The games in the browser's storage. */
  stored() {
    const read = () =>
      Object.entries(localStorage).flatMap(([key, text]) =>
        key.startsWith("nutcracker.game.") ? [JSON.parse(text)] : [],
      );
    return this.page.evaluate(read);
  }

  /** Replaces everything in the browser's storage with these games. */
  async startWith(games) {
    await this.page.evaluate((games) => {
      localStorage.clear();
      sessionStorage.clear();
      for (const game of games)
        localStorage.setItem(`nutcracker.game.${game.id}`, JSON.stringify(game));
    }, games);
    await this.reload();
  }

  async assertInView(selector) {
    const { x, y, width, height } = await this.page.locator(selector).first().boundingBox();
    const window = this.page.viewportSize();
    assert.ok(
      x >= 0 && y >= 0 && x + width <= window.width + 1 && y + height <= window.height + 1,
      `${selector} is out of view`,
    );
  }

  async shoot(name) {
    const { width } = this.page.viewportSize();
    const path = `${process.env.SCREENSHOTS}/${name}-${width}-${this.words === ENGLISH ? "en" : "uk"}.png`;
    if (process.env.SCREENSHOTS) await this.page.screenshot({ path, animations: "disabled" });
  }
}

let scenarios = 0;

/**
 * Defines a test that runs in one of the `WAYS`, which `options` may change. With ALL_WAYS set, it
 * runs in each of them.
 */
export function scenario(name, steps, { skip = false, ...options } = {}) {
  const own = WAYS[scenarios++ % 2][(Number(isSite) + (scenarios >> 1)) % 2];
  for (const usual of process.env.ALL_WAYS ? WAYS.flat() : [own]) {
    // A desktop's window cannot be as narrow as a phone.
    const way = { ...usual, ...(!isChromium && { viewport: DESKTOP, locale: "en" }), ...options };
    test(
      `${name} (${way.viewport.width} px, ${way.byKeyboard ? "keyboard" : "pointer"}, ${way.locale})`,
      { skip },
      async () => {
        const visitor = await Visitor.arrive(way);
        try {
          await steps(visitor, way);
        } finally {
          await visitor.leave();
        }
      },
    );
  }
}

/** For a scenario that needs tabs, scripts or a phone's window. */
export const IN_CHROMIUM = { skip: !isChromium };
