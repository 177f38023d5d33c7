// Tests the npm package under each bundler, without special configuration, in Node and in Chromium.
// Unless ALL_WAYS is set, only the quick variants run.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";

import * as esbuild from "esbuild";
import * as vite8 from "vite";
import * as vite7 from "vite7";
import webpack from "webpack";

import { app, inApp } from "./installed.js";
import { Visitor, host } from "./support.js";

const QUICK = {};
const SLOW = { skip: !process.env.ALL_WAYS && "scripts/check_bundlers.sh runs it" };
const STRICT_POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";

// This script cancels a search, so the worker has to start twice.
const MAIN = `import { load } from "my-bot";

async function play() {
  const bot = await load();
  const { best, stopped } = await bot.analyze({ sims: 1e9, signal: AbortSignal.timeout(1_000) });
  const { simulations } = await bot.analyze({ turns: best, sims: 9 });
  await bot.dispose();
  return [best, stopped, simulations].join(" ");
}

export const outcome = play().catch(String).then((text) => {
  if (typeof document === "undefined") return console.log(text) ?? text;
  document.body.textContent = text;
  document.body.dataset.busy = "false";
});`;
const PLAYED = /^[a-f][1-5] true 9\s*$/;

const entry = `${app}/main.js`;
writeFileSync(entry, MAIN);
writeFileSync(
  `${app}/index.html`,
  '<!doctype html><body><script type="module" src="./main.js"></script>',
);

/**
 * A folder outside the application, so that a bundle cannot load files that it failed to include.
 */
const newFolder = () => mkdtempSync(`${process.env.SITE}-bundle-`);

async function shownAt(url) {
  const me = await Visitor.arrive({ url });
  // A visitor would count the worker's blob: URL as a request to another host.
  me.faults = me.faults.filter((fault) => !fault.startsWith("blob:"));
  return me.text("body").finally(() => me.leave());
}

/** The text that the folder's page shows. Without a `script`, the folder has its own page. */
async function shownBy(folder, { script, policy } = {}) {
  const page = script
    ? `<!doctype html><body>${script}`
    : readFileSync(`${folder}/index.html`, "utf8");
  const head = policy ? `<meta http-equiv="Content-Security-Policy" content="${policy}">` : "";
  writeFileSync(`${folder}/index.html`, page.replace("<!doctype html>", `$&${head}`));
  const server = await host(folder);
  return shownAt(server.url).finally(server.close);
}

const CLASSIC = '<script src="main.js"></script>';
const printedBy = (file) =>
  execFileSync(process.execPath, [file], { cwd: newFolder(), encoding: "utf8" });

async function withVite(vite, { build, ...others } = {}) {
  const outDir = newFolder();
  await vite.build({
    root: app,
    base: "./",
    logLevel: "error",
    build: { outDir, ...build },
    ...others,
  });
  return outDir;
}

async function withEsbuild(options) {
  const outdir = newFolder();
  const { warnings } = await esbuild.build({
    entryPoints: [entry],
    bundle: true,
    outdir,
    ...options,
  });
  assert.deepEqual(warnings, []);
  return outdir;
}

async function withWebpack(options) {
  const path = newFolder();
  const stats = await promisify(webpack)({ context: app, entry, output: { path }, ...options });
  assert.deepEqual(stats.toJson().errors, []);
  return path;
}

for (const [name, vite, buildPace] of [
  ["vite7", vite7, SLOW],
  ["vite", vite8, QUICK],
]) {
  const title = `Vite ${vite.version}`;

  test(`${title}: its dev server, for a browser`, name === "vite7" ? QUICK : SLOW, async () => {
    const options = { root: app, cacheDir: `node_modules/.${name}`, logLevel: "error" };
    const server = await vite.createServer({ ...options, server: { host: "127.0.0.1", port: 0 } });
    await server.listen();
    assert.match(await shownAt(server.resolvedUrls.local[0]).finally(() => server.close()), PLAYED);
  });

  test(`${title}: a build, for a browser, also under a strict policy`, buildPace, async () => {
    const folder = await withVite(vite);
    assert.match(await shownBy(folder), PLAYED);
    assert.match(await shownBy(folder, { policy: STRICT_POLICY }), PLAYED);
  });

  // By default, Vite leaves a package for Node to import. Many frameworks make Vite bundle it.
  for (const noExternal of [undefined, true]) {
    const how = noExternal ? ", with the package inside" : "";

    test(`${title}: its dev server, for Node${how}`, SLOW, () => {
      const options = {
        ssr: { noExternal },
        server: { middlewareMode: true, ws: false },
        appType: "custom",
      };
      const script = `const { createServer } = await import(${JSON.stringify(import.meta.resolve(name))});
        const server = await createServer({ ...${JSON.stringify(options)}, logLevel: "error" });
        await (await server.ssrLoadModule("/main.js")).outcome;
        await server.close();`;
      assert.match(inApp(process.execPath, "--input-type=module", "--eval", script), PLAYED);
    });

    test(`${title}: a build, for Node${how}`, SLOW, async () => {
      const outDir = noExternal ? newFolder() : `${app}/dist`;
      await withVite(vite, { ssr: { noExternal }, build: { ssr: entry, outDir } });
      writeFileSync(`${outDir}/package.json`, '{ "type": "module" }');
      assert.match(printedBy(`${outDir}/main.js`), PLAYED);
    });
  }
}

test(
  "esbuild: for a browser, with the notices, and a policy that forbids the worker is named",
  QUICK,
  async () => {
    const folder = await withEsbuild();
    assert.match(await shownBy(folder, { script: CLASSIC }), PLAYED);
    assert.match(readFileSync(`${folder}/main.js`, "utf8"), /Third-party notices/);
    assert.match(
      await shownBy(folder, { script: CLASSIC, policy: STRICT_POLICY }),
      /allow `worker-src blob:`/,
    );
    assert.match(
      await shownBy(folder, { script: CLASSIC, policy: `${STRICT_POLICY}; worker-src blob:` }),
      PLAYED,
    );
  },
);

test("esbuild: for a browser, as minified modules", SLOW, async () => {
  const folder = await withEsbuild({ format: "esm", splitting: true, minify: true });
  const script = '<script type="module" src="main.js"></script>';
  assert.match(await shownBy(folder, { script }), PLAYED);
  assert.match(
    await shownBy(folder, { script, policy: STRICT_POLICY }),
    /allow `worker-src blob:`/,
  );
});

test("esbuild: for Node", QUICK, async () => {
  assert.match(printedBy(`${await withEsbuild({ platform: "node" })}/main.js`), PLAYED);
});

test("esbuild: for Node, as a minified module", SLOW, async () => {
  const folder = await withEsbuild({
    platform: "node",
    format: "esm",
    minify: true,
    outExtension: { ".js": ".mjs" },
  });
  assert.match(printedBy(`${folder}/main.mjs`), PLAYED);
});

for (const mode of ["production", "development"]) {
  test(`webpack: for a browser, in ${mode}`, SLOW, async () => {
    const folder = await withWebpack({ mode });
    assert.match(await shownBy(folder, { script: CLASSIC }), PLAYED);
    // In development webpack's own code needs `eval`.
    if (mode === "development") return;
    assert.match(await shownBy(folder, { script: CLASSIC, policy: STRICT_POLICY }), PLAYED);
    const licences = readdirSync(folder).filter((file) => file.endsWith(".LICENSE.txt"));
    assert.match(
      licences.map((file) => readFileSync(`${folder}/${file}`)).join(),
      /Third-party notices/,
    );
  });

  test(`webpack: for Node, in ${mode}`, mode === "production" ? QUICK : SLOW, async () => {
    assert.match(printedBy(`${await withWebpack({ mode, target: "node" })}/main.js`), PLAYED);
  });
}
