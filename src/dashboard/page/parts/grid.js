// A table of any length. Only the visible rows exist as elements.

import { clipped, fill, h } from "../dom.js";

/** In pixels, as `.grid [role=row]` in the style sheet has it. */
const ROW_HEIGHT = 36;
const OVERSCAN_ROWS = 8;
/** Of a name that does not fit, this much of its end stays, besides its `@CLUSTER`. */
const NAME_END = 6;
const MAX_KEPT = 20;

/**
 * @template {{ key: string }} Row
 * @param {{ label: string, cell: (row: Row, column: string) => string, isOld: (row: Row) => boolean,
 *   open: (row: Row) => void, sort: (column: string) => void }} source
 */
export function grid({ label, cell, isOld, open, sort }) {
  const head = h("div", { role: "row", class: "grid-head", "aria-rowindex": 1 });
  const visibleRows = h("div", { role: "rowgroup" });
  const body = h("div", { class: "grid-body" }, visibleRows);
  const element = h("div", { class: "grid card", role: "grid", tabindex: 0, "aria-label": label, "data-key": "grid" }, head, body);
  /** @type {Row[]} */
  let rows = [];
  /** @type {string[]} */
  let columns = [];
  let active = 0;

  function draw() {
    const first = Math.max(0, Math.floor(element.scrollTop / ROW_HEIGHT) - OVERSCAN_ROWS);
    const count = Math.ceil(innerHeight / ROW_HEIGHT) + 2 * OVERSCAN_ROWS;
    visibleRows.style.transform = `translateY(${first * ROW_HEIGHT}px)`;
    const drawn = rows.slice(first, first + count).map((row, offset) => {
      const index = first + offset;
      const cells = columns.map((column) => {
        const text = cell(row, column);
        const kept = Math.min(MAX_KEPT, NAME_END + (text.includes("@") ? text.length - text.lastIndexOf("@") : 0));
        return h("div", { role: "gridcell", "data-column": column }, clipped(text, kept));
      });
      const attributes = { id: `row-${index}`, "aria-rowindex": index + 2, "aria-selected": String(index === active) };
      return h("div", { role: "row", class: isOld(row) && "last-known", ...attributes }, cells);
    });
    fill(visibleRows, drawn);
    element.setAttribute("aria-activedescendant", `row-${active}`);
  }

  /** @param {number} index */
  function activate(index) {
    active = Math.max(0, Math.min(rows.length - 1, index));
    const lowest = (active + 2) * ROW_HEIGHT - element.clientHeight;
    element.scrollTop = Math.min(active * ROW_HEIGHT, Math.max(lowest, element.scrollTop));
    draw();
  }

  function openActive() {
    const row = rows[active];
    if (row) open(row);
  }

  element.addEventListener("scroll", draw, { passive: true });
  element.addEventListener("keydown", (event) => {
    const page = Math.floor(element.clientHeight / ROW_HEIGHT) - 1;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[event.key];
    if (event.target !== element || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    // After scrolling with the mouse, the keyboard goes on from what is in sight.
    const top = Math.ceil(element.scrollTop / ROW_HEIGHT);
    const isInSight = active >= top - 1 && active <= top + page;
    if (step === undefined) openActive();
    else if (!isInSight && Number.isFinite(step)) activate(top);
    else activate(active + step);
  });
  head.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && sort(target.value));
  visibleRows.addEventListener("click", ({ target }) => {
    const row = target instanceof Element && target.closest("[role=row]");
    if (!row || getSelection()?.isCollapsed === false) return;
    activate(Number(row.ariaRowIndex) - 2);
    openActive();
  });

  /**
   * @param {{ id: string, name: string, description?: string, characters: number }[]} headings
   * @param {Row[]} nextRows
   * @param {{ column: string, descending: boolean }} order
   */
  function show(headings, nextRows, order) {
    const activeKey = rows[active]?.key;
    [rows, columns] = [nextRows, headings.map(({ id }) => id)];
    const moved = rows.findIndex(({ key }) => key === activeKey);
    active = moved >= 0 ? moved : Math.max(0, Math.min(active, rows.length - 1));
    const widths = headings.map(({ name, characters }) => Math.min(64, Math.max(characters, name.length + 3)) + 4);
    // On a narrow screen the namespace and the name share it.
    const limits = headings.map(({ id }, index) => (index === 0 && id !== "Name" && columns[1] === "Name" ? 24 : 66));
    const least = widths.map((width, index) => `min(${width}ch, ${limits[index]}vw)`);
    element.style.setProperty("--columns", widths.map((width, index) => `minmax(${least[index]}, ${width}fr)`).join(" "));
    element.style.setProperty("--width", `calc(${["0px", ...least].join(" + ")})`);
    element.ariaRowCount = String(rows.length + 1);
    body.style.height = `${rows.length * ROW_HEIGHT}px`;
    const buttons = headings.map(({ id, name, description }) => {
      const button = h("button", { title: description, value: id, "data-key": `sort ${id}` }, name);
      const direction = order.descending ? "descending" : "ascending";
      return h("div", { role: "columnheader", "aria-sort": id === order.column && direction }, button);
    });
    fill(head, buttons);
    draw();
  }

  /** For a new order or filter. */
  function goToTop() {
    [rows, active, element.scrollTop] = [[], 0, 0];
  }

  return { element, show, redraw: draw, goToTop };
}
