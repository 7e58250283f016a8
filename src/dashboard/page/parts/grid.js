// A table of any length. Only the rows in sight exist as elements.

/** @import { Child, Props } from "../draw/nodes.js" */
import { changed, go, parameter, placeName } from "../address.js";
import { redraw } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { rowsInSight } from "../draw/scroll.js";

/** In pixels, as `.grid [role=row]` in the style sheet has it. */
const ROW_HEIGHT = 36;
const MARGIN_ROWS = 8;

/**
 * `least` is a CSS length, and `share` its part of the room that is left.
 * @template Row
 * @typedef {{ id: string, name: string, description?: string, least: string, share: number, cell: (row: Row) => Child }} Column
 */

/** The selected row of each table. @type {Map<string, { key: string, index: number }>} */
const selections = new Map();

/**
 * @template Row
 * @param {string} name @param {string} least @param {number} share @param {Column<Row>["cell"]} cell @returns {Column<Row>}
 */
export const namedColumn = (name, least, share, cell) => ({ id: name, name, least, share, cell });

/** The column that the address sorts by, if any. */
export function order() {
  return { column: parameter("sort").replace(/^-/, ""), descending: parameter("sort").startsWith("-") };
}

/**
 * @template {{ key: string }} Row
 * @param {{ label: string, columns: Column<Row>[], rows: Row[], open: (row: Row) => void, rowProps?: (row: Row) => Props,
 *   isSortable?: boolean, largestFirst?: string[] }} table `largestFirst` has the columns that a first click sorts in descending order.
 */
export function grid({ label, columns, rows, open, rowProps, isSortable = true, largestFirst = [] }) {
  const name = `grid ${placeName()}`;
  const selected = selectedIndex(name, rows);
  /** @param {number} index */
  const select = (index) => {
    const row = rows[index];
    if (row) selections.set(name, { key: row.key, index });
    redraw();
    return row;
  };
  /** @param {number} index */
  const openRow = (index) => {
    const row = select(index);
    if (row) open(row);
  };

  /** @param {KeyboardEvent & { currentTarget: HTMLElement }} event */
  const onkeydown = (event) => {
    if (event.target !== event.currentTarget) return;
    // Several keys may be pressed before the next frame.
    const current = selectedIndex(name, rows);
    const next = moved(event.key, event.currentTarget, current, rows.length);
    if (next === undefined && event.key !== "Enter") return;
    event.preventDefault();
    if (next === undefined) openRow(current);
    else select(next);
  };

  const { from, to } = rowsInSight(name, rows.length, ROW_HEIGHT, MARGIN_ROWS);
  const inSight = rows.slice(from, to).map((row, offset) => {
    const index = from + offset;
    const place = { id: `row-${index}`, "aria-rowindex": index + 2, "aria-selected": String(index === selected) };
    const onclick = () => getSelection()?.isCollapsed !== false && openRow(index);
    const cells = columns.map(({ id, cell }) => h("div", { role: "gridcell", "data-column": id }, cell(row)));
    return h("div", { key: row.key, role: "row", ...place, ...rowProps?.(row), onclick }, cells);
  });

  const style = {
    "--columns": columns.map(({ least, share }) => `minmax(${least}, ${share}fr)`).join(" "),
    "--width": `calc(${["0px", ...columns.map(({ least }) => least)].join(" + ")})`,
  };
  const roles = { role: "grid", tabindex: 0, "aria-label": label, "aria-rowcount": rows.length + 1, "aria-activedescendant": `row-${selected}` };
  return h(
    "div",
    { key: "grid", class: selections.has(name) ? "grid card chosen" : "grid card", ...roles, style, "data-scroll": name, "data-virtual": true, onkeydown },
    h("div", { role: "row", class: "grid-head", "aria-rowindex": 1 }, columns.map((column) => heading(column, isSortable, largestFirst.includes(column.id)))),
    h("div", { class: "grid-body", style: { height: `${rows.length * ROW_HEIGHT}px` } }, h("div", { role: "rowgroup", style: { translate: `0 ${from * ROW_HEIGHT}px` } }, inSight)),
  );
}

/** The selection follows its row. If that has gone, it stays in its place. @param {string} name @param {{ key: string }[]} rows */
function selectedIndex(name, rows) {
  const selection = selections.get(name);
  if (!selection) return 0;
  if (rows[selection.index]?.key !== selection.key) {
    const found = rows.findIndex(({ key }) => key === selection.key);
    if (found >= 0) selection.index = found;
  }
  return Math.max(0, Math.min(selection.index, rows.length - 1));
}

/**
 * The row that a key moves to, which is then scrolled into sight.
 * @param {string} key @param {HTMLElement} element @param {number} current @param {number} count
 */
function moved(key, element, current, count) {
  const page = Math.floor(element.clientHeight / ROW_HEIGHT) - 1;
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[key];
  if (step === undefined) return undefined;
  // After scrolling with the mouse, the keyboard goes on from what is in sight.
  const top = Math.ceil(element.scrollTop / ROW_HEIGHT);
  const isInSight = current >= top - 1 && current <= top + page;
  const index = Math.max(0, Math.min(count - 1, isInSight || !Number.isFinite(step) ? current + step : top));
  element.scrollTop = Math.min(index * ROW_HEIGHT, Math.max((index + 2) * ROW_HEIGHT - element.clientHeight, element.scrollTop));
  return index;
}

/** @param {{ id: string, name: string, description?: string }} column @param {boolean} isSortable @param {boolean} isLargestFirst */
function heading({ id, name, description }, isSortable, isLargestFirst) {
  const { column, descending } = order();
  const onclick = () => {
    const current = order();
    const isDescending = current.column === id ? !current.descending : isLargestFirst;
    go(changed({ sort: isDescending ? `-${id}` : id }), { replace: true });
  };
  const title = isSortable ? h("button", { key: `sort ${id}`, title: description, onclick }, name) : h("span", {}, name);
  return h("div", { role: "columnheader", "aria-sort": isSortable && id === column && (descending ? "descending" : "ascending") }, title);
}
