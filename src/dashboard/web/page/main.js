// The entry point: navigation, the connection status, and the view that the address selects.

import { go } from "./address.js";
import { signIn } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { fleet, pollFleet, onFleetChange, readiness } from "./fleet.js";
import { applicationsView } from "./views/applications.js";
import { clustersView } from "./views/clusters.js";
import { resourcesView } from "./views/resources.js";

/** Each view fills `root` once, and returns what to call when the address or the fleet changes. */
const VIEWS = /** @type {const} */ ([
  { name: "applications", title: "Applications", mount: applicationsView },
  { name: "clusters", title: "Clusters", mount: clustersView },
  { name: "resources", title: "Resources", mount: resourcesView },
]);

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {{ name: string, stop: AbortController, update: () => void } | undefined} */
let shown;

function show() {
  const { name, title, mount } = VIEWS.find((view) => location.pathname === `/${view.name}`) ?? VIEWS[0];
  if (shown?.name !== name) {
    shown?.stop.abort();
    document.title = `${title} · kubefan`;
    const links = VIEWS.map((view) => {
      const attributes = { href: `/${view.name}`, "data-key": view.name, "aria-current": view.name === name && "page" };
      return h("a", attributes, icon(view.name), view.title);
    });
    fill(part("nav"), links);
    const [root, stop] = [part("main"), new AbortController()];
    root.replaceChildren(h("h1", {}, title));
    shown = { name, stop, update: mount(root, stop.signal) };
  }
  shown.update();
}

function showConnection() {
  const clusters = fleet.clusters ?? [];
  const ready = clusters.filter((cluster) => readiness(cluster).ready).length;
  const health = fleet.error ? "Degraded" : !ready || ready < clusters.length ? "Unknown" : "Healthy";
  const count = clusters.length ? `${ready} of ${clusters.length} clusters ready` : "No clusters";
  const unknown = fleet.open || clusters.some(({ status }) => !status);
  const words = fleet.error ? "Not connected" : unknown ? "Clusters' health unknown" : count;
  fill(part(".connection"), h("span", { class: health }, icon(health === "Unknown" ? "warning" : health)), words);
}

addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || event.target instanceof HTMLInputElement || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
});

// Pasting the address of a new run into an open tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => location.reload());
addEventListener("popstate", show);
onFleetChange(showConnection);
onFleetChange(show);

await signIn();
pollFleet();
show();
