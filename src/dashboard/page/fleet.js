// The clusters, and which of them do not answer. Every part of the page takes that from here, so that no two disagree.

/** @import { Cluster, Coverage } from "./types.js" */
/** @import { AnswerTo } from "./ask/ask.js" */
import { isPast } from "./address.js";
import { ask } from "./ask/ask.js";
import { memo } from "./draw/frame.js";

const WHOLE_FLEET = { fleet: "", cluster: "", clusterLabels: "", at: "" };

/** @param {AnswerTo<"Clusters">} answer */
const inOrder = ({ rows }) => [...rows.values()].sort((left, right) => (left.name < right.name ? -1 : 1));
const sortedAll = memo(inOrder);
const sortedChosen = memo(inOrder);

/** Whatever the address chooses. */
export function allClusters() {
  const answer = ask("Clusters", null, WHOLE_FLEET);
  return { answer, clusters: sortedAll(answer) };
}

/** Those that the address chooses, as they are now. */
export function chosenClusters() {
  const answer = ask("Clusters", null, { at: "" });
  return { answer, clusters: sortedChosen(answer) };
}

/** The namespaces to which the user's grants limit her. Empty if none does. */
export const ownNamespaces = () => ask("OwnNamespaces", null, WHOLE_FLEET);

export const historyState = () => ask("History", null, { cluster: "", clusterLabels: "", at: "" });

const causesOf = memo((/** @type {Cluster[]} */ clusters) => {
  return new Map(clusters.filter(({ ready }) => ready === false).map(({ name, cause }) => [name, cause || "it is not ready"]));
});
/** @type {Map<string, string>} */
const NONE = new Map();

/** The chosen clusters that fail their probes, each with the cause. That says nothing of a past moment. */
export function notReady() {
  return isPast() ? NONE : causesOf(chosenClusters().clusters);
}

/**
 * What some answers lack.
 * @typedef {{ missing: Map<string, string>, lastKnown: Map<string, string>, refusing: Set<string>,
 *   failed: Coverage["failed"], warnings: string[] }} Lack
 */

/** @param {(Coverage | null | undefined)[]} coverages @returns {Lack} */
export function lackOf(...coverages) {
  const given = coverages.filter((coverage) => !!coverage);
  // No cluster has a type that none serves.
  const failed = given.flatMap((it) => Object.entries(it.failed)).filter(([, { code }]) => code !== 404);
  return {
    missing: new Map(given.flatMap((it) => Object.entries(it.missing)).reverse()),
    lastKnown: new Map(given.flatMap((it) => Object.entries(it.lastKnown))),
    refusing: new Set(given.flatMap((it) => it.refusing)),
    failed: Object.fromEntries(failed),
    warnings: [...new Set(given.flatMap((it) => it.warnings))],
  };
}

/** The same, with those of their clusters that have failed since. A frozen one ends no watch. @param {(Coverage | null | undefined)[]} coverages */
export function currentLackOf(...coverages) {
  const lack = lackOf(...coverages);
  const down = notReady();
  if (down.size === 0) return lack;
  const selected = new Set(coverages.flatMap((it) => it?.selected ?? []));
  for (const [name, cause] of down) {
    if (!selected.has(name)) continue;
    // The probe's cause takes the place of one for each type.
    lack.refusing.delete(name);
    lack.missing.set(name, lack.lastKnown.has(name) ? `${cause}. Its cached objects are shown as last known.` : cause);
  }
  return lack;
}

/** @param {Lack} lack */
export const isPartial = ({ missing, failed }) => missing.size > 0 || Object.keys(failed).length > 0;

/** Whether anything of the cluster may be shown. @param {Lack} lack @param {string} cluster */
export const isKnown = ({ missing, lastKnown }, cluster) => !missing.has(cluster) || lastKnown.has(cluster);
