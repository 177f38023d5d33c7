// What a browser and Node do differently: reading a file, and starting a worker.

import { WORKER } from "./offers.js";

/**
 * Imports a module of the npm package, which holds a file deflated and in Base64.
 * @typedef {() => Promise<{default: string}>} Packed
 */
/** @typedef {URL | string | Uint8Array<ArrayBuffer> | Packed} Source */

/**
 * @typedef {object} Thread
 * @property {(message: unknown) => void} post
 * @property {(isAwaited: boolean) => void} hold Sets whether the worker keeps Node running
 * @property {() => unknown} end
 */

/** @type {(message: string, code: string, values?: object) => Error} */
export const failure = (message, code, values = {}) =>
  Object.assign(new Error(message), { code, values });

const isNode =
  Boolean(/** @type {any} */ (globalThis).process?.versions?.node) && typeof Worker === "undefined";

/**
 * Imports one of Node's modules. The name is computed, so that a bundler for browsers does not try
 * to resolve it.
 * @type {(name: string) => Promise<any>}
 */
const fromNode = (name) => import(/* @vite-ignore */ /* webpackIgnore: true */ `node:${name}`);

/** @type {(source: Source) => Promise<Uint8Array<ArrayBuffer>>} */
export async function readBytes(source) {
  if (source instanceof Uint8Array) return source;
  return typeof source === "function" ? unpack(source) : readFile(source);
}

/** @type {(source: Packed) => Promise<Uint8Array<ArrayBuffer>>} */
async function unpack(source) {
  const module = await source().catch((cause) => {
    throw failure(`cannot load a part of the package: ${cause.message}`, "download");
  });
  const letters = atob(module.default);
  const deflated = new Uint8Array(letters.length);
  for (let index = 0; index < letters.length; index++) deflated[index] = letters.charCodeAt(index);
  const stream = new Response(deflated).body?.pipeThrough(new DecompressionStream("deflate"));
  const inflated = await new Response(stream).arrayBuffer();
  return new Uint8Array(inflated);
}

/** @type {(source: URL | string) => Promise<Uint8Array<ArrayBuffer>>} */
async function readFile(source) {
  const scheme = /^[a-z]{2,}:/i.exec(String(source))?.[0];
  try {
    if (isNode && (scheme ?? "file:") === "file:") {
      const fs = await fromNode("fs/promises");
      return await fs.readFile(scheme ? new URL(source) : source);
    }
    const response = await fetch(source);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw failure(`cannot read ${source}: ${/** @type {Error} */ (cause).message}`, "download");
  }
}

/**
 * Fails where the page's Content-Security-Policy forbids such a worker.
 * @type {(text: string) => Promise<Worker>}
 */
async function workerOfText(text) {
  const url = URL.createObjectURL(
    new Blob([text, "\npostMessage('started');"], { type: "text/javascript" }),
  );
  try {
    const worker = new Worker(url);
    await new Promise((resolve, reject) => {
      worker.onmessage = resolve;
      worker.onerror = reject;
    });
    return worker;
  } finally {
    URL.revokeObjectURL(url);
  }
}

/**
 * Vite's build and webpack recognise exactly this expression, and copy the file into their output.
 * Other bundlers do not.
 */
const workerOfFile = () => new Worker(new URL("./worker.js", import.meta.url), { type: "module" });

const isPackage = typeof WORKER === "string";
const POLICY_ADVICE = "; allow `worker-src blob:` in the page's Content-Security-Policy";
const cannotStart = () =>
  failure(`cannot start worker.js${isPackage ? POLICY_ADVICE : ""}`, "download");

/** @type {() => Promise<Worker>} */
async function browserWorker() {
  if (typeof WORKER !== "string") return workerOfFile();
  try {
    return await workerOfText(WORKER).catch(workerOfFile);
  } catch {
    throw cannotStart();
  }
}

/**
 * @type {(onMessage: (data: any) => void, onFailure: (error: Error) => void) => Promise<Thread>}
 */
export async function startThread(onMessage, onFailure) {
  /**
   * A browser gives no message for a script that it could not fetch.
   * @type {(error: {message?: string}) => void}
   */
  const fail = ({ message }) => onFailure(message ? failure(message, "failure") : cannotStart());
  if (!isNode) {
    const worker = await browserWorker();
    worker.onmessage = ({ data }) => onMessage(data);
    worker.onerror = fail;
    return {
      post: (message) => worker.postMessage(message),
      hold: () => {},
      end: () => worker.terminate(),
    };
  }
  const threads = await fromNode("worker_threads");
  // The flags of the caller's process may not suit a worker.
  const worker = new threads.Worker(WORKER, { eval: isPackage, execArgv: [] });
  worker.on("message", onMessage).on("error", fail).unref();
  return {
    post: (message) => worker.postMessage(message),
    hold: (isAwaited) => (isAwaited ? worker.ref() : worker.unref()),
    end: () => worker.terminate(),
  };
}
