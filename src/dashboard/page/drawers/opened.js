// The object that the address opens, and what its clusters have.

/** @import { ApplicationSummary, InCluster, PodSummary } from "../types.js" */
/** @import { AnswerTo } from "../ask/ask.js" */
/** @import { Lack } from "../fleet.js" */
import { parameter } from "../address.js";
import { memo } from "../draw/frame.js";
import { currentLackOf, isKnown } from "../fleet.js";
import { HEALTHS } from "../parts/states.js";

/**
 * @typedef {InCluster & { cluster: string }} Copy
 * @typedef {PodSummary & { cluster: string, id: string }} Pod `id` is its name in the fleet view.
 * @typedef {{ summary: ApplicationSummary, copies: Copy[], pods: Pod[], lack: Record<"copies" | "pods" | "events", Lack> }} Application
 *   The worst of its pods come first.
 */

export function openedObject() {
  const [type = "", namespace = "", name = ""] = parameter("open").split("/");
  return { type, namespace, name };
}

/** The drawer may be for one cluster, or for a group of them. */
export function openedScope() {
  const clusterLabels = [parameter("clusterLabels"), parameter("among")].filter(Boolean).join();
  return { cluster: parameter("only") || parameter("cluster"), clusterLabels };
}

/** Whether the cluster is the one that the drawer is narrowed to, if any. @param {string} cluster */
export const isChosen = (cluster) => [cluster, ""].includes(parameter("in"));

/** It also depends on which clusters are down. */
export const applicationOf = memo((/** @type {AnswerTo<"Application">} */ { summary, rows }, /** @type {unknown} */ _) => {
  if (!summary) return undefined;
  // Nothing is known of the pods and events of a copy that is not known.
  const lack = { copies: currentLackOf(summary.copies), pods: currentLackOf(summary.pods, summary.copies), events: currentLackOf(summary.events, summary.copies) };
  const copies = [...rows].sort(([left], [right]) => (left < right ? -1 : 1)).map(/** @returns {Copy} */ ([cluster, row]) => {
    if (isKnown(lack.copies, cluster)) return { ...row, cluster };
    const reason = lack.copies.missing.get(cluster) ?? "";
    return { cluster, health: "Unknown", reason, readiness: null, images: [], drifted: false, hasCopy: false, pods: [], events: [], eventCount: 0 };
  });

  const ofPods = currentLackOf(summary.pods ?? summary.copies);
  const known = copies.filter(({ cluster }) => isKnown(ofPods, cluster));
  const pods = known.flatMap(({ cluster, pods }) => pods.map((pod) => ({ ...pod, cluster, id: `${pod.name}@${cluster}` })));
  pods.sort((left, right) => HEALTHS.indexOf(left.health) - HEALTHS.indexOf(right.health));
  return /** @type {Application} */ ({ summary, copies, pods, lack });
});
