// Creates an application in which npm has installed the output of `export --format js` as `my-bot`.
// SITE is an unused path, and NUTCRACKER is the program.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";

const { SITE, NUTCRACKER } = process.env;

export const app = `${SITE}-app`;
export const inApp = (command, ...words) =>
  execFileSync(command, words, { cwd: app, encoding: "utf8" });

mkdirSync(app);
writeFileSync(`${app}/package.json`, '{ "type": "module" }');
inApp(NUTCRACKER, "export", "builtin", "--format", "js", "--out", "export/my-bot");
export const archive = inApp("npm", "pack", "--silent", "./export/my-bot").trim();
inApp("npm", "install", "--silent", "--offline", "--no-audit", "--no-fund", `./${archive}`);
