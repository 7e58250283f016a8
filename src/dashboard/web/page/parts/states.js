// The health badges, the partial-response banner, and the loading, empty and error states that views share.

/** @import { Omissions, Health } from "../types.js" */
/** @import { Child } from "../dom.js" */
import { ApiError } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { plural } from "../format.js";

/** Has an icon and a word, so that it does not depend on colour alone. @param {Health} health @param {string} [word] */
export function badge(health, word = health) {
  return h("span", { class: `badge ${health}` }, icon(health), word);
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

/** Lists the missing clusters and the warnings. It is hidden while there are none. */
export function banner() {
  const element = h("div", { class: "banner", role: "status" });
  /** @param {Partial<Omissions>} [omissions] */
  const show = ({ missing = {}, warnings = [] } = {}) => {
    const causes = Object.entries(missing).map(([name, cause]) => h("li", {}, h("b", {}, name), `: ${cause}`));
    const title = causes.length > 0 && h("strong", {}, `Partial answer: ${plural(causes.length, "cluster")} missing`);
    const items = [...causes, ...warnings.map((warning) => h("li", {}, warning))];
    fill(element, items.length > 0 && [icon("warning"), h("div", {}, title, h("ul", {}, items))]);
  };
  return { element, show };
}
