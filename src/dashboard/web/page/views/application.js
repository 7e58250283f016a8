// One workload: its copies, how they differ, and their pods and events.

/** @import { Application, Difference, EventSummary, ObjectCopy } from "../types.js" */
/** @import { Child } from "../dom.js" */
import { address, parameter } from "../address.js";
import { get } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { age, readyOfDesired } from "../format.js";
import { tabs } from "../parts/controls.js";
import { drawer } from "../parts/drawer.js";
import { badge, banner, errorState, loading } from "../parts/states.js";
import { repeat, keyedTask } from "../tasks.js";

/** Returns what to call when the address changes. @param {AbortSignal} signal */
export function applicationDrawer(signal) {
  const opened = keyedTask(signal);
  let draw = () => {};

  /** @param {AbortSignal} signal */
  function open(signal) {
    draw = () => {};
    const [type = "", namespace = "", name = ""] = parameter("open").split("/");
    if (!name) return;
    const [omissions, content] = [banner(), h("div", { class: "sections" }, loading())];
    const about = { title: name, subtitle: `${type} in ${namespace}`, parameters: ["open", "cluster"] };
    drawer(about, signal).append(omissions.element, content);
    /** @param {AbortSignal} signal */
    const load = async (signal) => {
      /** @type {Application} */
      const application = await get("/data/application", { type, namespace, name }, signal);
      omissions.show(application);
      draw = () => fill(content, sections(type, application));
      draw();
    };
    repeat(signal, 4000, load, (error) => {
      draw = () => {};
      omissions.show();
      fill(content, errorState(error));
    });
  }

  return () => {
    opened([parameter("open")], open);
    draw();
  };
}

/** @param {string} type @param {Application} application */
function sections(type, { distribution: { namespace, copies, differences }, pods, events }) {
  const withCopy = copies.filter(({ name }) => name).map(({ cluster }) => ({ value: cluster, text: cluster }));
  /** @param {{ cluster: string }} entry */
  const chosen = ({ cluster }) => [cluster, ""].includes(parameter("cluster"));
  /** @param {string} type @param {ObjectCopy} copy @param {string} text */
  const link = (type, { name, cluster }, text) => {
    const open = `${namespace}/${name}@${cluster}`;
    return name ? h("a", { href: address("/resources", { type, namespace, open }), "data-key": open }, text) : text;
  };
  /** @param {ObjectCopy} copy */
  const state = (copy) => [readyOfDesired(copy), [badge(copy.health), h("p", { class: "quiet" }, copy.reason)]];
  /** @param {ObjectCopy} copy */
  const images = (copy) => copy.images.map((image) => h("p", {}, h("code", {}, image)));
  const copyRows = copies.map((copy) => [link(type, copy, copy.cluster), images(copy), ...state(copy)]);
  const podRows = pods?.filter(chosen).map((pod) => [link("pods", pod, pod.name ?? ""), pod.cluster, ...state(pod)]);
  const agreement = withCopy.length > 1 ? "The copies are the same." : "There is no second copy to compare with.";
  return [
    section("Clusters", table(["Cluster", "Images", "Ready", "Health"], copyRows, "")),
    section("Differences", differences.length > 0 ? differences.map(difference) : h("p", { class: "quiet" }, agreement)),
    tabs("cluster", [{ value: "", text: "All clusters" }, ...withCopy]),
    section("Pods", table(["Pod", "Cluster", "Ready", "Health"], podRows, "No pods.")),
    section("Events", table(["Reason", "Cluster", "Age", "Message"], events?.filter(chosen).map(eventRow), "No events.")),
  ];
}

/** @param {string} title @param {Child | Child[]} content */
function section(title, content) {
  return h("section", { "aria-label": title }, h("h3", {}, title), content);
}

/** @param {string[]} headings @param {(Child | Child[])[][] | undefined} rows @param {string} none */
function table(headings, rows, none) {
  if (!rows?.length) return h("p", { class: "quiet" }, rows ? none : "These could not be read.");
  const head = h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text))));
  const body = h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))));
  return h("table", { class: "facts" }, head, body);
}

/** @param {Difference} difference */
function difference({ path, variants }) {
  const rows = variants.map(({ value, clusters, drifted }) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    const shown = value === null ? h("i", { class: "quiet" }, "not set") : h("code", {}, text);
    return h("div", { class: drifted ? "variant drifted" : "variant" }, h("span", {}, drifted && icon("drift")), h("b", {}, clusters.join(", ")), shown);
  });
  return h("div", { class: "difference" }, h("h4", {}, h("code", {}, path)), rows);
}

/** @param {EventSummary} event */
function eventRow({ warning, reason, cluster, last, message, object, count }) {
  const title = warning ? h("span", { class: "badge drift" }, icon("warning"), reason) : reason;
  return [title, cluster, age(last), [message, h("p", { class: "quiet" }, count > 1 ? `${object}, ${count} times` : object)]];
}
