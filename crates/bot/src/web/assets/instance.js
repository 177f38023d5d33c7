// The WebAssembly engine on this thread, with the files that it finds beside this one.

/** @typedef {(method: string, request?: object) => Promise<any>} Ask */
/** @typedef {{name: string, rules: unknown, model: string}} Offer */
/** @typedef {{memory: WebAssembly.Memory, reserve: (bytes: number) => number, call: (method: number, request: number) => number, answer: () => number}} Exports */

/** @type {(message: string, code: string, values?: object) => Error} */
const failure = (message, code, values = {}) => Object.assign(new Error(message), { code, values });

/** @type {(name: string) => Promise<Uint8Array<ArrayBuffer>>} */
async function readFile(name) {
  const url = new URL(name, import.meta.url);
  // Named through a variable, so that a bundler for browsers does not look for it.
  const nodeFiles = "node:fs/promises";
  try {
    if (url.protocol === "file:") return await (await import(nodeFiles)).readFile(url);
    const response = await fetch(url);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw failure(`cannot read ${name}: ${/** @type {Error} */ (cause).message}`, "download");
  }
}

/** @type {(engine: Exports, method: string, request: object, attachment?: Uint8Array) => any} */
function call(engine, method, request, attachment = new Uint8Array()) {
  // JSON would turn NaN into null, which the engine takes for a key that is left out.
  const json = JSON.stringify(request, (_, value) =>
    typeof value === "number" && !Number.isFinite(value) ? String(value) : value,
  );
  const parts = [...[method, json].map((text) => new TextEncoder().encode(text)), attachment];
  let place = engine.reserve(parts.reduce((sum, part) => sum + part.length, 0)) >>> 0;
  for (const part of parts) {
    new Uint8Array(engine.memory.buffer).set(part, place);
    place += part.length;
  }
  const length = engine.call(parts[0].length, parts[1].length);
  const answer = JSON.parse(
    new TextDecoder().decode(new Uint8Array(engine.memory.buffer, engine.answer() >>> 0, length)),
  );
  if (answer.error) throw failure(answer.error, answer.code, answer.values);
  return answer;
}

async function start() {
  const [code, site] = await Promise.all(["nutcracker.wasm", "site.json"].map(readFile));
  const { instance } = await WebAssembly.instantiate(code, { host: { now: () => performance.now() } }).catch(
    (cause) => {
      throw failure(`cannot run nutcracker.wasm: ${cause.message}`, "unsupported");
    },
  );
  const engine = /** @type {Exports} */ (instance.exports);
  /** @type {Offer[]} */
  const offers = JSON.parse(new TextDecoder().decode(site)).presets;
  offers.forEach(({ rules }) => call(engine, "offer", { rules }));
  return { engine, offers };
}

/** @type {ReturnType<typeof start> | null} */
let started = null;

/** @type {Ask} */
export async function ask(method, request = {}) {
  started ??= start();
  const { engine, offers } = await started.catch((error) => {
    started = null;
    throw error;
  });
  // The engine has no chance of its own.
  const seed = /** @type {{seed?: unknown}} */ (request).seed ?? Math.floor(Math.random() * 2 ** 48);
  const seeded = method === "load" ? request : { ...request, seed };
  try {
    return call(engine, method, seeded);
  } catch (/** @type {any} */ error) {
    // After a trap, as when memory runs out, the instance cannot be trusted.
    if (error instanceof WebAssembly.RuntimeError) started = null;
    // A model is fetched when a search first needs it.
    const offer = error.code === "no_model" && offers.find(({ name }) => name === error.values.rules);
    if (!offer) throw error;
    call(engine, "model", { rules: offer.rules }, await readFile(offer.model));
    return call(engine, method, seeded);
  }
}
