// The entry point. It describes the whole page: the sidebar, the view that the address selects, and any drawer.

/** @import { View } from "./parts/frame.js" */
import { isPast, rememberView } from "./address.js";
import { forgetShown, startAsking } from "./ask/ask.js";
import { afterDraw, redraw, start } from "./draw/frame.js";
import { h } from "./draw/nodes.js";
import { restoreScrollPositions } from "./draw/scroll.js";
import { clusterDrawer } from "./drawers/cluster.js";
import { returnFocus } from "./drawers/dialog.js";
import { objectDrawer } from "./drawers/object.js";
import { ownNamespaces } from "./fleet.js";
import { enterOwnNamespace } from "./namespaces.js";
import { viewFrame } from "./parts/frame.js";
import { sidebar } from "./parts/sidebar.js";
import { waiting } from "./parts/states.js";
import { applicationsView } from "./views/applications.js";
import { changesView } from "./views/changes.js";
import { clustersView } from "./views/clusters.js";
import { problemsView } from "./views/problems.js";
import { resourcesView } from "./views/resources.js";
import { searchView } from "./views/search.js";

const VIEWS = /** @type {const} */ ([
  { name: "problems", title: "Problems", describe: problemsView },
  { name: "applications", title: "Applications", describe: applicationsView },
  { name: "clusters", title: "Clusters", describe: clustersView },
  { name: "resources", title: "Resources", describe: resourcesView },
  { name: "changes", title: "Changes", describe: changesView },
]);
const SEARCH = { name: "search", title: "Search", describe: searchView };

function page() {
  forgetShown();
  afterDraw(restoreScrollPositions);
  const { name, title, describe } = [...VIEWS, SEARCH].find((it) => location.pathname === `/${it.name}`) ?? VIEWS[0];
  rememberView(`/${name}`);

  const own = ownNamespaces();
  if (own.summary) enterOwnNamespace(own.summary);
  /** @type {View} */
  const view = own.summary ? describe() : { answers: [], body: waiting(own) };
  const drawer = own.summary && (objectDrawer() ?? clusterDrawer());
  if (!drawer) returnFocus();

  const windowTitle = `${isPast() ? "Past: " : ""}${title} · kubefan`;
  if (document.title !== windowTitle) document.title = windowTitle;
  return [h("div", { class: isPast() ? "shell past" : "shell" }, sidebar(VIEWS, name, view.lack), viewFrame(name, title, view)), drawer];
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  const field = document.querySelector("main input[type=search]") ?? document.querySelector("[name=find]");
  if (field instanceof HTMLElement) field.focus();
});

await startAsking();
start(page);
// Ages go on.
setInterval(redraw, 1000);
