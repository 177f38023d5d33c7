// `export --format js`, as its user gets it: packed and installed by npm, in Node and in a page that Vite has built.
// SITE is a free path, and NUTCRACKER the program.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { build } from "vite";

import { Visitor, host } from "./support.js";

const { SITE, NUTCRACKER } = process.env;
const ROUNDS = 5;
/** No search of this length ends within a test. */
const ENDLESS = { turns: "c3", movetime: 3_600_000 };
const app = `${SITE}-app`;
const inApp = (command, ...words) => execFileSync(command, words, { cwd: app, encoding: "utf8" });
const otherModel = new URL("../../models/full.safetensors", import.meta.url);

mkdirSync(app);
writeFileSync(`${app}/package.json`, '{ "type": "module" }');
inApp(NUTCRACKER, "export", "builtin", "--format", "js", "--out", "export/my-bot");
const archive = inApp("npm", "pack", "--silent", "./export/my-bot").trim();
inApp("npm", "install", "--silent", "--offline", "--no-audit", "--no-fund", `./${archive}`);
const { load } = await import(pathToFileURL(`${app}/node_modules/my-bot/nutcracker.js`));

test("the package is small, has no page, and its types and the manual's example hold", () => {
  assert.ok(statSync(`${app}/${archive}`).size < 2_500_000);
  assert.deepEqual(
    readdirSync(`${app}/node_modules/my-bot`).filter((name) => !name.endsWith(".js")),
    ["LICENSE-APACHE", "LICENSE-MIT", "base.safetensors", "nutcracker.d.ts", "nutcracker.wasm", "package.json"],
  );
  const [example] = readFileSync(new URL("../../docs/exporting.md", import.meta.url), "utf8").match(
    /^import \{ load \} from "my-bot";.*?(?=```)/ms,
  );
  writeFileSync(`${app}/example.ts`, example);
  inApp(
    fileURLToPath(new URL("node_modules/.bin/tsc", import.meta.url)),
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "example.ts",
  );
  assert.match(inApp(process.execPath, "--input-type=module", "--eval", example), /^[a-f][1-5] /);
});

test("a cancelled search gives what it has found, and the bot goes on", async () => {
  const bot = await load();
  const found = await bot.analyze({ ...ENDLESS, signal: AbortSignal.timeout(1_500) });
  assert.ok(found.best === found.turns[0].turn && found.simulations > 0 && found.turns[0].prior > 0);
  const early = await bot.analyze({ ...ENDLESS, signal: AbortSignal.abort() }).catch(({ name }) => name);
  assert.ok(early === "AbortError" || early.simulations === 0);
  const first = new AbortController();
  const running = bot.analyze({ ...ENDLESS, signal: first.signal }).catch(() => {});
  await assert.rejects(bot.analyze({ ...ENDLESS, signal: AbortSignal.timeout(1) }), { name: "TimeoutError" });
  first.abort();
  await running;
  assert.equal((await bot.analyze({ sims: 50 })).simulations, 50);
  await assert.rejects(bot.analyze({ signal: first }), { code: "bad_request" });
  await bot.dispose();
});

test("a model comes from a URL, a path or bytes, with its own rules", async () => {
  const server = await host(fileURLToPath(new URL(".", otherModel)));
  const bytes = readFileSync(otherModel);
  const sources = [
    otherModel,
    fileURLToPath(otherModel),
    `${server.url}full.safetensors`,
    bytes,
    new Uint8Array(bytes).buffer,
  ];
  try {
    for (const model of sources) {
      const bot = await load({ model });
      assert.deepEqual([bot.rules, (await bot.analyze({ turns: "G@c3", sims: 9 })).simulations], ["full", 9]);
      await bot.dispose();
    }
    await assert.rejects(load({ model: `${server.url}none` }), { code: "download", message: /404/ });
    await assert.rejects(load({ model: bytes.subarray(0, 999) }), { code: "bad_model" });
    await assert.rejects(load({ model: bytes, rules: "dara" }), { code: "other_rules" });
    await assert.rejects(load({ model: 7 }), { code: "bad_request" });
  } finally {
    server.close();
  }
});

test("dispose ends what is under way, and leaves no worker behind", async () => {
  const workers = () => process.report.getReport().workers.length;
  const before = workers();
  const bot = await load();
  assert.equal(workers(), before + 1);
  const calls = [bot.analyze(ENDLESS), bot.state()].map((call) => assert.rejects(call, { code: "disposed" }));
  await new Promise((resolve) => setTimeout(resolve, 50));
  await Promise.all([bot.dispose(), ...calls]);
  await assert.rejects(bot.state(), { code: "disposed" });
  for (let round = 0; round < ROUNDS; round++) await (await load()).dispose();
  assert.equal(workers(), before);
});

test("it works in a page that Vite has built, off the page's thread", async () => {
  const script = `import { load } from "my-bot";
    const bot = await load();
    const { best } = await bot.analyze({ ...${JSON.stringify(ENDLESS)}, signal: AbortSignal.timeout(1_500) });
    document.body.textContent = [best, (await bot.analyze({ sims: 9 })).simulations].join(" ");
    await bot.dispose();
    document.body.dataset.busy = "false";`;
  writeFileSync(`${app}/index.html`, `<!doctype html><body><script type="module">${script}</script>`);
  await build({ root: app, base: "./", logLevel: "error" });
  const server = await host(`${app}/dist`);
  const me = await Visitor.arrive({ url: server.url }).finally(server.close);
  assert.match(await me.text("body").finally(() => me.leave()), /^[a-f][1-5] 9$/);
});
