// Small helpers for the document. Text only ever enters it as text.

/** @type {(id: string) => HTMLInputElement} */
export const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLDialogElement} */
export const dialog = (id) => /** @type {HTMLDialogElement} */ (document.getElementById(id));

/**
 * @template {Element} T
 * @param {T} made
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @type {(tag: string, attributes?: Record<string, string | number>, ...children: (Node | string)[]) => HTMLElement}
 */
export const make = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/**
 * @type {(tag: string, attributes?: Record<string, string | number>, ...children: (Node | string)[]) => SVGElement}
 */
export const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(name: string) => SVGElement} */
export const icon = (name) =>
  shape("svg", { class: "icon", "aria-hidden": "true" }, shape("use", { href: `#icon-${name}` }));

/**
 * @type {(attributes: Record<string, string | number>, onClick: () => unknown, ...children: (Node | string)[]) => HTMLElement}
 */
export function button(attributes, onClick, ...children) {
  const made = make("button", { type: "button", ...attributes }, ...children);
  made.onclick = onClick;
  return made;
}

/**
 * Unlike `disabled`, this leaves the keyboard's focus where it is.
 * @type {(id: string, isEnabled: boolean) => void}
 */
export const enable = (id, isEnabled) =>
  element(id).setAttribute("aria-disabled", String(!isEnabled));

/**
 * Gives a control that has no text its name.
 * @type {(control: Element, name: string) => void}
 */
export function label(control, name) {
  control.setAttribute("aria-label", name);
  if (control.matches("button")) control.setAttribute("title", name);
}

/** @type {(actions: Record<string, () => unknown>) => void} */
export function onClicks(actions) {
  for (const [id, action] of Object.entries(actions)) {
    element(id).addEventListener(
      "click",
      () => element(id).getAttribute("aria-disabled") !== "true" && action(),
    );
  }
}

/**
 * The first click of a double one may close a dialog, or open one. The second was not meant for
 * what is there now.
 */
export function ignoreStraySecondClicks() {
  let first = { name: /** @type {unknown} */ (null), x: NaN, y: NaN, time: 0 };
  /** @param {MouseEvent} event */
  const filterClick = (event) => {
    const { clientX: x, clientY: y, timeStamp: time, detail, type } = event;
    const control = /** @type {Element} */ (event.target).closest(
      "button, label, summary, select, input, dialog",
    );
    // A label passes its click on to its input.
    const name = control?.closest("label") ?? (control?.id || control);
    // Some phones do not count taps.
    const isQuickTap =
      matchMedia("(hover: none)").matches &&
      time - first.time < 300 &&
      Math.hypot(x - first.x, y - first.y) < 8;
    if (detail > 0 && (detail > 1 || isQuickTap) && name !== first.name) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else if (type === "click") first = { name, x, y, time };
  };
  addEventListener("mousedown", filterClick, true);
  addEventListener("click", filterClick, true);
}

/**
 * Leaves unchanged text alone, which a screen reader would otherwise read again.
 * @type {(target: Element, text: string) => void}
 */
export function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Replaces children unless they would look the same, so that a click that has begun on one is not
 * lost.
 * @type {(target: Element, children: Element[]) => void}
 */
export function redraw(target, children) {
  const markup = children.map((child) => child.outerHTML).join("");
  if (drawn.get(target) === markup) return;
  drawn.set(target, markup);
  target.replaceChildren(...children);
}

/** @type {(formId: string, name: string) => RadioNodeList} */
export const radios = (formId, name) =>
  /** @type {RadioNodeList} */ (
    /** @type {HTMLFormElement} */ (document.getElementById(formId)).elements.namedItem(name)
  );

export const prefersReducedMotion = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
