// Groups of clusters by a label, for fleets with too many clusters to show one by one.

import { parameter } from "./address.js";
import { fleet } from "./fleet.js";

/** With more clusters than this, the page groups them. */
export const MAX_UNGROUPED = 8;
const MAX_GROUPS = 24;

/** @typedef {{ title: string, selector: string, clusters: number[] }} Group `selector` chooses its clusters. */

/** The labels that split the chosen clusters into a few groups, those with the fewest first. */
export function groupingLabels() {
  const labels = (fleet.clusters ?? []).map(({ metadata }) => new Map(Object.entries(metadata.labels ?? {})));
  const keys = [...new Set(labels.flatMap((it) => [...it.keys()]))].sort();
  const counts = keys.map((key) => ({ key, count: new Set(labels.map((it) => it.get(key))).size }));
  return counts.filter(({ count }) => count > 1 && count <= MAX_GROUPS).sort((left, right) => left.count - right.count).map(({ key }) => key);
}

/** Returns nothing if the clusters are shown one by one. @param {string[]} names @returns {Group[] | undefined} */
export function groupsOf(names) {
  const offered = groupingLabels();
  const chosen = offered.find((key) => key === parameter("group"));
  if (!chosen && names.length <= MAX_UNGROUPED) return undefined;
  const key = chosen ?? offered[0];
  if (!key) return [{ title: "All clusters", selector: "", clusters: [...names.keys()] }];
  const values = new Map(fleet.clusters?.map(({ metadata }) => [metadata.name, new Map(Object.entries(metadata.labels ?? {})).get(key)]));
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const [index, name] of names.entries()) {
    const value = values.get(name);
    const [selector, title] = value === undefined ? [`!${key}`, `no ${key}`] : [`${key}=${value}`, `${key}=${value}`];
    if (!groups.has(selector)) groups.set(selector, { title, selector, clusters: [] });
    groups.get(selector)?.clusters.push(index);
  }
  return [...groups.values()].sort((left, right) => left.title.localeCompare(right.title, "en", { numeric: true }));
}
