// The cells of the matrix: one cluster's copy of a workload, or the copies of a group of clusters.

/** @import { Children } from "../draw/nodes.js" */
/** @import { PlacedState } from "../matrix.js" */
import { link } from "../address.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { number, plural, readyOfDesired } from "../format.js";
import { largestFirst } from "../versions.js";
import { clipped } from "./facts.js";
import { HEALTHS, driftMark, elapsed } from "./states.js";

const MAX_VERSIONS = 3;

/** @typedef {{ key: string, target: Record<string, string>, versionOf: (state: PlacedState) => string }} CellContext */

/** @param {PlacedState} state @param {CellContext} context */
export function clusterCell(state, { key, target, versionOf }) {
  const { health, reason, images, drifted, lastKnown } = state;
  const words = lastKnown ? h("span", {}, "Last known, ", elapsed(lastKnown.time), " ago") : [h("b", {}, readyOfDesired(state)), health];
  const was = lastKnown && h("span", { class: "quiet" }, `was ${lastKnown.health}`);
  const version = h("span", {}, was, images.length > 0 && h("code", {}, clipped(versionOf(state), 7)), drifted && !lastKnown && driftMark());
  const props = { key, class: `cell ${health}${lastKnown ? " last-known" : ""}`, title: [reason, ...images].join("\n") };
  return link(target, props, h("span", {}, icon(health), words), version);
}

/** @param {PlacedState[]} states One for each cluster of the group. @param {CellContext} context */
export function groupCell(states, { key, target, versionOf }) {
  const byHealth = largestFirst(states, ({ health }) => health);
  const counts = HEALTHS.map((health) => ({ health, count: byHealth.get(health)?.length ?? 0 })).filter(({ count }) => count > 0);
  const [worst] = counts;
  if (!worst || worst.health === "Absent") return link(target, { key, class: "cell Absent" }, h("span", {}, icon("Absent"), "Absent"));

  const absent = byHealth.get("Absent")?.length ?? 0;
  const versions = [...largestFirst(states.filter((it) => !it.lastKnown && it.images.length > 0), versionOf)];
  const named = versions.length > MAX_VERSIONS ? versions.slice(0, MAX_VERSIONS - 1) : versions;
  /** @type {Children} */
  const details = [
    absent > 0 && h("b", { class: "absent" }, `${number(absent)} absent`),
    named.map(([version, copies]) => h("span", { class: "version" }, h("code", {}, clipped(version, 7)), ` ×${number(copies.length)}`)),
    named.length < versions.length && h("span", {}, `${plural(versions.length - named.length, "more version")}`),
    states.some(({ drifted }) => drifted) && driftMark(),
  ];
  const shares = counts.map(({ health, count }) => h("i", { class: health, style: { "flex-grow": String(count) } }));
  const title = counts.map(({ health, count }) => `${health}: ${plural(count, "cluster")}`).join("\n");
  return link(
    target,
    { key, class: `cell spread ${worst.health}${absent > 0 ? " lacking" : ""}`, title },
    h("span", {}, icon(worst.health), h("b", {}, `${number(worst.count)} of ${number(states.length)}`), h("span", { class: "word" }, worst.health)),
    h("div", { class: "shares" }, shares),
    h("div", { class: "details" }, details),
  );
}
