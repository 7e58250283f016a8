// Any type, as a live table with the members' own columns.

/** @import { Heading, TableRow, TableSummary } from "../types.js" */
/** @import { AnswerTo } from "../ask/ask.js" */
/** @import { Cell } from "../cells.js" */
/** @import { Lack } from "../fleet.js" */
/** @import { View } from "../parts/frame.js" */
/** @import { Column } from "../parts/grid.js" */
import { changed, go, isPast, link, opening, parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { currentText, readCell, sortByValue } from "../cells.js";
import { memo } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { currentLackOf, isKnown, isPartial, notReady } from "../fleet.js";
import { age, now, number, plural, typeName } from "../format.js";
import { choiceField, filterField, matcherOf, namespaceField, textField, toggleField, toolbar } from "../parts/controls.js";
import { clipped } from "../parts/facts.js";
import { grid, order } from "../parts/grid.js";
import { missingNamespace } from "../parts/namespace-check.js";
import { unknownNotes } from "../parts/omissions.js";
import { empty, waiting } from "../parts/states.js";

/** The id of the column that the page adds, which no member's column can have. */
const NAMESPACE = "#Namespace";
/** Of a name that does not fit, this much of its end stays, besides its `@CLUSTER`. */
const NAME_END = 6;
const MAX_KEPT = 20;
const MAX_CHARACTERS = 64;

/** @typedef {{ key: string, object: TableRow, cells: Map<string, Cell>, text: string }} Row */

const chosenType = () => parameter("type") || "pods";

/** A row that has not changed is read only once. @type {WeakMap<TableRow, Row>} */
const readRows = new WeakMap();

/** @param {string} key @param {TableRow} object @param {Heading[]} columns @returns {Row} */
function readRow(key, object, columns) {
  const times = { created: Date.parse(object.created), received: isPast() ? now() : Date.parse(object.received), isRunning: object.cells.includes("Running") };
  const cells = new Map(columns.map((column) => [column.id, readCell(object.cells[column.index] ?? "", column, times)]));
  cells.set(NAMESPACE, { text: object.namespace });
  const row = { key, object, cells, text: [object.namespace, ...object.cells].join(" ").toLowerCase() };
  readRows.set(object, row);
  return row;
}

/** The rows that may be shown, which also depend on the clusters that are down. */
const tableOf = memo((/** @type {AnswerTo<"Table">} */ { rows }, /** @type {TableSummary} */ { columns, coverage }, /** @type {unknown} */ _) => {
  const lack = currentLackOf(coverage);
  const known = [...rows].filter(([, { cluster }]) => isKnown(lack, cluster));
  const all = known.map(([key, object]) => readRows.get(object) ?? readRow(key, object, columns));
  /** @type {Map<string, number>} */
  const lengths = new Map();
  for (const { cells } of all) for (const [id, { text }] of cells) lengths.set(id, Math.max(lengths.get(id) ?? 0, text.length));
  return { all, lack, lengths, namespaces: [...new Set(all.map(({ object }) => object.namespace))].sort() };
});

const arranged = memo((/** @type {Row[]} */ all, /** @type {string} */ filter, /** @type {string} */ column, /** @type {boolean} */ descending) => {
  const hasWords = matcherOf(filter);
  const rows = all.filter(({ text }) => hasWords(text));
  // A sort, a top or a count comes in its own order.
  if (/(^|,)\s*(sortBy|top|countBy)=/.test(parameter("query"))) rows.sort((left, right) => left.object.position - right.object.position);
  else rows.sort((left, right) => (left.key < right.key ? -1 : 1));
  return column ? sortByValue(rows, ({ cells }) => cells.get(column), descending) : rows;
});

/** @returns {View} */
export function resourcesView() {
  const answer = ask("Table", { type: chosenType(), namespace: parameter("namespace"), labels: parameter("labels"), query: parameter("query") });
  const { summary } = answer;
  if (!summary) return { answers: [answer], tools: tools(summary, []), body: waiting(answer) };

  const { all, lack, lengths, namespaces } = tableOf(answer, summary, notReady());
  const { column, descending } = order();
  const rows = arranged(all, parameter("q"), column, descending);
  const table = () => grid({
    label: "Resources",
    columns: columnsOf(summary, lengths, lack),
    rows,
    rowProps: ({ object }) => ({ class: lack.lastKnown.has(object.cluster) && "last-known" }),
    open: ({ object }) => object.name && go(changed(opening({ ...object, type: typeName(summary.type) }, { only: object.cluster, tab: "yaml" }))),
  });
  const tally = h("span", { class: "quiet tally" }, rows.length < all.length && `${number(rows.length)} of `, plural(all.length, "row"));
  const body = [rows.length > 0 ? table() : nothing(all.length, lack, summary), h("div", { key: "foot", class: "table-foot" }, tally, toggleField("wide", "All columns"))];
  return { answers: [answer], lack, tools: tools(summary, namespaces), body };
}

/** @param {TableSummary | undefined} summary @param {string[]} namespaces */
function tools(summary, namespaces) {
  // The table's own question reports what is wrong.
  const types = ask("Types", null, { cluster: "", clusterLabels: "", at: "" }).summary ?? [];
  const choices = types.map((it) => ({ value: typeName(it), text: it.kind, group: it.group || "core" }));
  return toolbar(
    choiceField("type", "Type", choices, summary ? typeName(summary.type) : chosenType()),
    namespaceField(namespaces, { disabled: summary?.type.namespaced === false }),
    textField("labels", "Labels", { placeholder: "app=web,tier!=db" }),
    textField("query", "Query", { placeholder: "health=Degraded,restarts>3", isWide: true }),
    filterField("Any text in a row"),
  );
}

/** @param {TableSummary} summary @param {Map<string, number>} lengths @param {Lack} lack @returns {Column<Row>[]} */
function columnsOf({ columns }, lengths, { lastKnown }) {
  const own = columns.filter(({ isWide }) => !isWide || parameter("wide"));
  const hasNamespaces = !!lengths.get(NAMESPACE) && !parameter("namespace");
  const clusterColumn = columns.findLast(({ name }) => name === "Cluster")?.id;
  return [...(hasNamespaces ? [{ id: NAMESPACE, name: "Namespace", description: "" }] : []), ...own].map(({ id, name, description }) => {
    const remark = id === clusterColumn && lastKnown.size > 0 ? " (10m10s ago)".length : 0;
    const share = Math.min(MAX_CHARACTERS, Math.max((lengths.get(id) ?? 0) + remark, name.length + 3)) + 4;
    /** @param {Row} row */
    const cell = ({ object, cells }) => {
      const lastSeen = id === clusterColumn && lastKnown.get(object.cluster);
      const text = lastSeen ? `${object.cluster} (${age(Date.parse(lastSeen))} ago)` : currentText(cells.get(id));
      return clipped(text, Math.min(MAX_KEPT, NAME_END + (text.includes("@") ? text.length - text.lastIndexOf("@") : 0)));
    };
    // On a narrow screen the namespace and the name share it.
    return { id, name, description, least: `min(${share}ch, ${id === NAMESPACE ? 24 : 66}vw)`, share, cell };
  });
}

/** @param {number} unfiltered @param {Lack} lack @param {TableSummary} summary */
function nothing(unfiltered, lack, { type }) {
  const filters = { namespace: "", labels: "", query: "", q: "" };
  const clear = Object.keys(filters).some(parameter) && link(filters, {}, "Clear the filters");
  const namespace = unfiltered === 0 && type.namespaced && missingNamespace();
  if (isPartial(lack)) return empty(unfiltered > 0 ? "No match among what is known" : "No row is known", unknownNotes(lack, type.plural), namespace, clear);
  return empty(unfiltered > 0 ? "Nothing matches" : `No ${chosenType()}`, namespace, clear || (!isPast() && "New ones appear here by themselves."));
}
