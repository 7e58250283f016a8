// Any type, as a live table with the members' own columns.

/** @import { ResourceType } from "../types.js" */
/** @import { Row } from "../live-table.js" */
import { changed, go, parameter } from "../address.js";
import { collection, get } from "../api.js";
import { fill, h } from "../dom.js";
import { membershipKey, fleet } from "../fleet.js";
import { age, number, plural, typeName } from "../format.js";
import { LiveTable } from "../live-table.js";
import { choiceField, textField, toggleField } from "../parts/controls.js";
import { grid } from "../parts/grid.js";
import { banner, empty, errorState, loading } from "../parts/states.js";
import { repeat, keyedTask } from "../tasks.js";
import { objectDrawer } from "./object.js";

/** A burst of events is drawn once. */
const DRAW_MILLISECONDS = 150;

const collator = new Intl.Collator("en", { numeric: true });

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function resourcesView(root, signal) {
  const [kind, cluster, wide] = [choiceField("type", "Type"), choiceField("cluster", "Cluster"), toggleField("wide", "All columns")];
  const namespace = textField("namespace", "Namespace", { placeholder: "All namespaces" });
  const labels = textField("labels", "Labels", { placeholder: "app=web,tier!=db" });
  const search = textField("q", "Search", { placeholder: "Any text in a row", search: true });
  const toolbar = h("div", { class: "toolbar" }, [kind, cluster, namespace, labels, search].map(({ element }) => element));
  const [omissions, message, tally] = [banner(), h("div", { class: "content card" }), h("span", { class: "quiet tally" })];
  const table = grid({ label: "Resources", cell, open: openRow, sort: sortBy });
  root.append(omissions.element, toolbar, message, table.element, h("div", { class: "table-foot" }, tally, wide.element));
  const [resetting, following, showDrawer] = [keyedTask(signal), keyedTask(signal), objectDrawer(signal)];
  /** @type {ResourceType[]} */
  let types = [];
  /** @type {{ type?: ResourceType, live?: LiveTable, error?: unknown }} */
  let state = {};
  let timer = 0;

  function draw() {
    timer = 0;
    const { type, live, error } = state;
    const choices = types.map((it) => ({ value: typeName(it), text: it.kind, group: it.group || "core" }));
    kind.sync(choices, type ? typeName(type) : chosenType());
    namespace.input.disabled = type?.namespaced === false;
    omissions.show(live?.omissions);
    const all = [...(live?.rows.values() ?? [])];
    const rows = arrange(all);
    const spaces = new Set(all.map(({ metadata }) => metadata.namespace ?? ""));
    if (live && !parameter("namespace")) namespace.suggest([...spaces].sort());
    [table.element.hidden, message.hidden] = [rows.length === 0, rows.length > 0];
    fill(message, live ? rows.length === 0 && nothing(all.length) : error ? errorState(error) : loading());
    fill(tally, live && `${rows.length < all.length ? `${number(rows.length)} of ` : ""}${plural(all.length, "row")}`);
    const own = [...(live?.columns.values() ?? [])].filter(({ priority }) => !priority || parameter("wide"));
    const characters = [...spaces].reduce((longest, name) => Math.max(longest, name.length), 0);
    const scope = type?.namespaced && !parameter("namespace") && !live?.columns.has("Namespace");
    table.show(scope ? [{ name: "Namespace", characters }, ...own] : own, rows, order());
  }

  /** @param {typeof state} next */
  function setState(next) {
    state = next;
    timer ||= setTimeout(draw, DRAW_MILLISECONDS);
  }

  /** @param {AbortSignal} signal */
  async function follow(signal) {
    types = await get("/data/types", {}, signal);
    /** @type {ResourceType} */
    const type = types.find((it) => typeName(it) === chosenType()) ?? (await get("/data/type", { type: chosenType() }, signal));
    const terms = [parameter("cluster") && `kubefan.io/cluster=${parameter("cluster")}`, parameter("labels")];
    const live = new LiveTable();
    await live.follow(collection(type, parameter("namespace")), terms.filter(Boolean).join(), signal, () => setState({ type, live }));
  }

  const ageTimer = setInterval(() => setState(state), 5000);
  signal.addEventListener("abort", () => clearInterval(ageTimer));

  return () => {
    const selection = [chosenType(), ...["cluster", "namespace", "labels"].map(parameter)];
    resetting(selection, () => (state = {}));
    // A watch does not report a member's failure; only a new list names the missing clusters.
    if (fleet.clusters || fleet.error) {
      following([selection, membershipKey()], (signal) => repeat(signal, 3000, follow, (error) => setState({ error })));
    }
    const members = (fleet.clusters ?? []).map(({ metadata: { name } }) => ({ value: name, text: name }));
    cluster.sync([{ value: "", text: "All clusters" }, ...members]);
    for (const field of [namespace, labels, search, wide]) field.sync();
    draw();
    showDrawer(chosenType());
  };
}

const chosenType = () => parameter("type") || "pods";

/** @param {Row} row @param {string} column */
function cell({ metadata, cells }, column) {
  // The member's Age cell was computed when the row was sent, and would go stale.
  if (column === "Age") return age(metadata.creationTimestamp) || (cells.get(column) ?? "");
  return cells.get(column) ?? (column === "Namespace" ? (metadata.namespace ?? "") : "");
}

function order() {
  return { column: parameter("sort").replace(/^-/, ""), descending: parameter("sort").startsWith("-") };
}

/** @param {string} column */
function sortBy(column) {
  go(changed({ sort: parameter("sort") === column ? `-${column}` : column }), { replace: true });
}

/** @param {Row[]} rows */
function arrange(rows) {
  const words = parameter("q").toLowerCase().split(" ");
  const chosen = rows.filter(({ text }) => words.every((word) => text.includes(word)));
  chosen.sort((left, right) => (left.key < right.key ? -1 : 1));
  const { column, descending } = order();
  /** @type {(left: Row, right: Row) => number} */
  const compare = column === "Age"
    ? (left, right) => collator.compare(right.metadata.creationTimestamp ?? "", left.metadata.creationTimestamp ?? "")
    : (left, right) => collator.compare(cell(left, column), cell(right, column));
  return column ? chosen.sort((left, right) => (descending ? compare(right, left) : compare(left, right))) : chosen;
}

/** @param {Row} row */
function openRow({ metadata: { namespace = "", name, labels }, cells }) {
  // A Namespace or CRD has a plain name, and its row shows one cluster's copy.
  const cluster = cells.has("Cluster") && labels?.["kubefan.io/cluster"];
  const suffix = cluster && !name.endsWith(`@${cluster}`) ? `@${cluster}` : "";
  go(changed({ open: `${namespace}/${name}${suffix}` }));
}

/** @param {number} unfiltered */
function nothing(unfiltered) {
  const filtered = ["cluster", "namespace", "labels", "q"].some(parameter);
  const clear = h("a", { href: changed({ cluster: "", namespace: "", labels: "", q: "" }) }, "Clear the filters");
  const title = unfiltered > 0 ? "Nothing matches" : `No ${chosenType()}`;
  return empty(title, filtered ? clear : "The clusters that answered have none. New ones appear here by themselves.");
}
