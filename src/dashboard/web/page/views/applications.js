// The matrix of workloads by clusters.

/** @import { Matrix, ObjectCopy, Workload } from "../types.js" */
import { changed, parameter } from "../address.js";
import { lines, request } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { fleet } from "../fleet.js";
import { number, readyOfDesired, tag } from "../format.js";
import { textField } from "../parts/controls.js";
import { banner, driftMark, empty, errorState, loading, noMembers } from "../parts/states.js";
import { repeat, keyedTask } from "../tasks.js";
import { applicationDrawer } from "./application.js";

/** More cells than this make every update slow. */
const CELLS_AT_A_TIME = 2000;

/** @type {{ value: string, text: string, matches: (copy: ObjectCopy) => boolean }[]} */
const FILTERS = [
  { value: "", text: "Workloads", matches: () => true },
  { value: "degraded", text: "Degraded", matches: (copy) => copy.health === "Degraded" },
  { value: "progressing", text: "Progressing", matches: (copy) => copy.health === "Progressing" },
  { value: "drifted", text: "With drift", matches: (copy) => copy.drifted },
  { value: "absent", text: "Absent somewhere", matches: (copy) => copy.health === "Absent" },
];

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function applicationsView(root, signal) {
  const namespace = textField("namespace", "Namespace", { placeholder: "All namespaces" });
  const search = textField("q", "Search", { placeholder: "Name, kind or image", search: true });
  const [omissions, tiles, content] = [banner(), h("div", { class: "tiles" }), h("div", { class: "content card matrix" })];
  root.append(omissions.element, tiles, h("div", { class: "toolbar" }, namespace.element, search.element), content);
  content.addEventListener("keydown", moveBetweenCells);
  const [following, showDrawer] = [keyedTask(signal), applicationDrawer(signal)];
  /** @type {{ matrix?: Matrix, error?: unknown }} */
  let state = {};

  function draw() {
    const { matrix, error } = state;
    omissions.show(matrix);
    fill(tiles, FILTERS.map((filter) => tile(filter, matrix)));
    fill(content, matrix ? table(matrix) : error ? errorState(error) : loading());
    if (matrix && !parameter("namespace")) namespace.suggest([...new Set(matrix.workloads.map((it) => it.namespace))]);
  }

  /** @param {typeof state} next */
  function setState(next) {
    state = next;
    draw();
  }

  /** @param {AbortSignal} signal */
  async function follow(signal) {
    const response = await request("/data/applications", { namespace: parameter("namespace") }, signal);
    for await (const batch of lines(response)) {
      const latest = batch.at(-1);
      if (latest) setState({ matrix: JSON.parse(latest) });
    }
  }

  return () => {
    following([parameter("namespace")], (signal) => {
      state = {};
      repeat(signal, 2000, follow, (error) => setState({ error }));
    });
    namespace.sync();
    search.sync();
    draw();
    showDrawer();
  };
}

/** @param {typeof FILTERS[number]} filter @param {Matrix | undefined} matrix */
function tile({ value, text, matches }, matrix) {
  const count = matrix?.workloads.filter(({ copies }) => copies.some(matches)).length;
  const current = parameter("show") === value && "true";
  const attributes = { href: changed({ show: value }), "data-key": `show ${value}`, "aria-current": current };
  return h("a", { class: `card ${count ? value : ""}`, ...attributes }, h("b", {}, count === undefined ? "–" : number(count)), text);
}

/** @param {Matrix} matrix */
function table({ clusters, workloads }) {
  if (clusters.length === 0 && !fleet.open) return noMembers();
  if (workloads.length === 0) return empty("No workloads", "The clusters that answered have no Deployment, StatefulSet, DaemonSet or job here.");
  const matches = FILTERS.find(({ value }) => value === parameter("show"))?.matches ?? (() => true);
  const words = parameter("q").toLowerCase().split(" ");
  const chosen = workloads.filter(({ kind, namespace, name, copies }) => {
    const text = [kind, namespace, name, ...copies.flatMap(({ images }) => images)].join(" ").toLowerCase();
    return copies.some(matches) && words.every((word) => text.includes(word));
  });
  if (chosen.length === 0) return empty("Nothing matches", h("a", { href: changed({ show: "", q: "" }) }, "Clear the filters"));
  const step = Math.ceil(CELLS_AT_A_TIME / clusters.length);
  const limit = Number(parameter("rows")) || step;
  const more = h("a", { href: changed({ rows: String(limit + step) }), "data-key": "more" }, "Show more");
  const headings = ["Workload", ...clusters].map((name) => h("th", { scope: "col" }, name));
  return [
    h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, chosen.slice(0, limit).map(row))),
    chosen.length > limit && h("p", { class: "more" }, `${number(limit)} of ${number(chosen.length)} workloads. `, more),
  ];
}

/** @param {Workload} workload */
function row({ type, kind, namespace, name, copies }) {
  const open = `${type}/${namespace}/${name}`;
  /** @param {string} cluster */
  const link = (cluster) => ({ href: changed({ open, cluster }), "data-key": `${open}@${cluster}` });
  const title = h("a", link(""), h("b", {}, name), h("span", { class: "quiet" }, `${kind} · ${namespace}`));
  const cells = copies.map((copy) => {
    const { cluster, health, reason, images, drifted } = copy;
    const state = h("span", {}, icon(health), h("b", {}, readyOfDesired(copy)), health);
    const version = h("span", {}, images.length > 0 && h("code", {}, images.map(tag).join(", ")), drifted && driftMark());
    const hint = [reason, ...images].join("\n");
    return h("td", {}, h("a", { ...link(copy.name ? cluster : ""), "data-key": `${open}@${cluster}`, class: `cell ${health}`, title: hint }, state, version));
  });
  return h("tr", {}, h("th", { scope: "row" }, title), cells);
}

/** @param {KeyboardEvent} event */
function moveBetweenCells(event) {
  const cell = event.target instanceof Element && event.target.closest("td, th");
  if (!(cell instanceof HTMLTableCellElement) || event.altKey) return;
  const row = cell.parentElement;
  const next = {
    ArrowLeft: cell.previousElementSibling,
    ArrowRight: cell.nextElementSibling,
    ArrowUp: row?.previousElementSibling?.children[cell.cellIndex],
    ArrowDown: row?.nextElementSibling?.children[cell.cellIndex],
  }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a")?.focus();
}
