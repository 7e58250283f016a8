// Which clusters have a copy of an object, in which version and health, and how the copies differ.

/** @import { Difference, State } from "../types.js" */
/** @import { Lack } from "../fleet.js" */
/** @import { Application, Copy } from "./opened.js" */
import { link, parameter } from "../address.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { isKnown } from "../fleet.js";
import { number, readyOfDesired } from "../format.js";
import { MAX_UNGROUPED, groupingLabel, groupsOf } from "../groups.js";
import { facts, names, quiet, section, shortened } from "../parts/facts.js";
import { unknownNotes } from "../parts/omissions.js";
import { HEALTHS, badge, lastKnownMark } from "../parts/states.js";
import { largestFirst, versionNamer } from "../versions.js";
import { isChosen } from "./opened.js";

const FIRST_COPIES = 5;
const FIRST_DIFFERENCES = 8;

/** @param {string} cluster */
const choosing = (cluster) => ({ in: cluster, pod: "", container: "", previous: "" });

/** Each name chooses its cluster. @param {string} key @param {string[]} clusters */
const clusterNames = (key, clusters) => names(`${key} of ${parameter("open")}`, clusters, (cluster) => link(choosing(cluster), { class: "plain" }, cluster));

/** @param {State & { cluster: string }} copy @param {Lack} lack */
export function healthCell({ cluster, health, reason }, { lastKnown }) {
  const isOld = lastKnown.has(cluster) && health !== "Unknown";
  return isOld ? [lastKnownMark(lastKnown.get(cluster)), quiet(`was ${health}: ${reason}`)] : [badge(health), quiet(reason)];
}

/** @param {Copy} copy @param {Lack} lack */
const shownHealth = ({ cluster, health }, { lastKnown }) => (lastKnown.has(cluster) ? "Unknown" : health);

/** @param {Application} application */
export function copiesSection({ summary, copies, lack }) {
  const isMany = copies.length > MAX_UNGROUPED;
  /** @param {Copy} copy */
  const isNotable = (copy) => (parameter("in") ? isChosen(copy.cluster) : copy.hasCopy && copy.health !== "Healthy");
  const listed = isMany ? copies.filter(isNotable).sort((left, right) => HEALTHS.indexOf(left.health) - HEALTHS.indexOf(right.health)) : copies;
  const { shown, more } = shortened(`copies of ${parameter("open")}`, listed, isMany ? FIRST_COPIES : MAX_UNGROUPED);
  const hasImages = copies.some(({ images }) => images.length > 0);
  const hasReplicas = copies.some(({ readiness }) => readiness);

  const rows = shown.map((copy) => {
    const name = copy.hasCopy ? link({ ...choosing(copy.cluster), tab: "yaml" }, { key: `copy ${copy.cluster}`, title: "Its YAML" }, copy.cluster) : copy.cluster;
    const images = hasImages ? [copy.images.map((image) => h("p", {}, h("code", {}, image)))] : [];
    const state = summary.hasHealth || !copy.hasCopy || lack.copies.lastKnown.has(copy.cluster) ? healthCell(copy, lack.copies) : "Present";
    return { key: copy.cluster, cells: [name, ...images, ...(hasReplicas ? [readyOfDesired(copy)] : []), state] };
  });
  const headings = ["Cluster", ...(hasImages ? ["Images"] : []), ...(hasReplicas ? ["Ready"] : []), summary.hasHealth ? "Health" : "Copy"];
  return section("Clusters", isMany && [healthCounts(copies, lack.copies, summary.hasHealth), heatMap(copies, lack.copies)], facts(headings, rows), more && quiet(more));
}

/** @param {Copy[]} copies @param {Lack} lack @param {boolean} hasHealth */
function healthCounts(copies, lack, hasHealth) {
  const byHealth = largestFirst(copies, (copy) => shownHealth(copy, lack));
  const lines = HEALTHS.filter((health) => byHealth.has(health)).map((health) => {
    const clusters = (byHealth.get(health) ?? []).map(({ cluster }) => cluster);
    const mark = health === "Healthy" && !hasHealth ? h("span", {}, "Present") : badge(health);
    return h("li", { key: `count ${health}` }, mark, h("b", {}, `${number(clusters.length)} of ${number(copies.length)}`), h("span", {}, clusterNames(health, clusters)));
  });
  return h("ul", { class: "counts" }, lines);
}

/** A square for each cluster. @param {Copy[]} copies @param {Lack} lack */
function heatMap(copies, lack) {
  const groups = groupsOf(copies.map(({ cluster }) => cluster), groupingLabel(copies.length) ?? "").map(({ title, clusters }) => {
    const squares = clusters.flatMap((index) => copies[index] ?? []).map((copy) => {
      const { cluster, images, drifted } = copy;
      const health = shownHealth(copy, lack);
      const label = [cluster, health, ...images, drifted && "Drift"].filter(Boolean).join(", ");
      const props = { key: `square ${cluster}`, class: health, title: label, "aria-label": label, "aria-current": parameter("in") === cluster && "true" };
      return link(choosing(cluster), props, health === "Healthy" ? drifted && icon("drift") : health !== "Absent" && icon(health));
    });
    return h("div", { key: `squares ${title}` }, h("h4", {}, title), h("p", {}, squares));
  });
  return h("div", { class: "heat-map" }, groups);
}

/** With few clusters, their table has this. @param {Application} application */
export function versionsSection({ copies, lack }) {
  const running = copies.filter(({ cluster, images }) => images.length > 0 && !lack.copies.missing.has(cluster));
  if (copies.length <= MAX_UNGROUPED || running.length === 0) return null;
  const nameOf = versionNamer(running.map(({ images }) => images), (image) => image);
  const rows = [...largestFirst(running, ({ images }) => nameOf(images))].map(([version, same]) => {
    return { key: version, cells: [h("code", {}, version), number(same.length), clusterNames(version, same.map(({ cluster }) => cluster))] };
  });
  return section("Versions", facts(["Images", "Count", "Clusters"], rows));
}

/** @param {Application} application */
export function differencesSection({ summary, copies, lack }) {
  if (copies.length < 2) return null;
  const compared = copies.filter(({ hasCopy }) => hasCopy).length;
  const agreement = lack.copies.missing.size > 0
    ? compared > 1 && quiet("The copies that are known are the same.")
    : quiet(compared > 1 ? "The copies are the same." : "There is no second copy to compare with.");
  const differences = summary.differences.map((it) => amongKnown(it, lack.copies)).filter(({ variants }) => variants.length > 1);
  const { shown, more } = shortened(`differences of ${parameter("open")}`, differences, FIRST_DIFFERENCES);
  return section("Differences", unknownNotes(lack.copies, "copies"), shown.length > 0 ? shown.map(difference) : agreement, more && quiet(more));
}

/** The page may learn of an outage before the comparison does. No value is then known to be the usual one. @param {Difference} difference @param {Lack} lack */
function amongKnown(difference, lack) {
  if (difference.variants.every(({ clusters }) => clusters.every((name) => isKnown(lack, name)))) return difference;
  const variants = difference.variants.map((it) => ({ ...it, drifted: false, clusters: it.clusters.filter((name) => isKnown(lack, name)) }));
  return { ...difference, variants: variants.filter(({ clusters }) => clusters.length > 0) };
}

/** @param {Difference} difference */
function difference({ path, variants }) {
  const rows = variants.map(({ value, clusters, drifted }) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    const shown = value === null ? h("i", { class: "quiet" }, "not set") : h("code", {}, text);
    const named = h("b", {}, clusterNames(`${path} ${text}`, clusters));
    return h("div", { class: drifted ? "variant drifted" : "variant" }, h("span", {}, drifted && icon("drift")), named, shown);
  });
  return h("div", { key: `difference ${path}`, class: "difference" }, h("h4", {}, h("code", {}, path)), rows);
}
