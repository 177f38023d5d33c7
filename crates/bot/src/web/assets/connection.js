// The way to the WebAssembly engine. In a browser it runs in a worker, so that a search never freezes the page.

/** @import { Ask } from "./instance.js" */

/** @type {Map<number, {resolve: (answer: unknown) => void, reject: (error: Error) => void}>} */
const waiting = new Map();
let asked = 0;
/** @type {Worker | null} */
let worker = null;

function startWorker() {
  const started = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  started.onmessage = ({ data: { id, answer, error } }) => {
    if (error) waiting.get(id)?.reject(Object.assign(new Error(error.message), error));
    else waiting.get(id)?.resolve(answer);
    waiting.delete(id);
  };
  // The next question starts another.
  started.onerror = () => {
    started.terminate();
    worker = null;
    const error = Object.assign(new Error("cannot start worker.js"), { code: "download", values: {} });
    waiting.forEach(({ reject }) => reject(error));
    waiting.clear();
  };
  return started;
}

/** @type {Ask} */
export async function ask(method, request = {}) {
  if (typeof Worker === "undefined") return (await import("./instance.js")).ask(method, request);
  worker ??= startWorker();
  const id = ++asked;
  worker.postMessage({ id, method, request });
  return new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
}
