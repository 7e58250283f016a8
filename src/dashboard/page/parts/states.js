// The health badges, the partial-response banner, and the loading, empty and error states that views share.

/** @import { Omissions, Health } from "../types.js" */
/** @import { Child } from "../dom.js" */
import { changed, narrowing } from "../address.js";
import { ApiError } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { fleet, reportMissing } from "../fleet.js";
import { age, plural } from "../format.js";

/** Has an icon and a word, so that it does not depend on colour alone. @param {Health} health @param {string} [word] */
export function badge(health, word = health) {
  return h("span", { class: `badge ${health}` }, icon(health), word);
}

/** The time since a moment, kept current by `tickElapsedTimes`. @param {string} timestamp */
export function elapsed(timestamp) {
  return h("time", { datetime: timestamp, title: timestamp }, age(Date.parse(timestamp)));
}

export function tickElapsedTimes() {
  for (const time of document.querySelectorAll("time")) fill(time, age(Date.parse(time.dateTime)));
}

/** Marks what a cluster last had before it stopped answering. @param {string | null | undefined} time */
export function lastKnownMark(time) {
  return h("span", { class: "badge last-known" }, icon("Unknown"), h("span", {}, "Last known", !!time && [", ", elapsed(time), " ago"]));
}

/** @param {...Child} text */
export function notice(...text) {
  return h("p", { class: "note Unknown", role: "status" }, icon("warning"), h("span", {}, text));
}

export function driftMark() {
  return h("span", { class: "badge drift" }, icon("drift"), "Drift");
}

export function loading() {
  return h("div", { class: "state loading", role: "status" }, icon("Progressing"), h("p", {}, "Loading…"));
}

/** @param {string} title @param {...Child} advice */
export function empty(title, ...advice) {
  return h("div", { class: "state empty" }, icon("empty"), h("h2", {}, title), h("p", {}, advice));
}

export function noMembers() {
  const everyCluster = h("a", { href: changed({ fleet: "", cluster: "", clusterLabels: "" }) }, "Show every cluster");
  if (fleet.all?.length && Object.values(narrowing()).some(Boolean)) return empty("No cluster is chosen", everyCluster);
  return empty("No clusters yet", "Add one with ", h("code", {}, "kubefan join"), ", and it appears here.");
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @type {Record<number, string>} */
const TITLES = { 0: "Not connected", 400: "That cannot be asked", 401: "Not signed in", 403: "Forbidden", 404: "Not found", 429: "kubefan is busy" };

/** @param {unknown} error */
export function errorState(error) {
  const code = error instanceof ApiError ? error.code : 500;
  const denied = code === 401 || code === 403;
  const attributes = { class: `state ${denied ? "forbidden" : "error"}`, role: "alert" };
  const title = h("h2", {}, TITLES[code] ?? "This could not be loaded");
  return h("div", attributes, icon(denied ? "lock" : "warning"), title, h("p", {}, messageOf(error)));
}

/** Lists the missing clusters and the warnings, if any. A view's banner also tells the sidebar. */
export function banner({ isOfView = true } = {}) {
  const element = h("div", { class: "banner", role: "status" });
  /** @param {Partial<Omissions>} [omissions] */
  const show = ({ missing = {}, warnings = [] } = {}) => {
    if (isOfView) reportMissing(missing);
    const causes = Object.entries(missing).map(([name, cause]) => h("li", {}, h("b", {}, name), `: ${cause}`));
    const title = causes.length > 0 && h("strong", {}, `Partial answer: ${plural(causes.length, "cluster")} missing`);
    const items = [...causes, ...warnings.map((warning) => h("li", {}, warning))];
    fill(element, items.length > 0 && [icon("warning"), h("div", {}, title, h("ul", {}, items))]);
  };
  return { element, show };
}
