// Playwright cannot drive the Firefox and WebKit that a system installs. This implements as much of
// Playwright's interface as the main tests need, over WebDriver. The file server injects the
// scripts that Playwright would.

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

import { Builder, By, Key } from "selenium-webdriver";
import { findFreePort } from "selenium-webdriver/net/portprober.js";

const PATIENCE_MS = 60_000;
const BROWSERS = {
  firefox: {
    driver: (port) => ["geckodriver", ["--port", port]],
    capabilities: {
      browserName: "firefox",
      "moz:firefoxOptions": { args: ["-headless"], binary: process.env.FIREFOX },
    },
  },
  webkit: {
    driver: (port) => ["WebKitWebDriver", [`--port=${port}`]],
    capabilities: { browserName: "MiniBrowser" },
  },
};

/** Runs before the page's own scripts. */
export function standInForPlaywright() {
  delete Navigator.prototype.serviceWorker;
  const blobs = new Map();
  URL.createObjectURL = (blob) => (blobs.set(`blob:${blobs.size}`, blob), `blob:${blobs.size - 1}`);
  HTMLAnchorElement.prototype.click = async function () {
    globalThis.downloaded = { name: this.download, text: await blobs.get(this.href).text() };
  };
  addEventListener("error", ({ message }) => sessionStorage.setItem("test.fault", message));
}

const keyOf = (name) =>
  Key[
    name
      .replace(/(?<=.)[A-Z]/g, "_$&")
      .toUpperCase()
      .replace("ENTER", "RETURN")
  ];

async function eventually(work) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      const result = await work();
      if (result) return result;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    if (Date.now() > deadline) throw new Error(`waited in vain for ${work}`);
    await sleep(20);
  }
}

function pageOf(driver, folder) {
  let viewport;
  const evaluate = (work, argument) =>
    driver.executeScript(`return (${work})(arguments[0])`, argument ?? null);
  const on = (selector, work, argument) =>
    driver.executeScript(
      `return (${work})(document.querySelector(arguments[0]), arguments[1])`,
      selector,
      argument ?? null,
    );
  const isVisible = (selector) =>
    on(selector, (found) =>
      Boolean(found?.checkVisibility() && found.getBoundingClientRect().height),
    );
  const find = (selector) => driver.findElement(By.css(selector));
  const press = (key) => driver.actions().sendKeys(keyOf(key)).perform();
  const focus = (selector) => on(selector, (found) => found.focus());
  const scrollTo = (selector) =>
    on(selector, (found) => found.scrollIntoView({ block: "nearest" }));
  const isDisabled = (selector) =>
    on(selector, (found) => found.getAttribute("aria-disabled") === "true");
  const locator = (selector) => ({
    first: () => locator(selector),
    waitFor: () => eventually(() => isVisible(selector)),
    click: () =>
      eventually(() =>
        scrollTo(selector)
          .then(() => find(selector).click())
          .then(() => true),
      ),
    press: (key) => focus(selector).then(() => press(key)),
    isVisible: () => isVisible(selector),
    count: async () => (await driver.findElements(By.css(selector))).length,
    boundingBox: () => on(selector, (found) => found.getBoundingClientRect().toJSON()),
    scrollIntoViewIfNeeded: () => scrollTo(selector),
  });
  return {
    evaluate,
    locator,
    focus,
    isDisabled,
    isEnabled: async (selector) => !(await isDisabled(selector)),
    keyboard: { press },
    goto: (url) => driver.get(url),
    // Firefox's own `refresh` bypasses the service worker.
    reload: async () => driver.get(await driver.getCurrentUrl()),
    textContent: (selector) => on(selector, (found) => found.textContent),
    inputValue: (selector) => on(selector, (found) => found.value),
    $$eval: (selector, work) =>
      driver.executeScript(
        `return (${work})([...document.querySelectorAll(arguments[0])])`,
        selector,
      ),
    fill: (selector, text) =>
      find(selector)
        .clear()
        .then(() => find(selector).sendKeys(text)),
    selectOption: (selector, value) =>
      on(
        selector,
        (list, value) =>
          Object.assign(list, { value }).dispatchEvent(new Event("change", { bubbles: true })),
        value,
      ),
    waitForSelector: (selector) => locator(selector).waitFor(),
    screenshot: async ({ path }) => writeFileSync(path, await driver.takeScreenshot(), "base64"),
    viewportSize: () => viewport,
    async dragAndDrop(from, to) {
      await driver
        .actions()
        .move({ origin: await find(from) })
        .press()
        .move({ origin: await find(to) })
        .release()
        .perform();
    },
    async setViewportSize({ width, height }) {
      const window = driver.manage().window();
      await window.setRect({ width, height });
      const [innerWidth, innerHeight] = await evaluate(() => [
        globalThis.innerWidth,
        globalThis.innerHeight,
      ]);
      await window.setRect({ width: 2 * width - innerWidth, height: 2 * height - innerHeight });
      viewport = await evaluate(() => ({
        width: globalThis.innerWidth,
        height: globalThis.innerHeight,
      }));
    },
    async setInputFiles(selector, { name, buffer }) {
      writeFileSync(`${folder}/${name}`, buffer);
      await find(selector).sendKeys(`${folder}/${name}`);
    },
    async waitForEvent() {
      const take = () => [window.downloaded, delete window.downloaded][0];
      const { name, text } = await eventually(() => evaluate(take));
      return {
        suggestedFilename: () => name,
        createReadStream: () => ({ toArray: () => [Buffer.from(text)] }),
      };
    },
  };
}

/** All the contexts of this browser share one window. */
export async function launch(name) {
  const { driver: command, capabilities } = BROWSERS[name];
  const port = await findFreePort("127.0.0.1");
  const server = spawn(...command(String(port)), { stdio: "ignore" });
  const address = `http://127.0.0.1:${port}`;
  await eventually(() => fetch(`${address}/status`));
  const driver = await new Builder().usingServer(address).withCapabilities(capabilities).build();
  await driver.manage().setTimeouts({ script: 2 * PATIENCE_MS });
  const folder = mkdtempSync(`${tmpdir()}/nutcracker-`);
  const page = pageOf(driver, folder);
  const nothing = () => context;
  const context = { pages: () => [page], newPage: () => page };
  for (const idle of [
    "setDefaultTimeout",
    "addInitScript",
    "on",
    "removeAllListeners",
    "unrouteAll",
    "setOffline",
  ])
    context[idle] = nothing;
  return {
    newContext: () => context,
    async close() {
      await driver.quit();
      server.kill();
      rmSync(folder, { recursive: true });
    },
  };
}
