// The page's side of the service worker. It tracks which presets can be played offline, and
// switches to a new export.

import { element, write } from "./dom.js";
import { isSite } from "./engine.js";
import { inform } from "./notice.js";
import { OFFERS } from "./offers.js";
import { word } from "./words.js";

const workers = isSite ? navigator.serviceWorker : undefined;
/**
 * The presets whose models are cached.
 * @type {Set<string | undefined>}
 */
const ready = new Set();
let inPlay = "";
let isFetching = false;

/** @type {(worker: ServiceWorker, message: object) => Promise<boolean>} */
const ask = (worker, message) =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => resolve(data);
    worker.postMessage(message, [port2]);
  });

/**
 * Registers the service worker. If a new export is waiting and no other tab is open, that export
 * takes over and the page reloads.
 */
export async function startCaching() {
  if (!workers) return;
  const announce = () => workers.controller && inform(() => word("new_version"));
  const { waiting } = (await workers.getRegistration().catch(() => {})) ?? {};
  if (waiting && workers.controller) {
    workers.oncontrollerchange = () => location.reload();
    if (!(await ask(waiting, {}))) announce();
  }
  const registration = await workers.register("offline.js").catch(() => {});
  const watch = () => {
    const next = registration?.installing;
    next?.addEventListener("statechange", () => next.state === "installed" && announce());
  };
  registration?.addEventListener("updatefound", watch);
  watch();
  addEventListener("online", fetchModels);
}

/** Caches the models one at a time, starting with the one in play. */
async function fetchModels() {
  if (!workers || isFetching) return;
  isFetching = true;
  const { active } = await workers.ready;
  draw();
  const missing = () => OFFERS.filter(({ name }) => !ready.has(name));
  while (active && missing().length > 0) {
    const { name, model } = missing().find((offer) => offer.name === inPlay) ?? missing()[0];
    if (!(await ask(active, { keep: String(model).split("/").pop() }))) break;
    ready.add(name);
    draw();
  }
  isFetching = false;
}

function draw() {
  let state = "not_yet";
  if (ready.size === OFFERS.length) state = "all";
  else if (ready.has(inPlay)) state = "this";
  element("offline").hidden = !workers;
  element("offline").dataset.state = state;
  write(element("offline"), word(`offline_${state}`));
}

/** @type {(preset: string) => void} */
export function drawCaching(preset) {
  const isAnother = preset !== inPlay;
  inPlay = preset;
  if (isAnother) fetchModels();
  draw();
}
