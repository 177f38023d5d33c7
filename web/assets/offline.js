// A service worker: after the first visit, the site needs no network. `export` fills in the two
// constants.

const VERSION = "{version}";
/**
 * The hash of each file, which the browser checks before the file is cached.
 * @type {Record<string, string>}
 */
const FILES = {};

/** @type {any} The page's types do not know a service worker's globals. */
const scope = self;
// Several sites may share an origin, and so its caches.
const CACHE_PREFIX = `nutcracker ${scope.registration.scope} `;
const CACHE = CACHE_PREFIX + VERSION;
const MODELS = Object.keys(FILES).filter((file) => file.endsWith(".safetensors"));

/** @type {Map<string, Promise<void>>} */
const downloads = new Map();

/** @type {(file: string) => Promise<void>} */
async function download(file) {
  const integrity = FILES[file];
  // The browser's own cache may hold a damaged copy, or one of another export.
  const response = await fetch(file, { integrity }).catch(() =>
    fetch(file, { integrity, cache: "reload" }),
  );
  // Some hosts redirect index.html to its folder, and a browser refuses to navigate to a response
  // that is marked as redirected. So cache a copy.
  const cache = await caches.open(CACHE);
  await cache.put(file, new Response(response.body, response));
}

/** @type {(file: string) => Promise<Response | undefined>} */
async function keep(file) {
  const find = () => caches.match(file, { cacheName: CACHE });
  const kept = await find();
  if (kept) return kept;
  if (!downloads.has(file)) downloads.set(file, download(file));
  await downloads.get(file)?.finally(() => downloads.delete(file));
  return find();
}

/**
 * On a first visit, the models are cached later, when the page asks for them. An update caches
 * everything at once, so that whatever worked offline before still does.
 */
function install() {
  const isNeeded = (/** @type {string} */ file) =>
    scope.registration.active || !MODELS.includes(file);
  return Promise.all(Object.keys(FILES).filter(isNeeded).map(keep));
}

async function activate() {
  const outdated = (await caches.keys()).filter(
    (name) => name.startsWith(CACHE_PREFIX) && name !== CACHE,
  );
  await Promise.all(outdated.map((name) => caches.delete(name)));
  await scope.clients.claim();
}

/** @param {any} message */
async function handleMessage({ data, ports }) {
  if (data.keep) return ports[0].postMessage(await keep(data.keep).then(Boolean, () => false));
  // Take over only if no other tab is open, as it would mix its old code with the new files.
  const clients = await scope.clients.matchAll({ includeUncontrolled: true });
  const isAlone = clients.filter(isOfSite).length <= 1;
  ports[0].postMessage(isAlone);
  if (isAlone) await scope.skipWaiting();
}

/** @type {(url: string) => string} */
const fileAt = (url) => url.split(/[?#]/)[0].replace(scope.registration.scope, "") || "index.html";

/** @type {(place: {url: string}) => boolean} */
const isOfSite = ({ url }) => Object.hasOwn(FILES, fileAt(url));

scope.oninstall = (/** @type {any} */ event) => event.waitUntil(install());
scope.onactivate = (/** @type {any} */ event) => event.waitUntil(activate());
scope.onmessage = (/** @type {any} */ event) => event.waitUntil(handleMessage(event));
scope.onfetch = (/** @type {any} */ event) => {
  if (event.request.method === "GET" && isOfSite(event.request)) {
    event.respondWith(keep(fileAt(event.request.url)));
  }
};
