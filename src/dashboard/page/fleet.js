// The list of clusters, and which of them do not answer. Every part of the page takes that from here, so that no two
// disagree. The list is polled: that is cheap, and a watch would hold a connection.

/** @import { Cluster, Omissions } from "./types.js" */
import { narrowing } from "./address.js";
import { KUBEFAN, request } from "./api.js";
import { keyedTask, repeat } from "./tasks.js";

const changes = new EventTarget();
const polling = keyedTask(new AbortController().signal);

/**
 * `clusters` are those of `all` that the address chooses.
 * @type {{ all?: Cluster[], clusters?: Cluster[], fleets?: string[], digest?: string, error?: unknown }}
 */
export let fleet = {};

/** The clusters that the view's own answers lack. @type {Record<string, string>} */
let missingInView = {};

/** @param {typeof fleet} next */
function publish(next) {
  fleet = next;
  changes.dispatchEvent(new Event("change"));
}

/** Call it whenever the address changes. */
export function pollFleet() {
  /** @param {AbortSignal} signal */
  const poll = async (signal) => {
    const response = await request(`${KUBEFAN}/clusters`, { digest: fleet.digest ?? "" }, signal);
    if (response.status === 204) return;
    /** @type {{ items: Cluster[], chosen: string[] | null, fleets: string[], digest: string }} */
    const { items, chosen, ...rest } = await response.json();
    const names = new Set(chosen);
    publish({ all: items, clusters: items.filter(({ metadata }) => names.has(metadata.name)), ...rest });
  };
  polling([narrowing()], (signal) => repeat(signal, 2000, poll, (error) => publish({ error })));
}

/** @param {"change" | "outage"} event `outage` means that only `unanswered` has changed. @param {() => void} listener */
export function onFleet(event, listener) {
  changes.addEventListener(event, listener);
}

/** The chosen clusters that fail their probes, each with the cause. @returns {Record<string, string>} */
export function notReady() {
  const failing = (fleet.clusters ?? []).filter(({ status }) => status && !status.ready);
  return Object.fromEntries(failing.map(({ metadata, status }) => [metadata.name, status?.cause ?? "it is not ready"]));
}

/**
 * What some answers lack, with those of their clusters that have failed since.
 * @param {...(Partial<Omissions> | undefined)} answers @returns {Omissions & Required<Pick<Omissions, "lastKnown">>}
 */
export function withOutage(...answers) {
  const selections = answers.flatMap((it) => (it?.selected ? [it.selected] : []));
  const selected = selections.length > 0 ? new Set(selections.flat()) : undefined;
  const failed = Object.entries(notReady()).filter(([name]) => selected?.has(name) ?? true);
  return {
    selected: selected && [...selected],
    missing: Object.assign(Object.create(null), Object.fromEntries(failed), ...answers.map((it) => it?.missing).reverse()),
    lastKnown: Object.assign(Object.create(null), ...answers.map((it) => it?.lastKnown)),
    warnings: [...new Set(answers.flatMap((it) => it?.warnings ?? []))],
  };
}

/** @param {Record<string, string>} missing */
export function reportMissing(missing) {
  missingInView = missing;
  changes.dispatchEvent(new Event("outage"));
}

export function unanswered() {
  return withOutage({ missing: missingInView }).missing;
}

/** Changes whenever a member joins, leaves, fails or recovers, which is when a list must be read again. */
export function membershipKey() {
  return [narrowing(), fleet.clusters?.map(({ metadata, status }) => `${metadata.name}=${status?.ready}`).join()];
}
