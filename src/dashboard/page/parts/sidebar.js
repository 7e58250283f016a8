// The search box, the links to the views, and how many clusters answer.

/** @import { Lack } from "../fleet.js" */
import { go, isPast, link, parameter, view } from "../address.js";
import { refresh } from "../ask/ask.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { chosenClusters, notReady } from "../fleet.js";

/**
 * @param {readonly { name: Parameters<typeof icon>[0], title: string }[]} views
 * @param {string} current @param {Lack | undefined} lack That of the current view.
 */
export function sidebar(views, current, lack) {
  const search = { name: "find", type: "search", placeholder: "Search the fleet", "aria-label": "Search the fleet" };
  const links = views.map(({ name, title }) => {
    return link(() => view(`/${name}`), { key: name, "aria-current": name === current && "page" }, icon(name), title);
  });
  return h(
    "header",
    { class: "sidebar" },
    link(() => view("/problems"), { class: "brand" }, h("img", { src: "/logo.svg", alt: "", width: 28, height: 28 }), h("span", {}, "kubefan")),
    h("input", { ...search, autocomplete: "off", spellcheck: "false", value: parameter("find"), onkeydown: find }),
    h("nav", { "aria-label": "Views" }, links),
    h("p", { class: "connection", role: "status" }, connection(lack)),
  );
}

/** @param {KeyboardEvent & { target: HTMLInputElement }} event */
function find({ key, target }) {
  if (key !== "Enter") return;
  const text = target.value.trim();
  refresh((question) => question.topic === "Search" && question.parameters.text === text);
  go(view("/search", { find: text }));
}

/** @param {Lack | undefined} lack */
function connection(lack) {
  const { answer, clusters } = chosenClusters();
  /** @param {string} tone @param {Parameters<typeof icon>[0]} mark @param {string} words */
  const status = (tone, mark, words) => [h("span", { class: tone }, icon(mark)), words];
  if (answer.problem) return status("Degraded", "Degraded", answer.problem.code === 400 ? "No clusters" : "Not connected");
  if (isPast()) return status("Suspended", "changes", "Looking at the past");
  if (answer.isPending) return null;
  if (clusters.length === 0) return status("Unknown", "warning", "No clusters");
  if (clusters.some(({ ready }) => ready === null)) return status("Unknown", "warning", "Clusters' health unknown");

  const down = notReady();
  const isSilent = (/** @type {string} */ name) => down.has(name) || (lack?.missing.has(name) && !lack.refusing.has(name));
  const answering = clusters.filter(({ name }) => !isSilent(name)).length;
  const words = `${answering} of ${clusters.length} clusters answer`;
  return answering < clusters.length ? status("Unknown", "warning", words) : status("Healthy", "Healthy", words);
}
