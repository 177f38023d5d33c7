#!/usr/bin/env node
// Simulations a second of an exported site under Node against the program's, on one thread, in
// turns. Usage: benches/wasm_speed.mjs PROGRAM SITE

import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

const ROUNDS = 5;
const SIMULATIONS = 200_000;
const OPENING = "c3 d3 c2 c4 b3 d2";

const [program, site] = process.argv.slice(2);
const { load } = await import(pathToFileURL(resolve(site, "nutcracker.js")).href);

/** @type {(rules: string) => number} By the engine's own clock, which leaves out its start. */
function nativeRate(rules) {
  const input = `position startpos moves ${OPENING}\ngo nodes ${SIMULATIONS}\n`;
  const lines = execFileSync(program, ["ugi", "--rules", rules], { input, encoding: "utf8" });
  return Number([...lines.matchAll(/ nps (\d+)/g)].at(-1)?.[1]);
}

for (const rules of ["base", "full"]) {
  const bot = await load({ rules });
  let native = 0;
  let wasm = 0;
  for (let round = 0; round < ROUNDS; round++) {
    native = Math.max(native, nativeRate(rules));
    const started = performance.now();
    const { simulations } = await bot.analyze({ turns: OPENING, sims: SIMULATIONS });
    wasm = Math.max(wasm, (1000 * simulations) / (performance.now() - started));
  }
  console.log(
    `${rules}: native ${Math.round(native)}, WebAssembly ${Math.round(wasm)}, ratio ${(wasm / native).toFixed(2)}`,
  );
}
