// Meters of what is requested of a cluster's resources, and a cluster's state.

/** @import { Allocation, Capacity, Cluster } from "../types.js" */
/** @import { Lack } from "../fleet.js" */
import { isPast } from "../address.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { cores, gibibytes, number } from "../format.js";
import { badge } from "./states.js";

const NEARLY_FULL_PERCENT = 85;

export const RESOURCES = /** @type {const} */ ([
  { id: "cpuMillis", name: "CPU", format: cores, unit: " cores" },
  { id: "memoryBytes", name: "Memory", format: gibibytes, unit: " GiB" },
  { id: "pods", name: "Pods", format: number, unit: "" },
]);

/** @typedef {typeof RESOURCES[number]} Resource */

/** @param {Allocation} allocation */
export const percentOf = ({ allocatable, requested }) => (allocatable > 0 ? Math.round((100 * requested) / allocatable) : 0);

/** @param {Capacity[]} capacities @returns {Capacity} */
export function sumOf(capacities) {
  /** @param {(capacity: Capacity) => number} amount */
  const sum = (amount) => capacities.reduce((total, capacity) => total + amount(capacity), 0);
  /** @param {Resource["id"]} id */
  const allocation = (id) => ({ allocatable: sum((it) => it[id].allocatable), requested: sum((it) => it[id].requested), free: sum((it) => it[id].free) });
  const nodes = { nodes: sum((it) => it.nodes), schedulableNodes: sum((it) => it.schedulableNodes) };
  return { ...nodes, cpuMillis: allocation("cpuMillis"), memoryBytes: allocation("memoryBytes"), pods: allocation("pods") };
}

/** @param {Resource} resource @param {Allocation} allocation */
function parts({ name, format, unit }, allocation) {
  const percent = percentOf(allocation);
  const isFull = percent >= NEARLY_FULL_PERCENT;
  const amounts = `${format(allocation.requested)} of ${format(allocation.allocatable)}${unit} requested`;
  const roles = { role: "meter", "aria-label": name, "aria-valuenow": Math.min(100, percent), "aria-valuetext": amounts };
  return {
    tone: isFull ? " full" : "",
    amounts,
    figure: h("b", { class: "percent" }, isFull && icon("warning"), `${percent}%`),
    meter: h("div", roles, h("div", { style: { width: `${Math.min(100, percent)}%` } })),
  };
}

/** With the amounts. @param {Capacity} capacity */
export function bars(capacity) {
  return RESOURCES.map((resource) => {
    const { tone, amounts, figure, meter } = parts(resource, capacity[resource.id]);
    const free = h("span", {}, `${resource.format(capacity[resource.id].free)} free`);
    return h("div", { class: `bar${tone}` }, h("p", {}, h("b", {}, resource.name), figure), meter, h("p", { class: "quiet" }, h("span", {}, amounts), free));
  });
}

/** For a table's cell. @param {Resource} resource @param {Allocation} allocation */
export function smallBar(resource, allocation) {
  const { tone, amounts, figure, meter } = parts(resource, allocation);
  return h("div", { class: `bar small${tone}`, title: amounts }, figure, meter);
}

/** `rank` is lowest for the worst. @param {Cluster} cluster @param {Lack} lack Of the capacity. */
export function stateOf({ name, ready, cause }, { missing, refusing }) {
  const isSilent = missing.has(name) && !refusing.has(name);
  const why = missing.get(name) ?? "";
  if (isPast()) return isSilent ? { rank: 1, mark: badge("Unknown", "No record"), cause: why } : { rank: 3, mark: "–", cause: why };
  if (ready === null) return { rank: 2, mark: badge("Unknown"), cause: why };
  if (!ready) return { rank: 0, mark: badge("Degraded", "Not ready"), cause };
  return isSilent ? { rank: 1, mark: badge("Unknown", "No answer"), cause: why } : { rank: 3, mark: badge("Healthy", "Ready"), cause: why };
}
