// The list of clusters, which every view needs. It is polled: that is cheap, and a watch would hold a connection.

/** @import { Cluster } from "./types.js" */
import { KUBEFAN, get } from "./api.js";
import { repeat } from "./tasks.js";

const changes = new EventTarget();

/**
 * `open` means that the user may not ask which clusters the fleet has, so `clusters` is empty.
 * @type {{ clusters?: Cluster[], open?: boolean, error?: unknown }}
 */
export let fleet = {};

/** @param {typeof fleet} next */
function publish(next) {
  fleet = next;
  changes.dispatchEvent(new Event("change"));
}

export function pollFleet() {
  /** @param {AbortSignal} signal */
  const poll = async (signal) => {
    /** @type {{ items: Cluster[], open: boolean }} */
    const { items, open } = await get(`${KUBEFAN}/clusters`, {}, signal);
    const next = { clusters: items, open };
    if (JSON.stringify(next) !== JSON.stringify(fleet)) publish(next);
  };
  repeat(new AbortController().signal, 2000, poll, (error) => publish({ error }));
}

/** @param {() => void} listener */
export function onFleetChange(listener) {
  changes.addEventListener("change", listener);
}

/** @param {Cluster} cluster */
export function readiness(cluster) {
  const condition = cluster.status?.conditions?.find(({ type }) => type === "Ready");
  return { ready: condition?.status === "True", cause: condition?.message || condition?.reason || "" };
}

/** Changes whenever a member joins, leaves, fails or recovers, which is when a list must be read again. */
export function membershipKey() {
  return fleet.clusters?.map((cluster) => `${cluster.metadata.name}=${readiness(cluster).ready}`).join();
}
