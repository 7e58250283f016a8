// The matrix of workloads by clusters, with its counts and filters.

/** @import { Cluster, Health } from "../types.js" */
/** @import { Matrix, Workload } from "../matrix.js" */
/** @import { View } from "../parts/frame.js" */
import { link, parameter } from "../address.js";
import { memo } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { chosenClusters, isPartial } from "../fleet.js";
import { number } from "../format.js";
import { MAX_UNGROUPED, groupingLabel, groupingLabels, groupsOf } from "../groups.js";
import { askMatrix } from "../matrix.js";
import { choiceField, filterField, matcherOf, namespaceField, toolbar } from "../parts/controls.js";
import { matrixTable } from "../parts/matrix-table.js";
import { missingNamespace } from "../parts/namespace-check.js";
import { unknownNotes } from "../parts/omissions.js";
import { empty, noMembers, waiting } from "../parts/states.js";

/** @param {Health} health @returns {(workload: Workload) => boolean} */
const somewhere = (health) => ({ states }) => states.some((state) => state.health === health);

/** @type {{ value: string, text: string, matches: (workload: Workload) => boolean }[]} */
const FILTERS = [
  { value: "", text: "Workloads", matches: () => true },
  { value: "degraded", text: "Degraded", matches: somewhere("Degraded") },
  { value: "unknown", text: "Unknown", matches: somewhere("Unknown") },
  { value: "progressing", text: "Progressing", matches: somewhere("Progressing") },
  { value: "drifted", text: "With drift", matches: ({ differs }) => differs },
  { value: "absent", text: "Absent somewhere", matches: somewhere("Absent") },
];

const overview = memo((/** @type {Matrix} */ { workloads }) => ({
  counts: FILTERS.map(({ matches }) => workloads.filter(matches).length),
  namespaces: [...new Set(workloads.map(({ namespace }) => namespace))],
}));

const filtered = memo((/** @type {Matrix} */ { workloads }, /** @type {string} */ show, /** @type {string} */ filter) => {
  const hasState = FILTERS.find(({ value }) => value === show)?.matches ?? (() => true);
  const hasWords = matcherOf(filter);
  return workloads.filter((workload) => hasState(workload) && hasWords(workload.text));
});

/** The groups depend on the clusters' labels too. */
const grouped = memo((/** @type {string[]} */ names, /** @type {string | undefined} */ label, /** @type {Cluster[]} */ _) => {
  return label === undefined ? undefined : groupsOf(names, label);
});

/** @returns {View} */
export function applicationsView() {
  const { answer, matrix } = askMatrix();
  const { counts = [], namespaces = [] } = matrix ? overview(matrix) : {};
  const count = matrix?.clusters.length ?? 0;
  const label = groupingLabel(count);
  const byLabel = groupingLabels().map((key) => ({ value: key, text: `By ${key}` }));
  const columns = count > MAX_UNGROUPED ? byLabel : [{ value: "", text: "Each cluster" }, ...byLabel];
  const tools = [
    h("div", { class: "tiles" }, FILTERS.map((filter, index) => tile(filter, counts[index], !!matrix && isPartial(matrix.lack)))),
    toolbar(namespaceField(namespaces), byLabel.length > 0 && choiceField("group", "Columns", columns, label ?? ""), filterField("Name, kind or image")),
  ];
  if (!matrix) return { answers: [answer], tools, body: waiting(answer) };

  const workloads = filtered(matrix, parameter("show"), parameter("q"));
  const body = workloads.length > 0 ? matrixTable(workloads, matrix.clusters, grouped(matrix.clusters, label, chosenClusters().clusters)) : nothing(matrix);
  return { answers: [answer], lack: matrix.lack, tools, body };
}

/** @param {typeof FILTERS[number]} filter @param {number | undefined} count @param {boolean} isLowerBound */
function tile({ value, text }, count, isLowerBound) {
  const title = isLowerBound && "There may be more in what could not be read";
  const props = { key: `show ${value}`, class: `card ${count ? value : ""}`, "aria-current": parameter("show") === value && "true", title };
  return link({ show: value }, props, h("b", {}, count === undefined ? "–" : `${number(count)}${isLowerBound ? "+" : ""}`), text);
}

/** @param {Matrix} matrix */
function nothing({ clusters, workloads, lack }) {
  if (clusters.length === 0) return noMembers();
  const unknown = unknownNotes(lack, "workloads");
  if (workloads.length > 0) {
    return empty(isPartial(lack) ? "No match among what is known" : "Nothing matches", unknown, link({ show: "", q: "" }, {}, "Clear the filters"));
  }
  if (isPartial(lack)) return empty("No workload is known", unknown, missingNamespace());
  return empty("No workloads", missingNamespace() ?? "The clusters have no Deployment, StatefulSet, DaemonSet or job here.");
}
