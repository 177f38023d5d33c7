// The WebAssembly engine, in a worker of a browser or of Node. The first message is the compiled
// module.

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {(bytes: number) => number} reserve Returns the address at which to write a call
 * @property {(method: number, request: number) => number} call Takes and returns lengths in bytes
 * @property {() => number} answer Returns the address of the last answer
 */

/** @type {(engine: Exports, address: number, length: number) => any} */
const readJson = (engine, address, length) =>
  JSON.parse(new TextDecoder().decode(new Uint8Array(engine.memory.buffer, address >>> 0, length)));

/** @type {(engine: Exports, method: string, request: object, attachment?: Uint8Array) => any} */
function call(engine, method, request, attachment = new Uint8Array()) {
  // JSON would turn NaN into null, which the engine treats as an absent key.
  const json = JSON.stringify(request, (_, value) =>
    typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))
      ? String(value)
      : value,
  );
  const parts = [...[method, json].map((text) => new TextEncoder().encode(text)), attachment];
  let address = engine.reserve(parts.reduce((sum, part) => sum + part.length, 0)) >>> 0;
  for (const part of parts) {
    new Uint8Array(engine.memory.buffer).set(part, address);
    address += part.length;
  }
  const length = engine.call(parts[0].length, parts[1].length);
  return readJson(engine, engine.answer(), length);
}

/** @param {{onmessage: unknown, postMessage: (message: unknown) => void}} port */
function serve(port) {
  /** @type {Exports} */
  let engine;
  const host = {
    now: () => performance.now(),
    /** @type {(address: number, length: number) => void} */
    report: (address, length) => port.postMessage({ interim: readJson(engine, address, length) }),
  };
  port.onmessage = (
    /** @type {MessageEvent} */ { data: { module, method, request, attachment } },
  ) => {
    if (module) {
      engine = /** @type {Exports} */ (new WebAssembly.Instance(module, { host }).exports);
    } else {
      port.postMessage({ answer: call(engine, method, request, attachment) });
    }
  };
}

// The name is in a variable, so that a bundler for browsers does not try to resolve it.
const nodeThreads = "node:worker_threads";
if ("postMessage" in globalThis) {
  serve(globalThis);
} else {
  import(/* @vite-ignore */ /* webpackIgnore: true */ nodeThreads).then(({ parentPort }) =>
    serve(parentPort),
  );
}
