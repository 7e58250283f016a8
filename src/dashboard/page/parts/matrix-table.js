// The table of workloads by clusters, or by groups of clusters. Only the rows in sight exist as elements.

/** @import { Group } from "../groups.js" */
/** @import { PlacedState, Workload } from "../matrix.js" */
import { link, opening, parameter, placeName } from "../address.js";
import { isNarrow, memo } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { rowsInSight } from "../draw/scroll.js";
import { plural, some } from "../format.js";
import { versionNamer } from "../versions.js";
import { clipped } from "./facts.js";
import { clusterCell, groupCell } from "./matrix-cells.js";
import { HEALTHS } from "./states.js";

/** In pixels, as the style sheet has them. */
const SIZES = {
  wide: { row: 70, groupedRow: 84, first: 220, column: 176, groupedColumn: 176, beside: 266 },
  narrow: { row: 70, groupedRow: 130, first: 116, column: 160, groupedColumn: 112, beside: 30 },
};
const MARGIN_ROWS = 3;

/** Where they do not all fit, the columns in which something is degraded come first. */
const degradedFirst = memo((/** @type {Group[]} */ columns, /** @type {Workload[]} */ workloads) => {
  const degraded = new Set(workloads.flatMap(({ states }) => states.flatMap(({ health, clusters }) => (health === "Degraded" ? clusters : []))));
  /** @param {Group} column */
  const rank = ({ clusters }) => Number(!clusters.some((index) => degraded.has(index)));
  return columns.toSorted((left, right) => rank(left) - rank(right));
});

const oneEach = memo((/** @type {string[]} */ clusters) => clusters.map((title, index) => ({ title, selector: "", clusters: [index] })));

/** @param {Workload[]} workloads @param {string[]} clusters @param {Group[] | undefined} groups */
export function matrixTable(workloads, clusters, groups) {
  const sizes = isNarrow() ? SIZES.narrow : SIZES.wide;
  const height = groups ? sizes.groupedRow : sizes.row;
  const inOrder = groups ?? oneEach(clusters);
  const width = sizes.first + inOrder.length * (groups ? sizes.groupedColumn : sizes.column);
  const columns = width > innerWidth - sizes.beside ? degradedFirst(inOrder, workloads) : inOrder;

  const name = `matrix ${placeName()}`;
  const { from, to } = rowsInSight(name, workloads.length, height, MARGIN_ROWS);
  const headings = columns.map((column) => h("th", { key: `column ${column.title}`, scope: "col" }, groups ? groupHeading(column) : clipped(column.title)));
  const table = h(
    "table",
    {},
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Workload"), headings)),
    h("tbody", {}, workloads.slice(from, to).map((workload) => row(workload, clusters, columns, groups !== undefined))),
  );
  const style = { "--first": `${sizes.first}px`, "--row": `${height}px` };
  return h(
    "div",
    { key: "matrix", class: groups ? "card matrix grouped" : "card matrix", style, "data-scroll": name, "data-virtual": true, onkeydown: moveBetweenCells },
    h("div", { style: { "min-width": `${width}px`, "padding-block": `${from * height}px ${(workloads.length - to) * height}px` } }, table),
  );
}

/** Opens out to the group's own clusters. @param {Group} group */
function groupHeading({ title, selector, clusters }) {
  const target = { group: "", clusterLabels: [parameter("clusterLabels"), selector].filter(Boolean).join() };
  const text = isNarrow() ? title.split(/(?<==)/).map((part) => [part, h("wbr")]) : clipped(title);
  const name = selector ? link(target, { key: `group ${selector}` }, text) : h("span", {}, title);
  return [name, h("span", { class: "quiet" }, plural(clusters.length, "cluster"))];
}

/** @param {Workload} workload @param {string[]} clusters @param {Group[]} columns @param {boolean} isGrouped */
function row(workload, clusters, columns, isGrouped) {
  const { key, kind, namespace, name, states, differs } = workload;
  /** By cluster. @type {PlacedState[]} */
  const placed = [];
  for (const state of states) for (const index of state.clusters) placed[index] = state;
  const nameOf = versionNamer(states.map(({ images }) => images));
  const versions = new Map(states.map((state) => [state, nameOf(state.images)]));
  const versionOf = (/** @type {PlacedState} */ state) => versions.get(state) ?? "";

  const cells = columns.map(({ title, selector, clusters: indexes }) => {
    const ofColumn = indexes.flatMap((index) => placed[index] ?? []);
    const [only] = ofColumn;
    const context = { key: `${key}@${title}`, versionOf };
    const cell = isGrouped || !only
      ? groupCell(ofColumn, { ...context, target: opening(workload, { among: selector }) })
      : clusterCell(only, { ...context, target: opening(workload, { in: only.health === "Absent" ? "" : title }) });
    return h("td", { key: `cell ${title}` }, cell);
  });

  const isUndecided = differs && !states.some(({ drifted }) => drifted);
  const about = h("span", { class: "quiet" }, `${kind} · ${namespace}`, isUndecided && " · copies differ");
  const title = link(opening(workload), { key: `${key}@` }, h("b", {}, clipped(name, 5)), about, isGrouped && trouble(states, clusters));
  return h("tr", { key }, h("th", { scope: "row" }, title), cells);
}

/** Names the clusters with the worst fault, or else those that lack a copy, wherever their column is. @param {PlacedState[]} states @param {string[]} clusters */
function trouble(states, clusters) {
  const faults = states.filter(({ health, isOutage }) => health !== "Healthy" && health !== "Suspended" && !isOutage);
  const worst = HEALTHS.find((health) => faults.some((state) => state.health === health));
  const indexes = faults.filter(({ health }) => health === worst).flatMap((state) => state.clusters);
  const named = indexes.sort((left, right) => left - right).map((index) => clusters[index] ?? "");
  return worst && h("span", { class: `trouble ${worst}` }, `${worst} ${worst === "Absent" ? "from" : "in"} ${some(named)}`);
}

/** @param {KeyboardEvent} event */
function moveBetweenCells(event) {
  const cell = event.target instanceof Element && event.target.closest("td, th");
  if (!(cell instanceof HTMLTableCellElement) || event.altKey) return;
  const row = cell.parentElement;
  const next = {
    ArrowLeft: cell.previousElementSibling,
    ArrowRight: cell.nextElementSibling,
    ArrowUp: row?.previousElementSibling?.children[cell.cellIndex],
    ArrowDown: row?.nextElementSibling?.children[cell.cellIndex],
  }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a")?.focus();
}
