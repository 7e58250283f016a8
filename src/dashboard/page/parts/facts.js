// Small tables, titled sections, and lists that begin short and can be opened out.

/** @import { Child, Children } from "../draw/nodes.js" */
import { redraw } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { number } from "../format.js";

const SHORT_LIST = 5;

/** The keys of the lists that have been opened out. @type {Set<string>} */
const expanded = new Set();

/** @param {string} title @param {Children} content */
export function section(title, ...content) {
  return h("section", { key: `section ${title}`, "aria-label": title }, h("h3", {}, title), content);
}

/** Returns false if there is no row. @param {string[]} headings @param {{ key: string, cells: Child[] }[]} rows */
export function facts(headings, rows) {
  const head = h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text))));
  const body = h("tbody", {}, rows.map(({ key, cells }) => h("tr", { key: `row ${key}` }, cells.map((cell) => h("td", {}, cell)))));
  return rows.length > 0 && h("table", { key: "facts", class: "facts" }, head, body);
}

/** @param {Children} text */
export const quiet = (...text) => h("p", { class: "quiet" }, text);

/**
 * The first of some items, and a button that shows the others.
 * @template T
 * @param {string} key @param {T[]} items @param {number} count
 */
export function shortened(key, items, count) {
  if (items.length <= count + 1 || expanded.has(key)) return { shown: items, more: null };
  const onclick = () => {
    expanded.add(key);
    redraw();
  };
  return { shown: items.slice(0, count), more: h("button", { class: "text more", key: `more ${key}`, onclick }, `and ${number(items.length - count)} more`) };
}

/** @param {string} key @param {string[]} all @param {(name: string) => Child} [show] */
export function names(key, all, show = (name) => name) {
  const { shown, more } = shortened(key, all, SHORT_LIST);
  return [shown.map((name, index) => [index > 0 && ", ", show(name)]), more && [" ", more]];
}

/**
 * Text that is cut in the middle where it does not fit, since names and tags differ at their ends.
 * @param {string} text @param {number} kept The length of the end that always shows.
 */
export function clipped(text, kept = 10) {
  if (text.length <= kept + 2) return text;
  const parts = [h("span", {}, text.slice(0, -kept)), h("span", {}, text.slice(-kept))];
  return h("span", { class: "clipped", title: text, style: { "--kept": `${kept}ch` } }, parts);
}
