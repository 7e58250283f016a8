// One object of any type: its copies, pods and events, a pod's log, its changes, and its YAML.

/** @import { Application } from "./opened.js" */
import { link, parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { h } from "../draw/nodes.js";
import { notReady } from "../fleet.js";
import { MAX_UNGROUPED } from "../groups.js";
import { tabs } from "../parts/controls.js";
import { ageOf, interruptionOf, isInterrupted } from "../parts/freshness.js";
import { waiting } from "../parts/states.js";
import { changesTab } from "./changes.js";
import { dialog } from "./dialog.js";
import { logTab } from "./log.js";
import { applicationOf, openedObject, openedScope } from "./opened.js";
import { overview } from "./overview.js";
import { yamlTab } from "./yaml.js";

export function objectDrawer() {
  const object = openedObject();
  if (!object.name) return undefined;
  const answer = ask("Application", object, openedScope());
  const application = applicationOf(answer, notReady());
  const tab = parameter("tab");

  const hasLog = tab === "log" || !!application?.summary.pods;
  const choices = [{ value: "", text: "Overview" }, ...(hasLog ? [{ value: "log", text: "Log" }] : []), { value: "changes", text: "Changes" }, { value: "yaml", text: "YAML" }];
  const bar = h("div", { class: "drawer-tabs" }, tabs("tab", choices), application && clusterTabs(application));

  // The YAML of a cluster that is named needs no list, and the other tabs say themselves what is out of date.
  const isOverview = !["log", "changes", "yaml"].includes(tab);
  const describe = () => {
    if (tab === "yaml" && (application || parameter("only"))) return yamlTab(application);
    if (!application) return waiting(answer);
    return tab === "log" ? logTab(application) : tab === "changes" ? changesTab(application) : overview(application);
  };
  const body = [isOverview && [interruptionOf([answer]), ageOf([answer])], describe()];
  const place = !!application && ["drawer", ...["open", "only", "among", "in", "tab"].map(parameter)].join(" ");
  return dialog({ title: object.name, subtitle: subtitle(object), tabs: bar, body, isStale: isOverview && isInterrupted([answer]), place });
}

/** @param {{ type: string, namespace: string }} object */
function subtitle({ type, namespace }) {
  const only = parameter("only");
  const where = only ? `, on ${only}` : parameter("among") && `, in the clusters with ${parameter("among")}`;
  const widen = link({ only: "", among: "", in: only || parameter("in") }, { key: "every cluster" }, "Compare with all clusters");
  return [namespace ? `${type} in ${namespace}` : type, where && [where, ". ", widen]];
}

/** Of many clusters, the overview chooses one. @param {Application} application */
function clusterTabs({ copies }) {
  const offered = copies.filter(({ cluster, health }) => cluster === parameter("in") || (copies.length <= MAX_UNGROUPED && health !== "Absent"));
  const choices = [{ value: "", text: "All clusters" }, ...offered.map(({ cluster }) => ({ value: cluster, text: cluster }))];
  return copies.length > 1 && offered.length > 0 && tabs("in", choices, { pod: "", container: "", previous: "" });
}
