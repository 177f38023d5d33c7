// A service worker: after the first visit, the site needs no network. `export` fills in the two constants.

const VERSION = "{version}";
const FILES = ["{files}"];

/** @type {any} The page's types do not know a service worker's globals. */
const scope = self;
// Several sites may share an origin, and so its caches.
const FAMILY = `nutcracker ${scope.registration.scope} `;
const CACHE = FAMILY + VERSION;

async function install() {
  const cache = await caches.open(CACHE);
  await cache.addAll(FILES.map((file) => new Request(file, { cache: "no-cache" })));
  await scope.skipWaiting();
}

async function activate() {
  const outdated = (await caches.keys()).filter((name) => name.startsWith(FAMILY) && name !== CACHE);
  await Promise.all(outdated.map((name) => caches.delete(name)));
  await scope.clients.claim();
}

/** @type {(request: Request) => Promise<Response>} */
async function answer(request) {
  const url = new URL(request.url);
  if (url.pathname.endsWith("/")) url.pathname += "index.html";
  const kept = request.method === "GET" && (await caches.match(url, { cacheName: CACHE, ignoreSearch: true }));
  // Some hosts redirect index.html to its folder, and a browser will not navigate to a response that remembers that.
  return kept ? new Response(kept.body, kept) : fetch(request);
}

scope.oninstall = (/** @type {any} */ event) => event.waitUntil(install());
scope.onactivate = (/** @type {any} */ event) => event.waitUntil(activate());
scope.onfetch = (/** @type {any} */ event) => event.respondWith(answer(event.request));
