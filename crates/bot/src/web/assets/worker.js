// Passes the page's questions on to the engine.

import { ask } from "./instance.js";

onmessage = ({ data: { id, method, request } }) =>
  ask(method, request).then(
    (answer) => postMessage({ id, answer }),
    ({ message, code, values }) => postMessage({ id, error: { message, code, values } }),
  );
