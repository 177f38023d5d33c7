// Tests `export --format js` as a user gets it: packed and installed by npm, in Node and under
// bundlers.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import "./bundlers.js";
import { app, archive, inApp } from "./installed.js";
import { host } from "./support.js";

const ROUNDS = 5;
/** A search of this length cannot finish within a test. */
const ENDLESS = { turns: "c3", movetime: 3_600_000 };
const otherModel = new URL("../../models/full.safetensors", import.meta.url);

const { load } = await import(pathToFileURL(`${app}/node_modules/my-bot/nutcracker.js`));

test("the package is small, has no page, and its types and the manual's example hold", () => {
  assert.ok(statSync(`${app}/${archive}`).size < 2_500_000);
  assert.deepEqual(
    readdirSync(`${app}/node_modules/my-bot`).filter((name) => !name.endsWith(".js")),
    [
      "LICENSE-APACHE",
      "LICENSE-MIT",
      "README.md",
      "THIRD-PARTY-NOTICES.txt",
      "nutcracker.d.ts",
      "package.json",
    ],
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
  const [, own] = readFileSync(`${app}/node_modules/my-bot/README.md`, "utf8").match(
    /```js\n(.*?)```/s,
  );
  assert.match(inApp(process.execPath, "--input-type=module", "--eval", own), /^[a-f][1-5] /);
});

test("a cancelled search gives what it has found, and the bot goes on", async () => {
  const bot = await load();
  const found = await bot.analyze({ ...ENDLESS, signal: AbortSignal.timeout(1_500) });
  assert.ok(
    found.best === found.turns[0].turn && found.simulations > 0 && found.turns[0].prior > 0,
  );
  assert.equal(found.stopped, true);
  for (const options of [{ lines: 1 }, { lines: 3, level: 5 }]) {
    const { turns, stopped } = await bot.analyze({
      ...ENDLESS,
      ...options,
      signal: AbortSignal.timeout(1_500),
    });
    assert.ok(stopped && turns[0].pv[0] === turns[0].turn);
  }
  const first = new AbortController();
  const running = bot.analyze({ ...ENDLESS, signal: first.signal }).catch(() => {});
  await assert.rejects(bot.analyze({ ...ENDLESS, signal: AbortSignal.timeout(1) }), {
    name: "TimeoutError",
  });
  first.abort();
  await running;
  const whole = await bot.analyze({ sims: 50, signal: new AbortController().signal });
  assert.deepEqual([whole.simulations, whole.stopped], [50, undefined]);
  await assert.rejects(bot.analyze({ signal: first }), { code: "bad_request" });
  await bot.dispose();
});

test("a signal that is already aborted rejects at once, with its reason", async () => {
  const bot = await load();
  const reason = new Error("never mind");
  for (const options of [{}, { sims: 0 }, { level: 1 }, { lines: 2, only: "c3 d3" }]) {
    const call = bot
      .analyze({ ...options, signal: AbortSignal.abort(reason) })
      .catch((error) => error);
    assert.equal(await Promise.race([call, new Promise(setImmediate)]), reason);
  }
  await bot.dispose();
});

test("whenever a search is cancelled, it is marked or rejected, keeps to `only`, and the bot goes on", async () => {
  const bot = await load();
  const only = ["a1", "b2", "f5"];
  for (const options of [{ only }, { only, lines: 2 }, { only, level: 5, seed: 1 }, { lines: 3 }]) {
    for (const delay of [0, 1, 300]) {
      const controller = new AbortController();
      const call = bot.analyze({ ...ENDLESS, ...options, signal: controller.signal });
      if (delay > 0) await new Promise((resolve) => setTimeout(resolve, delay));
      controller.abort();
      const found = await call.catch((error) => assert.equal(error, controller.signal.reason));
      if (found)
        assert.ok(
          found.stopped && (!options.only || only.includes(found.best)),
          JSON.stringify(found),
        );
      assert.equal((await bot.analyze({ sims: 9 })).simulations, 9);
    }
  }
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
      assert.deepEqual(
        [bot.rules, (await bot.analyze({ turns: "G@c3", sims: 9 })).simulations],
        ["full", 9],
      );
      await bot.dispose();
    }
    await assert.rejects(load({ model: `${server.url}none` }), {
      code: "download",
      message: /404/,
    });
    await assert.rejects(load({ model: bytes.subarray(0, 999) }), { code: "bad_model" });
    await assert.rejects(load({ model: bytes, rules: "dara" }), { code: "other_rules" });
    await assert.rejects(load({ model: 7 }), { code: "bad_request" });
    const four = await load({ model: new URL("connect-four.safetensors", otherModel) });
    assert.equal((await four.analyze({ turns: "1 2 1 2 1 2", sims: 9 })).best, "1");
    await four.dispose();
  } finally {
    server.close();
  }
});

test("dispose ends what is under way, and leaves no worker behind", async () => {
  const workers = () => process.report.getReport().workers.length;
  const before = workers();
  const bot = await load();
  assert.equal(workers(), before + 1);
  const calls = [bot.analyze(ENDLESS), bot.state()].map((call) =>
    assert.rejects(call, { code: "disposed" }),
  );
  await new Promise((resolve) => setTimeout(resolve, 50));
  await Promise.all([bot.dispose(), ...calls]);
  await assert.rejects(bot.state(), { code: "disposed" });
  for (let round = 0; round < ROUNDS; round++) await (await load()).dispose();
  assert.equal(workers(), before);
});
