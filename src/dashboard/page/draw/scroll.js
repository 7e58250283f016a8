// Remembers scroll positions by name, so that a view comes back where it was left. An element takes part by the attribute
// `data-scroll`. A name that is new begins at the top.

import { redraw } from "./frame.js";

const MAX_POSITIONS = 200;

/** @type {Map<string, { top: number, left: number }>} */
const positions = new Map();
/** The name whose position each element has. @type {WeakMap<Element, string>} */
const applied = new WeakMap();

/** @param {string} name */
export const scrollTopOf = (name) => positions.get(name)?.top ?? 0;

export function restoreScrollPositions() {
  for (const element of document.querySelectorAll("[data-scroll]")) {
    const name = element.getAttribute("data-scroll") ?? "";
    if (applied.get(element) === name) continue;
    applied.set(element, name);
    element.scrollTo(positions.get(name) ?? { top: 0, left: 0 });
  }
}

/**
 * The rows of a long table that are in sight, or nearly so. Only these need to exist as elements.
 * @param {string} name @param {number} total @param {number} rowHeight @param {number} margin In rows.
 */
export function rowsInSight(name, total, rowHeight, margin) {
  const count = Math.ceil(innerHeight / rowHeight) + 2 * margin;
  const from = Math.max(0, Math.min(Math.floor(scrollTopOf(name) / rowHeight) - margin, total - count));
  return { from, to: Math.min(total, from + count) };
}

/** @param {Event} event */
function record({ target }) {
  const name = target instanceof Element && target.getAttribute("data-scroll");
  if (!name) return;
  positions.delete(name);
  positions.set(name, { top: target.scrollTop, left: target.scrollLeft });
  if (positions.size > MAX_POSITIONS) positions.delete(positions.keys().next().value ?? "");
  if (target.hasAttribute("data-virtual")) redraw();
}

addEventListener("scroll", record, { capture: true, passive: true });
