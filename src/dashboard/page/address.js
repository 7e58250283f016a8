// The address bar holds the view, its filters and what is open, so every view can be bookmarked and the Back button works.

/** @import { Children, Props } from "./draw/nodes.js" */
import { redraw } from "./draw/frame.js";
import { h } from "./draw/nodes.js";

/** @typedef {Record<string, string>} Parameters */

/** These go along from view to view. */
const SHARED = ["fleet", "cluster", "clusterLabels", "namespace", "at"];
/** With these values, no drawer is open. */
export const CLOSED = { open: "", only: "", among: "", in: "", tab: "", pod: "", container: "", previous: "", lines: "", member: "" };

/** By path, each view's own parameters as it was last shown. @type {Map<string, Parameters>} */
const lastShown = new Map();

const parameters = () => Object.fromEntries(new URLSearchParams(location.search));

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/** @param {string} path @param {Parameters} query Empty values are left out. */
function address(path, query) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return search ? `${path}?${search.replace(/%2F|%40|%3A/g, decodeURIComponent)}` : path;
}

/** The current address with some parameters changed. @param {Parameters} changes */
export function changed(changes) {
  return address(location.pathname, { ...parameters(), ...changes });
}

/** The address of another view. With no `own` parameters, it is as it was left. @param {string} path @param {Parameters} [own] */
export function view(path, own = lastShown.get(path)) {
  return address(path, { ...Object.fromEntries(SHARED.map((name) => [name, parameter(name)])), ...own });
}

/** Names what is shown beneath any drawer, whatever the order of its parameters. */
export function placeName() {
  return address(location.pathname, Object.fromEntries(Object.entries({ ...parameters(), ...CLOSED }).sort()));
}

/** @param {string} path */
export function rememberView(path) {
  lastShown.set(path, Object.fromEntries(Object.entries(parameters()).filter(([name]) => !SHARED.includes(name) && !(name in CLOSED))));
}

/** The clusters and the moment that every question is about. */
export function scope() {
  return { fleet: parameter("fleet"), cluster: parameter("cluster"), clusterLabels: parameter("clusterLabels"), at: parameter("at") };
}

export const isPast = () => parameter("at") !== "";

/** @param {string} url */
export function go(url, { replace = false } = {}) {
  history[replace || url === location.pathname + location.search ? "replaceState" : "pushState"](null, "", url);
  redraw();
}

/**
 * A link to changed parameters, or to any address. That is worked out at the click, which may also have applied a field.
 * @param {Parameters | (() => string)} target @param {Props} props @param {Children} children
 */
export function link(target, props, ...children) {
  const url = typeof target === "function" ? target : () => changed(target);
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(url());
  };
  return h("a", { ...props, href: url(), onclick }, children);
}

/** The parameters that open an object's drawer. @param {{ type: string, namespace: string, name: string }} object @param {Parameters} [more] */
export function opening({ type, namespace, name }, more) {
  return { ...CLOSED, open: `${type}/${namespace}/${name}`, ...more };
}

addEventListener("popstate", redraw);
