// The entry point: navigation, the choice of clusters, the connection status, and the view that the address selects.

import { go, parameter, view } from "./address.js";
import { signIn } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { fleet, onFleet, pollFleet, reportMissing, unanswered } from "./fleet.js";
import { enterOwnNamespace, loadOwnNamespaces } from "./namespaces.js";
import { choiceField, textField } from "./parts/controls.js";
import { tickElapsedTimes } from "./parts/states.js";
import { applicationsView } from "./views/applications.js";
import { clustersView } from "./views/clusters.js";
import { problemsView } from "./views/problems.js";
import { resourcesView } from "./views/resources.js";
import { searchView } from "./views/search.js";

/** Each view fills `root` once, and returns what to call when the address or the fleet changes. */
const VIEWS = /** @type {const} */ ([
  { name: "problems", title: "Problems", mount: problemsView },
  { name: "applications", title: "Applications", mount: applicationsView },
  { name: "clusters", title: "Clusters", mount: clustersView },
  { name: "resources", title: "Resources", mount: resourcesView },
]);
const SEARCH = { name: "search", title: "Search", mount: searchView };

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const find = /** @type {HTMLInputElement} */ (part("[name=find]"));
const [named, cluster] = [choiceField("fleet", "Fleet"), choiceField("cluster", "Cluster")];
const clusterLabels = textField("clusterLabels", "Cluster labels", { placeholder: "env=prod" });
const top = h("header", { class: "top" }, h("h1"), named.element, cluster.element, clusterLabels.element);

/** @type {{ name: string, stop: AbortController, update: () => void } | undefined} */
let shown;

function show() {
  // The new address is shown by another call.
  if (enterOwnNamespace()) return;
  const { name, title, mount } = [...VIEWS, SEARCH].find((it) => location.pathname === `/${it.name}`) ?? VIEWS[0];
  if (shown?.name !== name) {
    shown?.stop.abort();
    reportMissing({});
    document.title = `${title} · kubefan`;
    const [root, stop] = [part("main"), new AbortController()];
    root.replaceChildren(top);
    fill(part("h1"), title);
    shown = { name, stop, update: mount(root, stop.signal) };
  }
  const links = VIEWS.map((it) => {
    const attributes = { href: view(`/${it.name}`), "data-key": it.name, "aria-current": it.name === name && "page" };
    return h("a", attributes, icon(it.name), it.title);
  });
  fill(part("nav"), links);
  if (document.activeElement !== find) find.value = parameter("find");
  showNarrowing();
  pollFleet();
  shown.update();
}

function showNarrowing() {
  /** @param {string} all @param {string[]} names */
  const choices = (all, names) => [{ value: "", text: all }, ...names.map((name) => ({ value: name, text: name }))];
  named.element.hidden = !fleet.fleets?.length && !parameter("fleet");
  named.sync(choices("Whole fleet", fleet.fleets ?? []));
  cluster.sync(choices("All clusters", (fleet.all ?? []).map(({ metadata }) => metadata.name)));
  clusterLabels.sync();
  const labels = (fleet.all ?? []).flatMap(({ metadata }) => Object.entries(metadata.labels ?? {}).map((pair) => pair.join("=")));
  clusterLabels.suggest([...new Set(labels)].sort());
}

function showConnection() {
  const [clusters = [], missing] = [fleet.clusters, unanswered()];
  const answering = clusters.filter(({ metadata }) => !(metadata.name in missing)).length;
  const unknown = clusters.some(({ status }) => !status);
  const health = fleet.error ? "Degraded" : unknown || !answering || answering < clusters.length ? "Unknown" : "Healthy";
  const count = clusters.length ? `${answering} of ${clusters.length} clusters answer` : "No clusters";
  const words = fleet.error ? "Not connected" : unknown ? "Clusters' health unknown" : count;
  const mark = h("span", { class: health }, icon(health === "Unknown" ? "warning" : health));
  fill(part(".connection"), Boolean(fleet.clusters || fleet.error) && [mark, words]);
}

addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  (part("main input[type=search]") ?? find).focus();
});

find.addEventListener("keydown", ({ key }) => key === "Enter" && go(view("/search", { find: find.value.trim() })));

// Pasting the address of a new run into an open tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => location.reload());
addEventListener("popstate", show);
onFleet("change", showConnection);
onFleet("outage", showConnection);
onFleet("change", show);
setInterval(tickElapsedTimes, 1000);

await signIn();
await loadOwnNamespaces();
show();
