// The connection to the WebAssembly engine. The engine runs in a worker, so that a search never
// blocks a page or Node.
//
// A worker cannot receive messages while it searches. So it posts an interim result now and then,
// and a search is cancelled by taking the last of those and terminating the worker. The next
// request starts a new worker.

import { readBytes, failure, startThread } from "./host.js";
import { ENGINE } from "./offers.js";

/** @import { Source, Thread } from "./host.js" */

/**
 * A model that the engine can play with. Without `rules`, the model's own rules apply.
 * @typedef {{name?: string, rules?: unknown, model: Source}} Offer
 */
/**
 * @typedef {object} Call
 * @property {(answer: any) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {(interim: unknown) => void} report
 */
/** @typedef {Record<string, unknown>} Fields The fields of a request. */

/** If a search is cancelled before it has any result, it gets this long to find one. */
const GRACE_MS = 75;

/** @type {Promise<WebAssembly.Module> | null} */
let compiled = null;

function compile() {
  compiled ??= readBytes(ENGINE)
    .then((code) => WebAssembly.compile(code))
    .catch((error) => {
      compiled = null;
      throw error.code === "download"
        ? error
        : failure(`cannot run nutcracker.wasm: ${error.message}`, "unsupported");
    });
  return compiled;
}

const disposed = () => failure("this bot has been disposed of", "disposed");

export class Connection {
  /** @type {Thread | null} */
  #thread = null;
  /**
   * The call that the worker is answering.
   * @type {Call | null}
   */
  #call = null;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #isDisposed = false;

  /** @param {Offer[]} offers */
  constructor(offers) {
    this.offers = offers.map((offer) => ({ ...offer }));
  }

  /** @type {(method: string, request?: Fields, signal?: AbortSignal) => Promise<any>} */
  ask(method, request = {}, signal) {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) throw signal.reason;
      const giveUp = () => setTimeout(() => reject(signal?.reason), GRACE_MS);
      signal?.addEventListener("abort", giveUp);
      const answer = this.#answer(method, request, signal);
      answer.then(resolve, reject).finally(() => signal?.removeEventListener("abort", giveUp));
    });
  }

  async dispose() {
    this.#isDisposed = true;
    this.offers = [];
    await this.#end(disposed());
  }

  /** @type {(method: string, request: Fields, signal?: AbortSignal) => Promise<any>} */
  async #answer(method, request, signal) {
    // The engine has no source of randomness, so it needs a seed.
    const seeded =
      method === "load"
        ? request
        : { ...request, seed: request.seed ?? Math.floor(Math.random() * 2 ** 48) };
    const work = async () => {
      if (method !== "analyze") return this.#send(method, seeded);
      if (!signal?.aborted) return this.#send(method, seeded, undefined, signal);
      // The search was cancelled while it was queued, so answer with the network's first choice.
      const firstChoice = await this.#send(method, { ...seeded, sims: 0 });
      return firstChoice.best === null ? firstChoice : { ...firstChoice, stopped: true };
    };
    try {
      return await this.#enqueue(work);
    } catch (/** @type {any} */ error) {
      // A model is fetched when a search first needs it.
      const offer =
        error?.code === "no_model" && this.offers.find(({ name }) => name === error.values.rules);
      if (!offer) throw error;
      const bytes = await readBytes(offer.model);
      return this.#enqueue(() => this.#sendModel(offer, bytes).then(work));
    }
  }

  /**
   * Runs `work` once the worker is free.
   * @type {(work?: () => Promise<unknown>) => Promise<any>}
   */
  #enqueue(work) {
    const outcome = this.#queue.then(() => this.#start()).then(work);
    this.#queue = outcome.catch(() => {});
    return outcome;
  }

  async #start() {
    if (this.#thread) return;
    if (this.#isDisposed) throw disposed();
    const module = await compile();
    /** @type {Thread} */
    const thread = await startThread(
      ({ interim, answer }) => {
        if (this.#thread !== thread) return;
        if (interim) {
          this.#call?.report(interim);
        } else if (answer.error) {
          this.#call?.reject(failure(answer.error, answer.code, answer.values));
        } else {
          this.#call?.resolve(answer);
        }
      },
      // After a trap, as when memory runs out, the instance cannot be trusted.
      (error) => this.#thread === thread && this.#end(error),
    );
    this.#thread = thread;
    thread.post({ module });
    try {
      for (const offer of this.offers) {
        if (offer.rules) await this.#send("offer", { rules: offer.rules });
        const isDue = !offer.rules || offer.model instanceof Uint8Array;
        if (isDue) await this.#sendModel(offer, await readBytes(offer.model));
      }
      if (this.#isDisposed) throw disposed();
    } catch (error) {
      this.#end(error);
      throw error;
    }
  }

  /** @type {(offer: Offer, bytes: Uint8Array<ArrayBuffer>) => Promise<void>} */
  async #sendModel(offer, bytes) {
    await this.#send("model", { rules: offer.rules }, bytes);
    // The engine has accepted the bytes, so keep them for the next worker.
    offer.model = bytes;
  }

  /**
   * @param {string} method
   * @param {object} request
   * @param {Uint8Array} [attachment]
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async #send(method, request, attachment, signal) {
    const thread = this.#thread;
    if (!thread) throw this.#isDisposed ? disposed() : failure("the worker has ended", "download");
    /** @type {unknown} */
    let found;
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let grace;
    const endSearch = () => {
      if (found) this.#call?.resolve(found);
      this.#end(signal?.reason);
      // Start a new worker now, so that the next search need not wait for it.
      this.#enqueue();
    };
    const cancel = () => {
      if (found) endSearch();
      else grace = setTimeout(endSearch, GRACE_MS);
    };
    /** @type {Call["report"]} */
    const report = (interim) => {
      found = interim;
      if (signal?.aborted) endSearch();
    };
    signal?.addEventListener("abort", cancel);
    thread.hold(true);
    try {
      return await new Promise((resolve, reject) => {
        this.#call = { resolve, reject, report };
        thread.post({ method, request, attachment });
      });
    } finally {
      clearTimeout(grace);
      signal?.removeEventListener("abort", cancel);
      if (this.#thread === thread) thread.hold(false);
    }
  }

  /** @type {(error?: unknown) => unknown} */
  #end(error) {
    const thread = this.#thread;
    this.#thread = null;
    this.#call?.reject(error);
    return thread?.end();
  }
}
