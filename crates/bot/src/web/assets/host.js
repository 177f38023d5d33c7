// What a browser and Node do differently: reading a file, and starting a worker.

/**
 * @typedef {object} Thread
 * @property {(message: unknown) => void} post
 * @property {(isAwaited: boolean) => void} hold Whether Node is kept running for it
 * @property {() => unknown} end
 */

/** @type {(message: string, code: string, values?: object) => Error} */
export const failure = (message, code, values = {}) => Object.assign(new Error(message), { code, values });

const isNode = Boolean(/** @type {any} */ (globalThis).process?.versions?.node) && typeof Worker === "undefined";

/**
 * Named through a variable, so that a bundler for browsers does not look for it.
 * @type {(name: string) => Promise<any>}
 */
const fromNode = (name) => import(/* @vite-ignore */ /* webpackIgnore: true */ `node:${name}`);

/** @type {(source: URL | string) => Promise<Uint8Array<ArrayBuffer>>} */
export async function readFile(source) {
  const scheme = /^[a-z]{2,}:/i.exec(String(source))?.[0];
  try {
    if (isNode && (scheme ?? "file:") === "file:")
      return await (await fromNode("fs/promises")).readFile(scheme ? new URL(source) : source);
    const response = await fetch(source);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw failure(`cannot read ${source}: ${/** @type {Error} */ (cause).message}`, "download");
  }
}

/** @type {(onMessage: (data: any) => void, onFailure: (error: Error) => void) => Promise<Thread>} */
export async function startThread(onMessage, onFailure) {
  /** @type {(error: {message?: string}) => void} A browser says nothing of a script that it could not fetch. */
  const fail = ({ message }) =>
    onFailure(failure(message ?? "cannot start worker.js", message ? "failure" : "download"));
  if (!isNode) {
    const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => onMessage(data);
    worker.onerror = fail;
    return { post: (message) => worker.postMessage(message), hold: () => {}, end: () => worker.terminate() };
  }
  const threads = await fromNode("worker_threads");
  const script = "./worker.js";
  // The flags of the caller's process may not suit a worker.
  const worker = new threads.Worker(new URL(script, /* @vite-ignore */ import.meta.url), { execArgv: [] });
  worker.on("message", onMessage).on("error", fail).unref();
  return {
    post: (message) => worker.postMessage(message),
    hold: (isAwaited) => (isAwaited ? worker.ref() : worker.unref()),
    end: () => worker.terminate(),
  };
}
