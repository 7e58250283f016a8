// One member: its state, its record and its capacity.

import { link, parameter, view } from "../address.js";
import { ask } from "../ask/ask.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { chosenClusters, notReady } from "../fleet.js";
import { bars } from "../parts/capacity.js";
import { quiet, section } from "../parts/facts.js";
import { interruptionOf } from "../parts/freshness.js";
import { empty, waiting } from "../parts/states.js";
import { clusterRows } from "../views/clusters.js";
import { dialog } from "./dialog.js";

export function clusterDrawer() {
  const name = parameter("member");
  if (!name) return undefined;
  const { answer, clusters } = chosenClusters();
  const counted = ask("Capacity", null);
  const { all, pending } = clusterRows(clusters, counted, notReady());
  const row = all.find(({ key }) => key === name);
  if (!row) return dialog({ title: name, subtitle: "Cluster", body: answer.summary ? empty("No such cluster is chosen") : waiting(answer) });

  const { cluster, state, capacity } = row;
  const nodes = capacity && `${capacity.schedulableNodes} of ${capacity.nodes} schedulable`;
  const record = { Version: cluster.version, Nodes: nodes, Access: cluster.access, Source: cluster.source, Server: cluster.server, Aliases: cluster.aliases.join(", ") };
  /** @param {string} path @param {string} text */
  const to = (path, text) => link(() => view(path, { cluster: name }), { key: `${path} of cluster` }, text);
  const body = [
    interruptionOf([answer, counted]),
    h("p", { class: "health-status" }, state.mark, h("span", { class: "quiet" }, state.cause)),
    cluster.orphanedGroups.length > 0 && h("p", { class: "note drift" }, icon("warning"), `Orphaned API groups, left out: ${cluster.orphanedGroups.join(", ")}`),
    h("ul", { class: "chips", "aria-label": "Labels" }, Object.entries(cluster.labels).map((pair) => h("li", {}, pair.join("=")))),
    h("dl", { class: "record" }, Object.entries(record).map(([term, value]) => !!value && [h("dt", {}, term), h("dd", {}, value)])),
    section("Capacity", capacity ? h("div", { class: "bars" }, bars(capacity)) : quiet(pending)),
    h("p", { class: "links" }, to("/problems", "Its problems"), to("/applications", "Its applications"), to("/changes", "Its changes")),
  ];
  return dialog({ title: name, subtitle: "Cluster", body });
}
