// The table of workloads by clusters, or by groups of clusters. Only the visible rows exist as elements.

/** @import { Health, SharedState } from "../types.js" */
/** @import { Group } from "../groups.js" */
/** @import { Workload } from "../matrix.js" */
import { changed, parameter } from "../address.js";
import { clipped, fill, h, icon } from "../dom.js";
import { number, plural, readyOfDesired, tag } from "../format.js";
import { driftMark, elapsed } from "./states.js";

/** In pixels, as `.matrix tbody tr` in the style sheet has it. */
const ROW_HEIGHT = 62;
const OVERSCAN_ROWS = 3;
const VERSION_COLOURS = 5;

/** The worst first. @type {Health[]} */
const HEALTHS = ["Degraded", "Unknown", "Progressing", "Suspended", "Healthy"];

export function matrixTable() {
  const [head, body] = [h("thead"), h("tbody")];
  const spacer = h("div", {}, h("table", {}, head, body));
  const element = h("div", { class: "card matrix" }, spacer);
  /** @type {{ workloads: Workload[], clusters: string[], groups?: Group[] }} */
  let shown = { workloads: [], clusters: [] };
  let drawn = { from: 0, to: 0 };

  /** @param {number} from @param {number} to */
  const rows = (from, to) => shown.workloads.slice(from, Math.max(from, to)).map((it) => row(it, shown.clusters, shown.groups));

  /** Scrolling only adds and removes rows at the ends, which keeps a frame short. */
  function draw({ isScroll = false } = {}) {
    const [count, total] = [Math.ceil(innerHeight / ROW_HEIGHT) + 2 * OVERSCAN_ROWS, shown.workloads.length];
    const from = Math.max(0, Math.min(Math.floor(element.scrollTop / ROW_HEIGHT) - OVERSCAN_ROWS, total - count));
    const to = Math.min(total, from + count);
    if (isScroll && from < drawn.to && drawn.from < to) {
      for (let index = drawn.from; index < from; index++) body.firstChild?.remove();
      for (let index = to; index < drawn.to; index++) body.lastChild?.remove();
      body.prepend(...rows(from, drawn.from));
      body.append(...rows(drawn.to, to));
    } else {
      fill(body, rows(from, to));
    }
    drawn = { from, to };
    spacer.style.paddingBlock = `${from * ROW_HEIGHT}px ${(total - to) * ROW_HEIGHT}px`;
  }

  element.addEventListener("scroll", () => draw({ isScroll: true }), { passive: true });
  element.addEventListener("keydown", (event) => moveBetweenCells(event) && draw({ isScroll: true }));

  /** @param {typeof shown} next */
  function show(next) {
    shown = next;
    const titles = next.groups?.map(groupHeading) ?? next.clusters.map((name) => clipped(name));
    element.classList.toggle("grouped", next.groups !== undefined);
    element.style.setProperty("--columns", String(titles.length));
    fill(head, h("tr", {}, ["Workload", ...titles].map((title) => h("th", { scope: "col" }, title))));
    draw();
  }

  return { element, show };
}

/** Opens out to the group's own clusters. @param {Group} group */
function groupHeading({ title, selector, clusters }) {
  const href = changed({ group: "", clusterLabels: [parameter("clusterLabels"), selector].filter(Boolean).join() });
  const name = selector ? h("a", { href, "data-key": `group ${selector}` }, title) : title;
  return [name, " ", h("span", { class: "quiet" }, plural(clusters.length, "cluster"))];
}

/** @param {Workload} workload @param {string[]} clusters @param {Group[] | undefined} groups */
function row({ key, kind, namespace, name, states, differs }, clusters, groups) {
  /** By cluster. @type {SharedState[]} */
  const placed = [];
  for (const state of states) for (const index of state.clusters) placed[index] = state;
  const opening = changed({ open: key, in: "" });
  /** @param {string} column @param {string} cluster */
  const link = (column, cluster) => ({ href: cluster ? `${opening}&in=${encodeURIComponent(cluster)}` : opening, "data-key": `${key}@${column}` });
  const isUndecided = differs && !states.some(({ drifted }) => drifted);
  const about = h("span", { class: "quiet" }, `${kind} · ${namespace}`, isUndecided && " · copies differ");
  const title = h("a", link("", ""), h("b", {}, clipped(name, 5)), about);
  const versions = [...tally(states.flatMap((state) => state.clusters.map(() => versionOf(state)))).keys()].filter(Boolean);
  const cells = groups
    ? groups.map((group) => groupCell(group.clusters.flatMap((index) => placed[index] ?? []), versions, link(group.title, "")))
    : placed.map((state, index) => clusterCell(state, link(clusters[index] ?? "", state.health === "Absent" ? "" : (clusters[index] ?? ""))));
  return h("tr", {}, h("th", { scope: "row" }, title), cells.map((cell) => h("td", {}, cell)));
}

/** @type {WeakMap<SharedState, string>} */
const knownVersions = new WeakMap();

/** @param {SharedState} state */
function versionOf(state) {
  if (!knownVersions.has(state)) knownVersions.set(state, state.images.map(tag).join(", "));
  return knownVersions.get(state) ?? "";
}

/** How often each value occurs, the most frequent first. @template T @param {T[]} values @returns {Map<T, number>} */
function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return new Map([...counts].sort((left, right) => right[1] - left[1]));
}

/** @param {SharedState} state @param {Record<string, string>} link */
function clusterCell(state, link) {
  const { health, reason, images, drifted, lastKnown } = state;
  const words = lastKnown
    ? h("span", {}, "Last known", !!lastKnown.time && [", ", elapsed(lastKnown.time), " ago"])
    : [h("b", {}, readyOfDesired(state)), health];
  const was = lastKnown && h("span", { class: "quiet" }, `was ${lastKnown.health}`);
  const version = h("span", {}, was, images.length > 0 && h("code", {}, clipped(versionOf(state), 7)), drifted && !lastKnown && driftMark());
  const attributes = { ...link, class: `cell ${health}${lastKnown ? " last-known" : ""}`, title: [reason, ...images].join("\n") };
  return h("a", attributes, h("span", {}, icon(health), words), version);
}

/**
 * @param {SharedState[]} states One for each cluster of the group.
 * @param {string[]} order The versions of the whole row, so that each has one colour in it.
 * @param {Record<string, string>} link
 */
function groupCell(states, order, link) {
  const [healths, versions] = [tally(states.map(({ health }) => health)), tally(states.filter((it) => !it.lastKnown).map(versionOf).filter(Boolean))];
  const present = HEALTHS.filter((health) => healths.has(health));
  const [worst] = present;
  if (!worst) return h("a", { ...link, class: "cell Absent" }, h("span", {}, icon("Absent"), "Absent"));
  const total = states.length - (healths.get("Absent") ?? 0);
  const [usual = "", ...others] = versions.keys();
  const hint = [...healths, ...versions].map(([name, count]) => `${name}: ${plural(count, "cluster")}`).join("\n");
  /** @param {string} version */
  const colour = (version) => `version-${Math.min(order.indexOf(version), VERSION_COLOURS - 1)}`;
  return h(
    "a",
    { ...link, class: `cell spread ${worst}`, title: hint },
    shares(present.map((health) => [health, healths.get(health) ?? 0])),
    h("span", {}, icon(worst), h("b", {}, `${number(healths.get(worst) ?? 0)} of ${number(total)}`), worst),
    shares([...versions].map(([version, count]) => [colour(version), count])),
    h("span", {}, h("code", {}, clipped(usual, 7)), others.length > 0 && h("span", { class: "quiet" }, `+${others.length}`), states.some(({ drifted }) => drifted) && driftMark()),
  );
}

/** A bar. @param {[string, number][]} parts Each a class and a count. */
function shares(parts) {
  const segments = parts.map(([name, count]) => {
    const segment = h("i", { class: name });
    segment.style.flexGrow = String(count);
    return segment;
  });
  return h("div", { class: "shares" }, segments);
}

/** Returns whether the focus moved. @param {KeyboardEvent} event */
function moveBetweenCells(event) {
  const cell = event.target instanceof Element && event.target.closest("td, th");
  if (!(cell instanceof HTMLTableCellElement) || event.altKey) return false;
  const row = cell.parentElement;
  const next = {
    ArrowLeft: cell.previousElementSibling,
    ArrowRight: cell.nextElementSibling,
    ArrowUp: row?.previousElementSibling?.children[cell.cellIndex],
    ArrowDown: row?.nextElementSibling?.children[cell.cellIndex],
  }[event.key];
  if (!next) return false;
  event.preventDefault();
  next.querySelector("a")?.focus();
  return true;
}
