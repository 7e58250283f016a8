// Any type, as a live table with the members' own columns.

/** @import { ResourceType } from "../types.js" */
/** @import { Row } from "../live-table.js" */
import { changed, go, narrowing, parameter } from "../address.js";
import { collection, get } from "../api.js";
import { currentText, sortByValue } from "../cells.js";
import { fill, h } from "../dom.js";
import { membershipKey, fleet, withOutage } from "../fleet.js";
import { number, plural, some, typeName } from "../format.js";
import { LiveTable } from "../live-table.js";
import { choiceField, namespaceField, textField, toggleField } from "../parts/controls.js";
import { grid } from "../parts/grid.js";
import { banner, empty, errorState, loading } from "../parts/states.js";
import { repeat, keyedTask } from "../tasks.js";
import { objectDrawer } from "./object.js";

/** A burst of events is drawn once. */
const DRAW_MILLISECONDS = 150;
const TYPES_MILLISECONDS = 10_000;
/** The id of the column that the page adds, which no member's column can have. */
const NAMESPACE = "#Namespace";
const CLUSTER_LABEL = "kubefan.io/cluster";

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function resourcesView(root, signal) {
  const [kind, wide] = [choiceField("type", "Type"), toggleField("wide", "All columns")];
  const namespace = namespaceField();
  const labels = textField("labels", "Labels", { placeholder: "app=web,tier!=db" });
  const query = textField("query", "Query", { placeholder: "health=Degraded,restarts>3" });
  const search = textField("q", "Filter", { placeholder: "Any text in a row", search: true });
  query.element.classList.add("grow");
  const toolbar = h("div", { class: "toolbar" }, [kind, namespace, labels, query, search].map(({ element }) => element));
  const [omissions, message, tally] = [banner(), h("div", { class: "content card" }), h("span", { class: "quiet tally" })];
  const table = grid({ label: "Resources", cell: (row, id) => currentText(cellOf(row, id)), isOld, open: openRow, sort: sortBy });
  root.append(toolbar, omissions.element, message, table.element, h("div", { class: "table-foot" }, tally, wide.element));
  const [resetting, arranging, following, discovering] = [keyedTask(signal), keyedTask(signal), keyedTask(signal), keyedTask(signal)];
  const showDrawer = objectDrawer(signal);
  /** @type {ResourceType[]} */
  let types = [];
  /** @type {{ type?: ResourceType, live?: LiveTable, error?: unknown }} */
  let state = {};
  let timer = 0;

  /** @param {Row} row */
  function isOld(row) {
    return Object.hasOwn(state.live?.omissions.lastKnown ?? {}, clusterOf(row));
  }

  function draw() {
    timer = 0;
    if (signal.aborted) return;
    const { type, live, error } = state;
    const choices = types.map((it) => ({ value: typeName(it), text: it.kind, group: it.group || "core" }));
    kind.sync(choices, type ? typeName(type) : chosenType());
    namespace.input.disabled = type?.namespaced === false;
    const lacking = withOutage(live?.omissions);
    omissions.show(live && lacking);
    const all = [...(live?.rows.values() ?? [])].filter((row) => !(clusterOf(row) in lacking.missing) || isOld(row));
    const rows = arrange(all);
    const spaces = new Set(all.map(({ metadata }) => metadata?.namespace ?? ""));
    if (live && !parameter("namespace")) namespace.suggest([...spaces].sort());
    [table.element.hidden, message.hidden] = [rows.length === 0, rows.length > 0];
    fill(message, live ? rows.length === 0 && nothing(all.length, Object.keys(lacking.missing)) : error ? errorState(error) : loading());
    const count = `${rows.length < all.length ? `${number(rows.length)} of ` : ""}${plural(all.length, "row")}`;
    fill(tally, live && count, live?.isPolled && ", read again every few seconds");
    const own = [...(live?.columns.values() ?? [])].filter(({ priority }) => !priority || parameter("wide"));
    const characters = [...spaces].reduce((longest, name) => Math.max(longest, name.length), 0);
    table.show(characters > 0 && !parameter("namespace") ? [{ id: NAMESPACE, name: "Namespace", characters }, ...own] : own, rows, order());
  }

  /** @param {typeof state} next */
  function setState(next) {
    state = next;
    timer ||= setTimeout(draw, DRAW_MILLISECONDS);
  }

  /** @param {AbortSignal} signal */
  async function discover(signal) {
    types = await get("/data/types", {}, signal);
    setState(state);
  }

  /** @param {AbortSignal} signal */
  async function follow(signal) {
    /** @type {ResourceType} */
    const type = await get("/data/type", { type: chosenType() }, signal);
    const [live, selectors] = [new LiveTable(), { labelSelector: parameter("labels"), fieldSelector: parameter("query") }];
    await live.follow(collection(type, parameter("namespace")), selectors, signal, () => setState({ type, live }));
  }

  const ticker = setInterval(table.redraw, 1000);
  signal.addEventListener("abort", () => clearInterval(ticker));

  return () => {
    const selection = [chosenType(), narrowing(), ...["namespace", "labels", "query"].map(parameter)];
    resetting(selection, () => (state = {}));
    arranging([selection, parameter("q"), parameter("sort")], table.goToTop);
    // The table's own request reports what is wrong.
    discovering([narrowing()], (signal) => repeat(signal, TYPES_MILLISECONDS, discover, () => {}));
    if (fleet.clusters || fleet.error) {
      following([selection, membershipKey()], (signal) => repeat(signal, 3000, follow, (error) => setState({ error })));
    }
    for (const field of [namespace, labels, query, search, wide]) field.sync();
    draw();
    showDrawer(chosenType());
  };
}

const chosenType = () => parameter("type") || "pods";

/** @param {Row} row */
const clusterOf = ({ metadata }) => metadata?.labels?.[CLUSTER_LABEL] ?? "";

/** @param {Row} row @param {string} id */
const cellOf = ({ metadata, cells }, id) => (id === NAMESPACE ? { text: metadata?.namespace ?? "" } : cells.get(id));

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
  // A sort, a top or a count comes in its own order.
  if (!/(^|,)\s*(sortBy|top|countBy)=/.test(parameter("query"))) chosen.sort((left, right) => (left.key < right.key ? -1 : 1));
  const { column, descending } = order();
  return column ? sortByValue(chosen, (row) => cellOf(row, column), descending) : chosen;
}

/** @param {Row} row */
function openRow(row) {
  if (!row.metadata) return;
  const { namespace = "", name } = row.metadata;
  // A Namespace or CRD has a plain name, and its row shows one cluster's copy.
  const cluster = row.cells.has("Cluster") && clusterOf(row);
  const suffix = cluster && !name.endsWith(`@${cluster}`) ? `@${cluster}` : "";
  go(changed({ open: `${namespace}/${name}${suffix}` }));
}

/** @param {number} unfiltered @param {string[]} silent */
function nothing(unfiltered, silent) {
  const filters = { namespace: "", labels: "", query: "", q: "" };
  const clear = Object.keys(filters).some(parameter) && h("a", { href: changed(filters) }, "Clear the filters");
  if (silent.length > 0) return empty("No row is known", `${some(silent)} did not answer. `, clear);
  return empty(unfiltered > 0 ? "Nothing matches" : `No ${chosenType()}`, clear || "New ones appear here by themselves.");
}
