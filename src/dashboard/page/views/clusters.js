// Each member's health, details and capacity.

/** @import { Capacity, Cluster, FleetCapacity, Allocation } from "../types.js" */
import { view } from "../address.js";
import { get } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { membershipKey, fleet, unanswered, withOutage } from "../fleet.js";
import { cores, gibibytes, number, plural } from "../format.js";
import { badge, banner, errorState, loading, messageOf, noMembers } from "../parts/states.js";
import { repeat, keyedTask } from "../tasks.js";

const REFRESH_MILLISECONDS = 20_000;
const NEARLY_FULL_PERCENT = 85;

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function clustersView(root, signal) {
  const [omissions, content, counting] = [banner(), h("div", { class: "content" }), keyedTask(signal)];
  root.append(omissions.element, content);
  /** @type {{ figures?: FleetCapacity, error?: unknown }} */
  let capacity = {};

  function draw() {
    const { figures, error } = capacity;
    const lacking = withOutage(error && fleet.clusters ? { warnings: [`Capacity is unknown: ${messageOf(error)}`] } : figures);
    omissions.show(lacking);
    if (!fleet.clusters) return fill(content, fleet.error ? errorState(fleet.error) : loading());
    if (fleet.clusters.length === 0) return fill(content, noMembers());
    const pending = figures || error ? "Capacity is unknown." : "Counting…";
    /** @param {string} name */
    const capacityOf = (name) => (name in lacking.missing ? undefined : figures?.clusters[name]);
    const cards = fleet.clusters.map((cluster) => card(cluster, capacityOf(cluster.metadata.name), pending));
    fill(content, figures && summary(figures), h("div", { class: "cards" }, cards));
  }

  /** @param {typeof capacity} next */
  function setState(next) {
    capacity = next;
    draw();
  }

  /** @param {AbortSignal} signal */
  const count = async (signal) => setState({ figures: await get("/data/capacity", {}, signal) });

  return () => {
    counting([membershipKey()], (signal) => {
      capacity = {};
      if (fleet.clusters) repeat(signal, REFRESH_MILLISECONDS, count, (error) => setState({ error }));
    });
    draw();
  };
}

/** @param {FleetCapacity} figures */
function summary({ total, clusters }) {
  const counted = `${plural(total.nodes, "node")} in ${plural(Object.keys(clusters).length, "cluster")}`;
  const about = h("div", {}, h("h2", {}, "Fleet"), h("p", { class: "quiet" }, counted));
  return h("section", { class: "card summary" }, about, bars(total));
}

/** @param {Cluster} cluster @param {Capacity | undefined} capacity @param {string} pending */
function card(cluster, capacity, pending) {
  const { metadata: { name, labels = {} }, spec = {}, status } = cluster;
  const cause = unanswered()[name];
  const link = h("a", { href: view("/applications", { cluster: name }), "data-key": `cluster ${name}` }, name);
  const nodes = capacity && `${capacity.schedulableNodes} of ${capacity.nodes} schedulable`;
  const record = { Access: spec.access, Source: spec.source, Server: spec.server, Aliases: cluster.aliases?.join(", ") };
  const facts = Object.entries({ Version: status?.version, Nodes: nodes, ...record });
  const health = !status ? badge("Unknown") : !status.ready ? badge("Degraded", "Not ready") : cause ? badge("Unknown", "No answer") : badge("Healthy", "Ready");
  const orphans = status?.orphanedGroups?.join(", ");
  return h(
    "section",
    { class: "card cluster", "data-cluster": name },
    h("header", {}, h("h2", {}, link), health),
    h("ul", { class: "chips", "aria-label": "Labels" }, Object.entries(labels).map((pair) => h("li", {}, pair.join("=")))),
    cause && h("p", { class: "note Degraded" }, icon("Degraded"), cause),
    orphans && h("p", { class: "note drift" }, icon("warning"), `Orphaned API groups, left out: ${orphans}`),
    h("dl", {}, facts.flatMap(([term, value]) => (value ? [h("dt", {}, term), h("dd", {}, value)] : []))),
    h("footer", {}, capacity ? bars(capacity) : h("p", { class: "quiet" }, pending)),
  );
}

/** @param {Capacity} capacity */
function bars({ cpuMillis, memoryBytes, pods }) {
  return [bar("CPU", cpuMillis, cores, " cores"), bar("Memory", memoryBytes, gibibytes, " GiB"), bar("Pods", pods, number, "")];
}

/** @param {string} label @param {Allocation} allocation @param {(amount: number) => string} format @param {string} unit */
function bar(label, { allocatable, requested, free }, format, unit) {
  const percent = allocatable > 0 ? Math.round((100 * requested) / allocatable) : 0;
  const full = percent >= NEARLY_FULL_PERCENT;
  const amounts = `${format(requested)} of ${format(allocatable)}${unit} requested`;
  const level = h("div");
  level.style.width = `${Math.min(100, percent)}%`;
  const meter = { role: "meter", "aria-label": label, "aria-valuenow": Math.min(100, percent), "aria-valuetext": amounts };
  return h(
    "div",
    { class: full ? "bar full" : "bar" },
    h("p", {}, h("b", {}, label), h("b", { class: "percent" }, full && icon("warning"), `${percent}%`)),
    h("div", meter, level),
    h("p", { class: "quiet" }, h("span", {}, amounts), h("span", {}, `${format(free)} free`)),
  );
}
