// The page is one function of the address and the answers. Whenever either changes, the next frame draws it again.

/** @import { Child, Mounted } from "./nodes.js" */
import { h, patchChildren } from "./nodes.js";

/** @type {() => Child} */
let describe = () => null;
/** @type {Map<string, Mounted>} */
const mounted = new Map();
/** @type {(() => void)[]} */
let pending = [];
let isRequested = false;
let isPressed = false;

/** As the style sheets have it. */
export const isNarrow = () => innerWidth <= 760;

/** @param {() => Child} page */
export function start(page) {
  describe = page;
  document.body.replaceChildren();
  redraw();
}

export function redraw() {
  if (isRequested) return;
  isRequested = true;
  requestAnimationFrame(draw);
}

/** For what only an element can do. Call it while the page is being described. @param {() => void} callback */
export function afterDraw(callback) {
  pending.push(callback);
}

function draw() {
  isRequested = false;
  if (isPressed) return;
  const focused = document.activeElement?.getAttribute("data-key");
  patchChildren(document.body, mounted, h("body", {}, describe()).children);
  // An element loses the focus when it is moved.
  if (focused && document.activeElement === document.body) focusOn(focused);

  const callbacks = pending;
  pending = [];
  for (const callback of callbacks) callback();
}

/** @param {string} key */
export function focusOn(key) {
  const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (element instanceof HTMLElement) element.focus({ preventScroll: true });
}

/**
 * Wraps a costly function, which then runs again only when an argument is another one than the last time.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} compute @returns {(...given: Arguments) => Result}
 */
export function memo(compute) {
  /** @type {{ given: Arguments, result: Result } | undefined} */
  let last;
  return (...given) => {
    if (!last?.given.every((value, index) => value === given[index])) last = { given, result: compute(...given) };
    return last.result;
  };
}

// A click counts only if the same element is under the pointer when it is released, so nothing is drawn meanwhile.
addEventListener("pointerdown", ({ target, button }) => {
  isPressed = button === 0 && target instanceof Element && target.closest("a, button, [role=row]") !== null;
});
for (const release of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(release, () => {
    isPressed = false;
    redraw();
  });
}
addEventListener("resize", redraw);
