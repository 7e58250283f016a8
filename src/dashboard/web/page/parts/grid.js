// A table of any length. Only the visible rows exist as elements.

import { fill, h } from "../dom.js";

/** In pixels, as `.grid [role=row]` in the style sheet has it. */
const ROW_HEIGHT = 36;
const OVERSCAN_ROWS = 8;

/**
 * @template {{ key: string }} Row
 * @param {{ label: string, cell: (row: Row, column: string) => string, open: (row: Row) => void,
 *   sort: (column: string) => void }} source
 */
export function grid({ label, cell, open, sort }) {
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
        return h("div", { role: "gridcell", title: text.length > 30 && text, "data-column": column }, text);
      });
      const attributes = { id: `row-${index}`, "aria-rowindex": index + 2, "aria-selected": String(index === active) };
      return h("div", { role: "row", ...attributes }, cells);
    });
    // Rows that stay the same stay in place, so that a click or a selection of text survives an update.
    drawn.forEach((row, offset) => {
      const old = visibleRows.children[offset];
      if (!old) visibleRows.append(row);
      else if (!old.isEqualNode(row)) old.replaceWith(row);
    });
    while (visibleRows.children.length > drawn.length) visibleRows.lastChild?.remove();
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
    if (step === undefined) openActive();
    else activate(active + step);
  });
  visibleRows.addEventListener("click", ({ target }) => {
    const row = target instanceof Element && target.closest("[role=row]");
    if (!row || getSelection()?.isCollapsed === false) return;
    activate(Number(row.ariaRowIndex) - 2);
    openActive();
  });

  /**
   * @param {{ name: string, description?: string, characters: number }[]} headings
   * @param {Row[]} nextRows
   * @param {{ column: string, descending: boolean }} order
   */
  function show(headings, nextRows, order) {
    const activeKey = rows[active]?.key;
    [rows, columns] = [nextRows, headings.map(({ name }) => name)];
    active = Math.max(0, rows.findIndex(({ key }) => key === activeKey));
    const widths = headings.map(({ name, characters }) => Math.min(64, Math.max(characters, name.length + 3)) + 4);
    element.style.setProperty("--columns", widths.map((width) => `minmax(${width}ch, ${width}fr)`).join(" "));
    element.style.setProperty("--width", `${widths.reduce((sum, width) => sum + width, 0)}ch`);
    element.ariaRowCount = String(rows.length + 1);
    body.style.height = `${rows.length * ROW_HEIGHT}px`;
    const buttons = headings.map(({ name, description }) => {
      const button = h("button", { title: description, "data-key": `sort ${name}` }, name);
      button.addEventListener("click", () => sort(name));
      const direction = order.descending ? "descending" : "ascending";
      return h("div", { role: "columnheader", "aria-sort": name === order.column && direction }, button);
    });
    fill(head, buttons);
    draw();
  }

  return { element, show };
}
