// A small table, and the titled section around it.

/** @import { Child } from "../dom.js" */
import { h } from "../dom.js";

/** @param {string} title @param {...(Child | Child[])} content */
export function section(title, ...content) {
  return h("section", { "aria-label": title }, h("h3", {}, title), ...content);
}

/** @param {string[]} headings @param {(Child | Child[])[][]} rows */
export function facts(headings, rows) {
  const head = h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text))));
  const body = h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))));
  return rows.length > 0 && h("table", { class: "facts" }, head, body);
}

/** @param {...Child} text */
export const quiet = (...text) => h("p", { class: "quiet" }, text);
