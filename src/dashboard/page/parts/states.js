// The health badges, and the loading, empty and error states that views share.

/** @import { Health } from "../types.js" */
/** @import { Answer } from "../ask/answer.js" */
/** @import { Children } from "../draw/nodes.js" */
import { link, scope } from "../address.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { allClusters } from "../fleet.js";
import { age } from "../format.js";
import { refreshButton } from "./freshness.js";

/** The worst first. @type {Health[]} */
export const HEALTHS = ["Degraded", "Unknown", "Progressing", "Suspended", "Healthy", "Absent"];

/** Has an icon and a word, so that it does not depend on colour alone. @param {Health} health @param {string} [word] */
export function badge(health, word = health) {
  return h("span", { class: `badge ${health}` }, icon(health), word);
}

/** The time since a moment. @param {string} timestamp */
export function elapsed(timestamp) {
  return h("time", { datetime: timestamp, title: timestamp }, age(Date.parse(timestamp)));
}

/** Marks what a cluster last had before it stopped answering. @param {string | null | undefined} time */
export function lastKnownMark(time) {
  return h("span", { class: "badge last-known" }, icon("Unknown"), h("span", {}, "Last known", !!time && [", ", elapsed(time), " ago"]));
}

/** @param {Children} text */
export function notice(...text) {
  return h("p", { class: "note Unknown", role: "status" }, icon("warning"), h("span", {}, text));
}

export function driftMark() {
  return h("span", { class: "badge drift" }, icon("drift"), "Drift");
}

/** @param {string} title @param {Children} advice */
export function empty(title, ...advice) {
  return h("div", { key: "empty", class: "state empty" }, icon("empty"), h("h2", {}, title), h("div", { class: "advice" }, advice));
}

export function noMembers() {
  const { fleet, cluster, clusterLabels } = scope();
  if (allClusters().clusters.length > 0 && (fleet || cluster || clusterLabels)) {
    return empty("No cluster is chosen", link({ fleet: "", cluster: "", clusterLabels: "" }, {}, "Show every cluster"));
  }
  return empty("No clusters yet", "Add one with ", h("code", {}, "kubefan join"), ", and it appears here.");
}

/** @type {Record<number, string>} */
const TITLES = { 0: "Not connected", 400: "That cannot be asked", 401: "Not signed in", 403: "Forbidden", 404: "Not found", 429: "kubefan is busy" };

/** Takes the place of an answer that has not come, or cannot be had. @param {Answer} answer */
export function waiting(answer) {
  if (!answer.problem) return h("div", { key: "loading", class: "state loading", role: "status" }, icon("Progressing"), h("p", {}, "Loading…"));
  const { code, message } = answer.problem;
  const isDenied = code === 401 || code === 403;
  return h(
    "div",
    { key: "error", class: `state ${isDenied ? "forbidden" : "error"}`, role: "alert" },
    icon(isDenied ? "lock" : "warning"),
    h("h2", {}, TITLES[code] ?? "This could not be loaded"),
    h("p", { class: "advice" }, message),
    refreshButton([answer], "Try again"),
  );
}
