#!/usr/bin/env node
// How soon a cancelled search of an exported package answers, and its memory over many rounds of
// `load` and `dispose`. Usage: node --expose-gc benches/package.mjs PACKAGE

import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const CANCELS = 100;
const ROUNDS = 1_000;

const { load } = await import(pathToFileURL(resolve(process.argv[2], "nutcracker.js")).href);

const bot = await load();
const delays = [];
let rejected = 0;
for (let count = 0; count < CANCELS; count++) {
  const controller = new AbortController();
  const answer = bot.analyze({ movetime: 60_000, signal: controller.signal });
  await sleep(2 * count);
  const cancelled = performance.now();
  controller.abort();
  await answer.catch(() => rejected++);
  delays.push(performance.now() - cancelled);
}
await bot.dispose();
delays.sort((left, right) => left - right);
console.log(
  `a cancelled search answers after ${delays[CANCELS / 2].toFixed(1)} ms, and at most ${delays.at(-1).toFixed(1)}`,
);

console.log(`${rejected} of ${CANCELS} had found nothing by then`);

for (let round = 1; round <= ROUNDS; round++) {
  await (await load()).dispose();
  if (round % (ROUNDS / 5) > 0) continue;
  globalThis.gc?.();
  console.log(`after ${round} rounds: ${Math.round(process.memoryUsage.rss() / 2 ** 20)} MB`);
}
