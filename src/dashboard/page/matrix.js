// The workloads of the fleet, kept current by a stream of changes, with the state of each in every cluster.

/** @import { MatrixHeader, MatrixRow, MatrixUpdate, Omissions, SharedState } from "./types.js" */
import { narrowing, parameter } from "./address.js";
import { lines, request } from "./api.js";
import { fleet, notReady, withOutage } from "./fleet.js";
import { keyedTask, repeat } from "./tasks.js";

/**
 * Each cluster is in exactly one of a workload's `states`.
 * @typedef {MatrixRow & { key: string, kind: string, text: string }} Workload
 * @typedef {{ clusters: string[], workloads: Workload[], omissions: Omissions }} Matrix
 */

/**
 * Returns a function that gives the matrix of the address's clusters and namespace, as far as it has arrived.
 * @param {AbortSignal} signal @param {() => void} changed
 */
export function followMatrix(signal, changed) {
  const following = keyedTask(signal);
  /** @type {{ header?: MatrixHeader, rows: Map<string, MatrixRow>, error?: unknown }} */
  let received = { rows: new Map() };
  /** @type {Matrix | undefined} */
  let matrix;
  /** @type {WeakMap<MatrixRow, Workload>} */
  let completed = new WeakMap();
  let outage = "";

  /** @param {typeof received} next */
  function receive(next) {
    if (next.header !== received.header) completed = new WeakMap();
    [received, matrix] = [next, undefined];
  }

  /** @param {AbortSignal} signal */
  async function follow(signal) {
    const rows = new Map();
    let header;
    for await (const { complete } of lines(await request("/data/applications", { namespace: parameter("namespace") }, signal))) {
      for (const line of complete) {
        /** @type {MatrixUpdate} */
        const update = JSON.parse(line);
        if (update.clusters) header = update;
        for (const key of update.removed) rows.delete(key);
        for (const row of update.workloads) rows.set(keyOf(row), row);
      }
      if (complete.length === 0) continue;
      receive({ header, rows });
      changed();
    }
  }

  /** @param {unknown} error */
  function fail(error) {
    receive({ rows: new Map(), error });
    changed();
  }

  /** @returns {{ matrix?: Matrix, error?: unknown }} */
  return () => {
    following([narrowing(), parameter("namespace")], (signal) => {
      receive({ rows: new Map() });
      repeat(signal, 2000, follow, fail);
    });
    const [{ header, rows, error }, down] = [received, notReady()];
    if (!header || fleet.error) return { error: error ?? fleet.error };
    if (outage !== JSON.stringify(down)) [outage, completed, matrix] = [JSON.stringify(down), new WeakMap(), undefined];
    matrix ??= {
      clusters: header.clusters,
      omissions: withOutage({ ...header, selected: header.clusters }),
      workloads: [...rows.values()].map((row) => {
        const workload = completed.get(row) ?? complete(row, header, down);
        completed.set(row, workload);
        return workload;
      }).sort((left, right) => compare(left.namespace, right.namespace) || compare(left.name, right.name) || compare(left.type, right.type)),
    };
    return { matrix };
  };
}

/** @param {string} left @param {string} right */
const compare = (left, right) => Number(left > right) - Number(left < right);

/** @param {MatrixRow} row */
const keyOf = ({ type, namespace, name }) => `${type}/${namespace}/${name}`;

/**
 * Adds the clusters that have no copy, and makes those that do not answer Unknown.
 * @param {MatrixRow} row @param {MatrixHeader} header @param {Record<string, string>} down
 * @returns {Workload}
 */
function complete(row, { clusters, types }, down) {
  const { kind = "", missing = {}, lastKnown = {} } = types[row.type] ?? {};
  /** @param {number} index */
  const causeOf = (index) => {
    const name = clusters[index] ?? "";
    return Object.hasOwn(missing, name) ? missing[name] : Object.hasOwn(down, name) ? down[name] : undefined;
  };
  /** @type {SharedState[]} */
  const states = [];
  const isPlaced = new Uint8Array(clusters.length);
  for (const state of row.states) {
    const current = [];
    for (const index of state.clusters) {
      const [name = "", reason] = [clusters[index], causeOf(index)];
      if (reason === undefined) current.push(index);
      else if (!Object.hasOwn(lastKnown, name)) continue;
      else states.push({ ...state, health: "Unknown", reason, clusters: [index], lastKnown: { health: state.health, time: lastKnown[name] ?? null } });
      isPlaced[index] = 1;
    }
    if (current.length > 0) states.push({ ...state, clusters: current });
  }
  /** By cause. @type {Map<string | undefined, SharedState>} */
  const others = new Map();
  for (const index of isPlaced.keys()) {
    if (isPlaced[index]) continue;
    const cause = causeOf(index);
    if (!others.has(cause)) others.set(cause, { health: cause === undefined ? "Absent" : "Unknown", reason: cause ?? "", images: [], drifted: false, clusters: [], isOutage: cause !== undefined });
    others.get(cause)?.clusters.push(index);
  }
  const text = [kind, row.namespace, row.name, ...new Set(states.flatMap(({ images }) => images))].join(" ").toLowerCase();
  return { ...row, key: keyOf(row), kind, text, states: [...states, ...others.values()] };
}
