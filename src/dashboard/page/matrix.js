// The workloads of the fleet, with the state of each in every cluster.

/** @import { Health, MatrixSummary, SharedState, WorkloadRow } from "./types.js" */
/** @import { AnswerTo } from "./ask/ask.js" */
/** @import { Lack } from "./fleet.js" */
import { parameter } from "./address.js";
import { ask } from "./ask/ask.js";
import { memo } from "./draw/frame.js";
import { currentLackOf, lackOf, notReady } from "./fleet.js";

/**
 * `lastKnown` is set for the copy of a cluster that does not answer, and `isOutage` if no copy of these clusters is known.
 * @typedef {SharedState & { lastKnown?: { health: Health, time: string }, isOutage?: boolean }} PlacedState
 * @typedef {Omit<WorkloadRow, "states"> & { key: string, kind: string, text: string, states: PlacedState[] }} Workload
 *   Each cluster is in exactly one of its `states`.
 * @typedef {{ clusters: string[], workloads: Workload[], lack: Lack }} Matrix
 */

/** Of the address's clusters and namespace. */
export function askMatrix() {
  const answer = ask("Workloads", { namespace: parameter("namespace") });
  return { answer, matrix: matrixOf(answer, notReady()) };
}

const matrixOf = memo((/** @type {AnswerTo<"Workloads">} */ { summary, rows }, /** @type {Map<string, string>} */ down) => {
  if (!summary) return undefined;
  const workloadOf = completer(summary, down);
  const workloads = [...rows].map(([key, row]) => workloadOf(key, row));
  workloads.sort((left, right) => compare(left.namespace, right.namespace) || compare(left.name, right.name) || compare(left.type, right.type));
  return /** @type {Matrix} */ ({ clusters: summary.coverage.selected, workloads, lack: currentLackOf(summary.coverage) });
});

/** @param {string} left @param {string} right */
const compare = (left, right) => Number(left > right) - Number(left < right);

/** A row that has not changed is completed only once. */
const completer = memo((/** @type {MatrixSummary} */ { coverage, types }, /** @type {Map<string, string>} */ down) => {
  /** @type {WeakMap<WorkloadRow, Workload>} */
  const completed = new WeakMap();
  const lacks = new Map(Object.entries(types).map(([name, type]) => [name, lackOf(type.coverage)]));
  return (/** @type {string} */ key, /** @type {WorkloadRow} */ row) => {
    const known = completed.get(row);
    if (known) return known;
    const kind = types[row.type]?.kind ?? "";
    const states = place(row.states, coverage.selected, lacks.get(row.type) ?? lackOf(), down);
    const text = [kind, row.namespace, row.name, ...new Set(states.flatMap(({ images }) => images))].join(" ").toLowerCase();
    const workload = { ...row, key, kind, text, states };
    completed.set(row, workload);
    return workload;
  };
});

/**
 * Adds the clusters that have no copy, and makes those that do not answer Unknown.
 * @param {SharedState[]} given @param {string[]} clusters @param {Lack} lack @param {Map<string, string>} down
 */
function place(given, clusters, { missing, lastKnown }, down) {
  /** @param {string} name */
  const causeOf = (name) => missing.get(name) ?? down.get(name);
  /** @type {PlacedState[]} */
  const states = [];
  const isPlaced = new Uint8Array(clusters.length);
  for (const state of given) {
    const current = [];
    for (const index of state.clusters) {
      const name = clusters[index] ?? "";
      const reason = causeOf(name);
      const time = lastKnown.get(name);
      if (reason === undefined) current.push(index);
      else if (time === undefined) continue;
      else states.push({ ...state, health: "Unknown", reason, clusters: [index], lastKnown: { health: state.health, time } });
      isPlaced[index] = 1;
    }
    if (current.length > 0) states.push({ ...state, clusters: current });
  }

  /** By cause. @type {Map<string | undefined, PlacedState>} */
  const others = new Map();
  for (const [index, name] of clusters.entries()) {
    if (isPlaced[index]) continue;
    const cause = causeOf(name);
    if (!others.has(cause)) others.set(cause, withoutCopy(cause));
    others.get(cause)?.clusters.push(index);
  }
  return [...states, ...others.values()];
}

/** @param {string | undefined} cause Why the cluster did not answer. @returns {PlacedState} */
function withoutCopy(cause) {
  const isOutage = cause !== undefined;
  return { health: isOutage ? "Unknown" : "Absent", reason: cause ?? "", readiness: null, images: [], drifted: false, clusters: [], isOutage };
}
