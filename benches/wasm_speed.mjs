#!/usr/bin/env node
// Simulations a second of an exported site under Node against the program's, on one thread, in
// turns. The search is of the position after TURNS.
//
// Usage: benches/wasm_speed.mjs PROGRAM MODEL SITE TURNS

import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const ROUNDS = 5;
const SIMULATIONS = 100_000;

const [program, model, site, turns] = process.argv.slice(2);
const { load } = await import(pathToFileURL(resolve(site, "nutcracker.js")).href);

// One process makes all the searches, so that its memory is mapped already, as the worker's is.
const engine = spawn(program, ["ugi", model], { stdio: ["pipe", "pipe", "inherit"] });
const lines = createInterface(engine.stdout)[Symbol.asyncIterator]();

/** By the engine's own clock. */
async function nativeRate() {
  engine.stdin.write(`uginewgame\nposition startpos moves ${turns}\ngo nodes ${SIMULATIONS}\n`);
  let rate = 0;
  for (;;) {
    const { value: line } = await lines.next();
    if (line.startsWith("bestmove")) return rate;
    rate = Number(/ nps (\d+)/.exec(line)?.[1] ?? rate);
  }
}

const bot = await load();
let native = 0;
let wasm = 0;
for (let round = 0; round < ROUNDS; round++) {
  native = Math.max(native, await nativeRate());
  const started = performance.now();
  const { simulations } = await bot.analyze({ turns, sims: SIMULATIONS });
  wasm = Math.max(wasm, (1000 * simulations) / (performance.now() - started));
}
engine.stdin.end();
console.log(
  `${bot.rules}: native ${Math.round(native)}, WebAssembly ${Math.round(wasm)}, ratio ${(wasm / native).toFixed(2)}`,
);
