// One workload or other object: its copies, how they differ, and their pods, events and log.

/** @import { Application, Difference, EventSummary, ObjectCopy, PodSummary } from "../types.js" */
/** @import { Child } from "../dom.js" */
import { changed, parameter, view } from "../address.js";
import { get } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { withOutage } from "../fleet.js";
import { readyOfDesired, some } from "../format.js";
import { groupsOf } from "../groups.js";
import { tabs } from "../parts/controls.js";
import { drawer } from "../parts/drawer.js";
import { facts, quiet, section } from "../parts/facts.js";
import { badge, banner, elapsed, errorState, lastKnownMark, loading, messageOf, notice } from "../parts/states.js";
import { repeat, keyedTask } from "../tasks.js";
import { LOG_PARAMETERS, logPanel } from "./logs.js";

const MAX_POD_ROWS = 100;
const TYPES_WITH_PODS = /^(cronjobs|daemonsets|deployments|jobs|pods|replicasets|replicationcontrollers|statefulsets)\b/;

/** Returns what to call when the address or the fleet changes. @param {AbortSignal} signal */
export function applicationDrawer(signal) {
  const opened = keyedTask(signal);
  let draw = () => {};

  /** @param {AbortSignal} signal */
  function open(signal) {
    draw = () => {};
    const [type = "", namespace = "", name = ""] = parameter("open").split("/");
    if (!name) return;
    const [omissions, content, log] = [banner({ isOfView: false }), h("div", { class: "sections" }, loading()), logPanel(signal)];
    const [logTitle, about] = [h("h3"), { title: name, subtitle: namespace ? `${type} in ${namespace}` : type }];
    const logSection = h("section", { "aria-label": "Log", hidden: true }, logTitle, log.element);
    drawer({ ...about, parameters: ["open", "in", "pod", ...LOG_PARAMETERS] }, signal).append(omissions.element, content, logSection);
    /** @type {{ application?: Application, error?: unknown }} */
    let state = {};
    /** The log stays on its pod, also once that is gone. @type {{ choice: string, pod?: PodSummary }} */
    let logged = { choice: "" };

    draw = () => {
      const { application, error } = state;
      const lacking = withOutage(application);
      omissions.show(application && lacking);
      fill(content, application ? sections(type, application, lacking) : error ? errorState(error) : loading());
      const [choice, pods] = [`${parameter("in")} ${parameter("pod")}`, application?.pods?.filter(isChosen) ?? []];
      const kept = choice === logged.choice ? logged.pod : undefined;
      const named = pods.find((pod) => nameOf(pod) === (kept ? nameOf(kept) : parameter("pod")));
      logged = { choice, pod: named ?? kept ?? pods.find(({ health }) => health !== "Healthy") ?? pods[0] };
      const { pod } = logged;
      logSection.hidden = !pod;
      fill(logTitle, pod && `Log of ${nameOf(pod)}`);
      const container = pod?.containers.find((it) => it.name === parameter("logs")) ?? pod?.containers.find((it) => !it.ready) ?? pod?.containers[0];
      const problem = error ? `The pod could not be read again: ${messageOf(error)}` : kept && !named && "The pod is gone, or its cluster did not answer.";
      log.show(pod && container && { namespace, pod: nameOf(pod), container, others: pod.containers }, problem || "");
    };

    /** @param {typeof state} next */
    const setState = (next) => {
      state = next;
      draw();
    };
    /** @param {AbortSignal} signal */
    const load = async (signal) => setState({ application: await get("/data/application", { type, namespace, name }, signal) });
    repeat(signal, 4000, load, (error) => setState({ error }));
  }

  return () => {
    opened([parameter("open")], open);
    draw();
  };
}

/** @param {ObjectCopy} copy */
const nameOf = ({ name, cluster }) => `${name}@${cluster}`;

/** @param {{ cluster: string }} entry */
const isChosen = ({ cluster }) => [cluster, ""].includes(parameter("in"));

/** @param {string} type @param {Application} application @param {ReturnType<typeof withOutage>} omissions */
function sections(type, { distribution, pods, events }, { missing, lastKnown }) {
  const { namespace, differences } = distribution;
  /** @param {{ cluster: string }} entry */
  const isKnown = ({ cluster }) => !(cluster in missing) || cluster in lastKnown;
  /** @type {ObjectCopy[]} */
  const copies = distribution.copies.map((copy) => {
    return isKnown(copy) ? copy : { cluster: copy.cluster, name: null, health: "Unknown", reason: missing[copy.cluster] ?? "", images: [], drifted: false };
  });
  const silent = copies.filter(({ cluster }) => cluster in missing);
  /** @param {ObjectCopy[]} copies */
  const silence = (copies) => copies.length > 0 && notice(`${some(copies.map(({ cluster }) => cluster))} did not answer.`);
  /** @param {string} noun @param {string[]} headings @param {(Child | Child[])[][] | undefined} rows */
  const listing = (noun, headings, rows) => {
    if (!rows) return [notice("These could not be read.")];
    const [unknown, chosen] = [silent.filter(isChosen), copies.filter(isChosen)];
    const none = unknown.length === 0 ? quiet(`No ${noun}.`) : unknown.length < chosen.length && quiet(`The other clusters have no ${noun}.`);
    return [silence(unknown), facts(headings, rows) || none];
  };
  /** @param {string} type @param {ObjectCopy} copy @param {string} text */
  const link = (type, copy, text) => {
    const open = `${namespace}/${nameOf(copy)}`;
    return copy.name ? h("a", { href: view("/resources", { type, namespace, open }), "data-key": open }, text) : text;
  };
  /** @param {ObjectCopy} copy */
  const state = (copy) => {
    const isOld = copy.name !== null && copy.cluster in lastKnown;
    return [readyOfDesired(copy), isOld ? [lastKnownMark(lastKnown[copy.cluster]), quiet(`was ${copy.health}: ${copy.reason}`)] : [badge(copy.health), quiet(copy.reason)]];
  };
  const map = heatMap(copies, lastKnown);
  const listed = map ? copies.filter((copy) => (parameter("in") ? isChosen(copy) : copy.drifted || !["Healthy", "Absent"].includes(copy.health))) : copies;
  const copyRows = listed.map((copy) => [link(type, copy, copy.cluster), copy.images.map((image) => h("p", {}, h("code", {}, image))), ...state(copy)]);
  const chosenPods = pods?.filter((pod) => isChosen(pod) && isKnown(pod)).sort((left, right) => Number(left.health === "Healthy") - Number(right.health === "Healthy"));
  const podRows = chosenPods?.slice(0, MAX_POD_ROWS).map((pod) => {
    const log = h("a", { href: changed({ pod: nameOf(pod), logs: "", previous: "" }), "data-key": `log ${nameOf(pod)}` }, "Log");
    return [[link("pods", pod, pod.name ?? ""), quiet(log)], pod.cluster, ...state(pod)];
  });
  const morePods = chosenPods && chosenPods.length > MAX_POD_ROWS && quiet(`The first ${MAX_POD_ROWS} of ${chosenPods.length}. Choose a cluster for its own.`);
  const compared = copies.filter(({ name }) => name).length;
  const agreement = silent.length > 0
    ? compared > 1 && quiet("The copies that are known are the same.")
    : quiet(compared > 1 ? "The copies are the same." : "There is no second copy to compare with.");
  const choices = copies.filter((copy) => copy.health !== "Absent" && (!map || copy.cluster === parameter("in")));
  return [
    section("Clusters", map, facts(["Cluster", "Images", "Ready", "Health"], copyRows)),
    copies.length > 1 && section("Differences", silence(silent), differences.length > 0 ? differences.map(difference) : agreement),
    copies.length > 1 && tabs("in", [{ value: "", text: "All clusters" }, ...choices.map(({ cluster }) => ({ value: cluster, text: cluster }))]),
    TYPES_WITH_PODS.test(type) && section("Pods", listing("pods", ["Pod", "Cluster", "Ready", "Health"], podRows), morePods),
    section("Events", listing("events", ["Reason", "Cluster", "Age", "Message"], events?.filter((it) => isChosen(it) && isKnown(it)).map(eventRow))),
  ];
}

/** A square for each cluster, if the clusters are grouped. @param {ObjectCopy[]} copies @param {object} lastKnown */
function heatMap(copies, lastKnown) {
  const groups = groupsOf(copies.map(({ cluster }) => cluster))?.map(({ title, clusters }) => {
    const squares = clusters.flatMap((index) => copies[index] ?? []).map(({ cluster, health, images, drifted }) => {
      const shown = cluster in lastKnown ? "Unknown" : health;
      const label = [cluster, shown, ...images, drifted && "Drift"].filter(Boolean).join(", ");
      const attributes = { class: shown, title: label, "aria-label": label, "data-key": `square ${cluster}`, "aria-current": parameter("in") === cluster && "true" };
      return h("a", { href: changed({ in: cluster }), ...attributes }, shown === "Healthy" ? drifted && icon("drift") : shown !== "Absent" && icon(shown));
    });
    return h("div", {}, h("h4", {}, title), h("p", {}, squares));
  });
  return groups && h("div", { class: "heat-map" }, groups);
}

/** @param {Difference} difference */
function difference({ path, variants }) {
  const rows = variants.map(({ value, clusters, drifted }) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    const shown = value === null ? h("i", { class: "quiet" }, "not set") : h("code", {}, text);
    const names = h("b", { title: clusters.join(", ") }, some(clusters));
    return h("div", { class: drifted ? "variant drifted" : "variant" }, h("span", {}, drifted && icon("drift")), names, shown);
  });
  return h("div", { class: "difference" }, h("h4", {}, h("code", {}, path)), rows);
}

/** @param {EventSummary} event */
function eventRow({ warning, reason, cluster, last, message, object, count }) {
  const title = warning ? h("span", { class: "badge drift" }, icon("warning"), reason) : reason;
  return [title, cluster, elapsed(last), [message, quiet(count > 1 ? `${object}, ${count} times` : object)]];
}
