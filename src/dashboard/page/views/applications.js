// The matrix of workloads by clusters, with its counts and filters.

/** @import { Health } from "../types.js" */
/** @import { Matrix, Workload } from "../matrix.js" */
import { changed, narrowing, parameter } from "../address.js";
import { fill, h } from "../dom.js";
import { number, some } from "../format.js";
import { MAX_UNGROUPED, groupingLabels, groupsOf } from "../groups.js";
import { followMatrix } from "../matrix.js";
import { choiceField, namespaceField, textField } from "../parts/controls.js";
import { matrixTable } from "../parts/matrix-table.js";
import { banner, empty, errorState, loading, noMembers } from "../parts/states.js";
import { keyedTask } from "../tasks.js";
import { applicationDrawer } from "./application.js";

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

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function applicationsView(root, signal) {
  const [namespace, group] = [namespaceField(), choiceField("group", "Columns")];
  const search = textField("q", "Filter", { placeholder: "Name, kind or image", search: true });
  const [omissions, tiles, message, table] = [banner(), h("div", { class: "tiles" }), h("div", { class: "content card" }), matrixTable()];
  const toolbar = h("div", { class: "toolbar" }, namespace.element, group.element, search.element);
  // The banner comes and goes, and must not move a tile or a field from under the pointer.
  root.append(tiles, toolbar, omissions.element, message, table.element);
  const [currentMatrix, filtering, showDrawer] = [followMatrix(signal, draw), keyedTask(signal), applicationDrawer(signal)];

  function draw() {
    const { matrix, error } = currentMatrix();
    omissions.show(matrix?.omissions);
    fill(tiles, FILTERS.map((filter) => tile(filter, matrix)));
    const matches = FILTERS.find(({ value }) => value === parameter("show"))?.matches ?? (() => true);
    const words = parameter("q").toLowerCase().split(" ");
    const workloads = matrix?.workloads.filter((it) => matches(it) && words.every((word) => it.text.includes(word))) ?? [];
    [table.element.hidden, message.hidden] = [workloads.length === 0, workloads.length > 0];
    fill(message, matrix ? workloads.length === 0 && nothing(matrix) : error ? errorState(error) : loading());
    const [clusters = [], labels] = [matrix?.clusters, groupingLabels()];
    const byLabel = labels.map((key) => ({ value: key, text: `By ${key}` }));
    const isLarge = clusters.length > MAX_UNGROUPED;
    group.element.hidden = labels.length === 0;
    group.sync(isLarge ? byLabel : [{ value: "", text: "Each cluster" }, ...byLabel], labels.find((key) => key === parameter("group")) ?? ((isLarge && labels[0]) || ""));
    table.show({ workloads, clusters, groups: groupsOf(clusters) });
    if (matrix && !parameter("namespace")) namespace.suggest([...new Set(matrix.workloads.map((it) => it.namespace))]);
  }

  return () => {
    filtering([narrowing(), ...["namespace", "show", "q"].map(parameter)], () => (table.element.scrollTop = 0));
    namespace.sync();
    search.sync();
    draw();
    showDrawer();
  };
}

/** A count is a lower bound while a cluster does not answer. @param {typeof FILTERS[number]} filter @param {Matrix | undefined} matrix */
function tile({ value, text, matches }, matrix) {
  const count = matrix?.workloads.filter(matches).length;
  const isPartial = Object.keys(matrix?.omissions.missing ?? {}).length > 0;
  const current = parameter("show") === value && "true";
  const title = isPartial && "There may be more in the clusters that did not answer";
  const attributes = { href: changed({ show: value }), "data-key": `show ${value}`, "aria-current": current, title };
  const figure = count === undefined ? "–" : `${number(count)}${isPartial ? "+" : ""}`;
  return h("a", { class: `card ${count ? value : ""}`, ...attributes }, h("b", {}, figure), text);
}

/** @param {Matrix} matrix */
function nothing({ clusters, workloads, omissions }) {
  if (clusters.length === 0) return noMembers();
  if (workloads.length > 0) return empty("Nothing matches", h("a", { href: changed({ show: "", q: "" }) }, "Clear the filters"));
  const silent = Object.keys(omissions.missing);
  if (silent.length > 0) return empty("No workload is known", `${some(silent)} did not answer.`);
  return empty("No workloads", "The clusters have no Deployment, StatefulSet, DaemonSet or job here.");
}
