// Each member's state and capacity, as rows that can be sorted and filtered. The worst and the fullest come first.

/** @import { Capacity, Cluster } from "../types.js" */
/** @import { AnswerTo } from "../ask/ask.js" */
/** @import { View } from "../parts/frame.js" */
/** @import { Column } from "../parts/grid.js" */
import { CLOSED, changed, go, link, parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { isNarrow, memo } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { chosenClusters, currentLackOf, notReady } from "../fleet.js";
import { number, plural } from "../format.js";
import { RESOURCES, bars, percentOf, smallBar, stateOf, sumOf } from "../parts/capacity.js";
import { filterField, matcherOf, toolbar } from "../parts/controls.js";
import { clipped, quiet } from "../parts/facts.js";
import { grid, namedColumn, order } from "../parts/grid.js";
import { empty, noMembers, waiting } from "../parts/states.js";

const MAX_MALFORMED = 20;
const collator = new Intl.Collator("en", { numeric: true });

/** @typedef {{ key: string, cluster: Cluster, state: ReturnType<typeof stateOf>, capacity?: Capacity, labels: string, text: string }} Row */

/** Negative if it is unknown. @param {Row} row */
const fullness = ({ capacity }) => (capacity ? Math.max(...RESOURCES.map(({ id }) => percentOf(capacity[id]))) : -1);

/** @type {Record<string, (row: Row) => number | string>} */
const SORT_KEYS = {
  Cluster: ({ key }) => key,
  State: ({ state }) => state.rank,
  Fullest: fullness,
  ...Object.fromEntries(RESOURCES.map(({ id, name }) => [name, (/** @type {Row} */ { capacity }) => (capacity ? percentOf(capacity[id]) : -1)])),
  Nodes: ({ capacity }) => capacity?.nodes ?? -1,
  Version: ({ cluster }) => cluster.version,
  Labels: ({ labels }) => labels,
};

/** What a capacity's answer says of each cluster. It also depends on which of them are down. */
export const clusterRows = memo((/** @type {Cluster[]} */ clusters, /** @type {AnswerTo<"Capacity">} */ { summary, rows, problem }, /** @type {unknown} */ _) => {
  const lack = currentLackOf(summary);
  const counted = new Set(summary?.selected.filter((name) => !lack.missing.has(name)));
  const malformed = [...rows].flatMap(([name, row]) => (counted.has(name) ? row.malformed.map((cause) => `${name} is counted without ${cause}`) : []));
  lack.warnings.push(...malformed.slice(0, MAX_MALFORMED));
  if (problem && !summary) lack.warnings.push(`Capacity is unknown: ${problem.message}`);
  if (!summary) for (const [name, cause] of notReady()) lack.missing.set(name, cause);

  const all = clusters.map(/** @returns {Row} */ (cluster) => {
    const labels = Object.entries(cluster.labels).map((pair) => pair.join("=")).join(" ");
    const capacity = counted.has(cluster.name) ? (rows.get(cluster.name) ?? sumOf([])) : undefined;
    const text = [cluster.name, ...cluster.aliases, cluster.version, labels].join(" ").toLowerCase();
    return { key: cluster.name, cluster, state: stateOf(cluster, lack), capacity, labels, text };
  });
  return { all, lack, pending: summary || problem ? "Unknown" : "Counting…" };
});

const arranged = memo((/** @type {Row[]} */ all, /** @type {string} */ filter, /** @type {string} */ column, /** @type {boolean} */ descending) => {
  const hasWords = matcherOf(filter);
  const rows = all.filter(({ text }) => hasWords(text));
  rows.sort((left, right) => left.state.rank - right.state.rank || fullness(right) - fullness(left));
  const keyOf = Object.hasOwn(SORT_KEYS, column) && SORT_KEYS[column];
  if (keyOf) rows.sort((left, right) => (descending ? -1 : 1) * compare(keyOf(left), keyOf(right)));
  const counted = rows.flatMap(({ capacity }) => capacity ?? []);
  return { rows, counted: counted.length, total: sumOf(counted) };
});

/** @param {number | string} left @param {number | string} right */
const compare = (left, right) => (typeof left === "number" ? left - Number(right) : collator.compare(left, String(right)));

/** @returns {View} */
export function clustersView() {
  const { answer, clusters } = chosenClusters();
  const capacity = ask("Capacity", null);
  const tools = toolbar(filterField("Name, label or version"));
  if (!answer.summary) return { answers: [answer], tools, body: waiting(answer) };
  if (clusters.length === 0) return { answers: [answer], tools, body: noMembers() };

  const { all, lack, pending } = clusterRows(clusters, capacity, notReady());
  const { column, descending } = order();
  const { rows, counted, total } = arranged(all, parameter("q"), column, descending);
  const about = h("div", {}, h("h2", {}, parameter("q") ? "Matching" : "Fleet"), quiet(`${plural(total.nodes, "node")} in ${plural(counted, "cluster")}`));
  const table = grid({
    label: "Clusters",
    columns: columnsOf(pending),
    rows,
    largestFirst: ["Fullest", "Nodes", ...RESOURCES.map(({ name }) => name)],
    rowProps: ({ key }) => ({ "data-cluster": key }),
    open: ({ key }) => go(changed({ ...CLOSED, member: key })),
  });
  const tally = h("p", { class: "quiet tally" }, rows.length < all.length && `${number(rows.length)} of `, plural(all.length, "cluster"));
  const body = rows.length === 0
    ? empty("No cluster matches", link({ q: "" }, {}, "Clear the filter"))
    : [counted > 0 && h("section", { key: "summary", class: "card summary" }, about, bars(total)), table, tally];
  return { answers: capacity.summary ? [answer, capacity] : [answer], lack, tools, body };
}

/** @param {string} pending What stands for a capacity that is not known. @returns {Column<Row>[]} */
function columnsOf(pending) {
  /** @type {typeof namedColumn<Row>} */
  const column = namedColumn;
  /** @param {(capacity: Capacity) => ReturnType<Column<Row>["cell"]>} show @returns {Column<Row>["cell"]} */
  const ifCounted = (show) => ({ capacity }) => (capacity ? show(capacity) : h("span", { class: "quiet" }, pending));
  const state = column("State", "104px", 1, (row) => h("span", { title: row.state.cause }, row.state.mark));

  if (isNarrow()) {
    const fullest = ifCounted((capacity) => {
      const resource = RESOURCES.reduce((most, other) => (percentOf(capacity[other.id]) > percentOf(capacity[most.id]) ? other : most));
      return [h("b", {}, `${percentOf(capacity[resource.id])}%`), ` ${resource.name}`];
    });
    return [column("Cluster", "110px", 3, ({ key }) => clipped(key, 6)), state, column("Fullest", "112px", 1, fullest)];
  }
  return [
    column("Cluster", "170px", 3, ({ key }) => clipped(key)),
    state,
    ...RESOURCES.map((resource) => column(resource.name, "112px", 1, ifCounted((capacity) => smallBar(resource, capacity[resource.id])))),
    { ...column("Nodes", "84px", 0, ifCounted((it) => `${number(it.schedulableNodes)} of ${number(it.nodes)}`)), description: "Schedulable nodes, of all" },
    column("Version", "100px", 0, ({ cluster }) => h("span", { title: cluster.version }, cluster.version)),
    column("Labels", "150px", 4, ({ labels }) => h("span", { class: "quiet", title: labels }, labels)),
  ];
}
