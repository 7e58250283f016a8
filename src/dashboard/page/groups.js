// Groups of clusters by a label, for fleets with too many clusters to show one by one.

/** @import { Cluster } from "./types.js" */
import { parameter } from "./address.js";
import { memo } from "./draw/frame.js";
import { chosenClusters } from "./fleet.js";

/** With more clusters than this, the page groups them. */
export const MAX_UNGROUPED = 8;
const MAX_GROUPS = 24;

/** @typedef {{ title: string, selector: string, clusters: number[] }} Group `selector` chooses its clusters. */

const labelsByCluster = memo((/** @type {Cluster[]} */ clusters) => {
  return new Map(clusters.map(({ name, labels }) => [name, new Map(Object.entries(labels))]));
});

const splittingLabels = memo((/** @type {Cluster[]} */ clusters) => {
  const labels = [...labelsByCluster(clusters).values()];
  const keys = [...new Set(labels.flatMap((it) => [...it.keys()]))].sort();
  const counts = keys.map((key) => ({ key, count: new Set(labels.map((it) => it.get(key))).size }));
  return counts.filter(({ count }) => count > 1 && count <= MAX_GROUPS).sort((left, right) => left.count - right.count).map(({ key }) => key);
});

/** The labels that split the chosen clusters into a few groups, those with the fewest first. */
export const groupingLabels = () => splittingLabels(chosenClusters().clusters);

/** The label to group so many clusters by, which is empty if there is none. Undefined if they are shown one by one. @param {number} count */
export function groupingLabel(count) {
  const offered = groupingLabels();
  return offered.find((key) => key === parameter("group")) ?? (count > MAX_UNGROUPED ? (offered[0] ?? "") : undefined);
}

/** @param {string[]} names @param {string} key @returns {Group[]} */
export function groupsOf(names, key) {
  if (!key) return [{ title: "All clusters", selector: "", clusters: [...names.keys()] }];
  const labels = labelsByCluster(chosenClusters().clusters);
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const [index, name] of names.entries()) {
    const value = labels.get(name)?.get(key);
    const selector = value === undefined ? `!${key}` : `${key}=${value}`;
    if (!groups.has(selector)) groups.set(selector, { title: value === undefined ? `no ${key}` : selector, selector, clusters: [] });
    groups.get(selector)?.clusters.push(index);
  }
  return [...groups.values()].sort((left, right) => left.title.localeCompare(right.title, "en", { numeric: true }));
}
