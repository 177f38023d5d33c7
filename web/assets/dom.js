// Small helpers for the DOM. They insert strings only as text, and never as HTML.

/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {Node | string} Child */

/** A second tap within this time and distance of the first makes a double tap. */
const DOUBLE_TAP_MS = 300;
const DOUBLE_TAP_PIXELS = 8;

/** @type {(id: string) => HTMLInputElement} */
export const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLDialogElement} */
export const dialog = (id) => /** @type {HTMLDialogElement} */ (document.getElementById(id));

/**
 * @template {Element} T
 * @param {T} made
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
export const make = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(name: string) => SVGElement} */
export const icon = (name) =>
  shape("svg", { class: "icon", "aria-hidden": "true" }, shape("use", { href: `#icon-${name}` }));

/** @type {(attributes: Attributes, onClick: () => unknown, ...children: Child[]) => HTMLElement} */
export function button(attributes, onClick, ...children) {
  const made = make("button", { type: "button", ...attributes }, ...children);
  made.onclick = onClick;
  return made;
}

/**
 * Uses `aria-disabled`, because `disabled` would take the keyboard's focus away.
 * @type {(id: string, isEnabled: boolean) => void}
 */
export const enable = (id, isEnabled) =>
  element(id).setAttribute("aria-disabled", String(!isEnabled));

/**
 * Gives an accessible name to a control that has no text.
 * @type {(control: Element, name: string) => void}
 */
export function label(control, name) {
  control.setAttribute("aria-label", name);
  if (control.matches("button")) control.setAttribute("title", name);
}

/** @type {(actions: Record<string, () => unknown>) => void} */
export function onClicks(actions) {
  for (const [id, action] of Object.entries(actions)) {
    element(id).addEventListener("click", () => {
      if (element(id).getAttribute("aria-disabled") !== "true") action();
    });
  }
}

/**
 * The first click of a double click may open or close a dialog. This ignores the second click if it
 * lands on a different control, for which it was not meant.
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
    // Some phones do not report a double tap in `detail`.
    const isQuickTap =
      matchMedia("(hover: none)").matches &&
      time - first.time < DOUBLE_TAP_MS &&
      Math.hypot(x - first.x, y - first.y) < DOUBLE_TAP_PIXELS;
    const isSecondClick = detail > 1 || (detail === 1 && isQuickTap);
    if (isSecondClick && name !== first.name) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else if (type === "click") {
      first = { name, x, y, time };
    }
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
 * Replaces an element's children, unless the new ones look the same. Replacing them needlessly
 * would lose a click that has begun on one of them.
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
