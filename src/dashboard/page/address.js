// The address bar holds all of the page's state, so every view can be bookmarked and the Back button works.

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/** @param {string} path @param {Record<string, string>} query Empty values are left out. */
export function address(path, query) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return search ? `${path}?${search.replace(/%2F|%40/g, decodeURIComponent)}` : path;
}

/** The current address with some parameters changed. @param {Record<string, string>} changes */
export function changed(changes) {
  return address(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });
}

/** @param {string} url */
export function go(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The parameters that choose clusters. They apply to every view. */
export function narrowing() {
  return { fleet: parameter("fleet"), cluster: parameter("cluster"), clusterLabels: parameter("clusterLabels") };
}

/** The address of another view, with the same clusters. @param {string} path @param {Record<string, string>} [query] */
export function view(path, query) {
  return address(path, { ...narrowing(), ...query });
}
