// Tests `nutcracker.js` in Node, and compares it with the program. SITE is an export of `builtin`,
// and NUTCRACKER is the program.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import {
  copyFileSync,
  cpSync,
  readFileSync,
  readdirSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";

const { SITE, NUTCRACKER } = process.env;
const repository = (path) => new URL(`../../${path}`, import.meta.url);
const vectors = (name) =>
  readFileSync(repository(`tests/vectors/${name}`), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const moduleOf = (folder) => import(pathToFileURL(`${folder}/nutcracker.js`));
const program = (...words) => execFileSync(NUTCRACKER, words, { encoding: "utf8" });
const outcome = ({ ending }) => [ending?.result ?? null, ending?.reason ?? null];
const { load } = await moduleOf(SITE);

function copyOfSite(name) {
  cpSync(SITE, `${SITE}-${name}`, { recursive: true });
  return `${SITE}-${name}`;
}

test("the rules' vectors give the same legal turns and results", async () => {
  // These games have rules for which there is no model, but `state` does not need one.
  const games = [...vectors("games.jsonl"), ...vectors("house-rules.jsonl")];
  const { Connection } = await import(pathToFileURL(`${SITE}/connection.js`));
  const connection = new Connection(games.map(({ rules }) => ({ rules })));
  const ask = (method, request) => connection.ask(method, request);
  for (const { rules, turns, legal_counts, final, result, reason } of games) {
    for (const [count, expected] of legal_counts.entries()) {
      const { legal } = await ask("state", {
        rules,
        turns: turns.split(" ").slice(0, count).join(" "),
      });
      assert.equal(legal.length, expected);
    }
    const state = await ask("state", { rules, turns });
    assert.deepEqual([state.position, ...outcome(state)], [final, result, reason]);
  }
  const bot = await load();
  for (const { name, preset, position, legal, result, reason } of vectors("positions.jsonl")) {
    const state = await bot.state({ rules: preset, position });
    assert.deepEqual(
      [state.legal.sort(), ...outcome(state)],
      [(legal ?? "").split(" ").filter(Boolean).sort(), result, reason],
      name,
    );
  }
});

test("the network's values agree with the program's, in the fields of `analyze --json`", async () => {
  const players = [];
  for (const rules of ["base", "generals", "fortress", "full", "dara"])
    players.push([await load({ rules }), `${SITE}/${rules}.safetensors`]);
  const mixing = `${SITE}-mixing`;
  const fixture = fileURLToPath(repository("tests/fixtures/v6/mixing.safetensors"));
  program("export", fixture, "--format", "web", "--out", mixing);
  const weights = readdirSync(mixing).find((name) => name.endsWith(".safetensors"));
  players.push([await (await moduleOf(mixing)).load(), `${mixing}/${weights}`]);
  for (const [bot, model] of players) {
    const turns = [];
    while (!(await bot.state({ turns })).ending)
      turns.push((await bot.analyze({ turns, level: 2, seed: 1 })).best);
    const { positions } = await bot.state({ turns });
    writeFileSync(`${SITE}-positions`, positions.join("\n"));
    const lines = program(
      "analyze",
      model,
      "--sims",
      "0",
      "--json",
      "--positions",
      `${SITE}-positions`,
    );
    for (const expected of lines
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))) {
      const found = await bot.analyze({ position: expected.position, sims: 0 });
      assert.deepEqual(Object.keys(found), Object.keys(expected));
      const numbers = ({ value, win, draw, loss, turns }) => [
        value,
        win,
        draw,
        loss,
        ...turns.map(({ prior }) => prior).sort((left, right) => left - right),
      ];
      numbers(found).forEach((number, index) =>
        assert.ok(Math.abs(number - numbers(expected)[index]) <= 0.002, expected.position),
      );
    }
  }
});

test("a search ends at its limit, and a level varies by seed", async () => {
  const bot = await load();
  assert.equal((await bot.analyze({ turns: "c3 d3", sims: 800 })).simulations, 800);
  assert.ok((await bot.analyze({ movetime: 50 })).simulations > 0);
  const firstTurns = (seeds) =>
    Promise.all(seeds.map(async (seed) => (await bot.analyze({ level: 1, seed })).best));
  assert.equal(new Set(await firstTurns([5, 5, "5"])).size, 1);
  assert.ok(new Set(await firstTurns(Array(80).fill(undefined))).size >= 5);
});

test("`lines` and `only` pick the turns that get a line, whatever the other options", async () => {
  const bot = await load();
  const only = ["a1", "b2", "f5"];
  for (const limit of [
    { sims: 0 },
    { sims: 90 },
    { movetime: 20 },
    { sims: 90, movetime: 5_000 },
  ]) {
    for (const level of [undefined, 1, 4, 5]) {
      for (const [picks, count] of [
        [{ lines: 1 }, 1],
        [{ lines: 3 }, 3],
        [{ only }, 3],
        [{ only: only.join(" "), lines: 2 }, 2],
      ]) {
        const request = { turns: "c3", ...limit, level, seed: 7, ...picks };
        const found = await bot.analyze(request);
        const lined = found.turns.filter(({ pv }) => pv);
        assert.equal(lined.length, count, JSON.stringify(request));
        assert.ok(lined.every(({ turn, pv }) => turn === pv[0]) && !found.stopped);
        if (picks.only)
          assert.ok(
            [found.best, ...found.turns.map(({ turn }) => turn)].every((turn) =>
              only.includes(turn),
            ),
          );
        if (!limit.movetime) assert.deepEqual(await bot.analyze(request), found);
      }
    }
  }
});

test("bad input gets the same cause as on the command line", async () => {
  const rejectsLike = (attempt, code, ...words) =>
    assert.rejects(attempt, (error) => {
      const { stderr } = spawnSync(NUTCRACKER, ["analyze", ...words], { encoding: "utf8" });
      assert.ok(
        stderr.includes(error.message.replace(/^.*?: /, "")),
        `${error.message}\n${stderr}`,
      );
      return error.code === code;
    });
  const bot = await load();
  await rejectsLike(bot.analyze({ turns: "c3 c3" }), "cell_taken", "--turns", "c3 c3");
  await rejectsLike(bot.state({ position: "6/6 w p 0" }), "row_count", "--position", "6/6 w p 0");
  await rejectsLike(bot.analyze({ sims: 0.5 }), "bad_request", "--sims", "0.5");
  await rejectsLike(
    bot.analyze({ turns: "c3", only: ["c3"] }),
    "cell_taken",
    "--turns",
    "c3",
    "--only",
    "c3",
  );
  await rejectsLike(bot.analyze({ lines: 0 }), "bad_request", "--lines", "0");
  await assert.rejects(bot.analyze({ only: [] }), { code: "bad_request", message: /needs a turn/ });
  await rejectsLike(load({ rules: "chess" }), "bad_rules", "--rules", "chess");
  const folder = copyOfSite("broken");
  truncateSync(`${folder}/base.safetensors`, 1_000);
  copyFileSync(`${folder}/full.safetensors`, `${folder}/generals.safetensors`);
  const broken = await moduleOf(folder);
  await rejectsLike(broken.load(), "bad_model", `${folder}/base.safetensors`);
  await assert.rejects(broken.load({ rules: "generals" }), {
    code: "bad_model",
    message: /rules\.fortress is/,
  });
  assert.ok((await (await broken.load({ rules: "dara" })).analyze({ sims: 10 })).best);
});

test("a key or a number that would be dropped is an error", async () => {
  const bot = await load();
  await assert.rejects(bot.analyze({ turn: "c3" }), {
    code: "bad_request",
    message: /did you mean `turns`/,
  });
  await assert.rejects(bot.state({ text: "c3" }), { code: "bad_request", message: /`text`/ });
  await assert.rejects(bot.analyze({ sims: NaN }), { code: "bad_request", message: /`NaN`/ });
  await assert.rejects(load({ rule: "full" }), { code: "bad_request", message: /`rule`/ });
  assert.equal(
    (await bot.analyze({ rules: "full", turns: "G@c3", sims: 0 })).position,
    "6/6/2G3/6/6 b p 0",
  );
});

test("a site for one preset is under 4 MB compressed, and the manual's example runs on it", () => {
  const folder = `${SITE}-base`;
  program("export", "builtin:base", "--format", "web", "--out", folder);
  const bytes = readdirSync(folder).reduce(
    (sum, name) => sum + gzipSync(readFileSync(`${folder}/${name}`)).length,
    0,
  );
  assert.ok(bytes < 4_000_000, `${bytes} bytes`);
  const [, example] = readFileSync(repository("docs/exporting.md"), "utf8").match(
    /```js\n(.*?)```/s,
  );
  writeFileSync(`${folder}/example.js`, example);
  assert.match(
    execFileSync(process.execPath, [`${folder}/example.js`], { encoding: "utf8" }),
    /^[a-f][1-5] .* 28\n$/,
  );
});
