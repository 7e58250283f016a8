// What surrounds every view: the choice of clusters and of the moment, the answer's age, and what it lacks.

/** @import { Cluster } from "../types.js" */
/** @import { Answer } from "../ask/answer.js" */
/** @import { Child } from "../draw/nodes.js" */
/** @import { Lack } from "../fleet.js" */
import { parameter, placeName } from "../address.js";
import { memo } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { allClusters } from "../fleet.js";
import { choiceField, textField } from "./controls.js";
import { ageOf, interruptionOf, isInterrupted } from "./freshness.js";
import { banner } from "./omissions.js";
import { pastBanner, timeField } from "./time.js";

/** @typedef {{ answers: Answer[], lack?: Lack, tools?: Child, body: Child }} View `answers` are those that its body shows. */

/** @param {string} all @param {string[]} names */
const choices = (all, names) => [{ value: "", text: all }, ...names.map((name) => ({ value: name, text: name }))];

const offers = memo((/** @type {Cluster[]} */ clusters) => {
  const labels = clusters.flatMap((cluster) => Object.entries(cluster.labels).map((pair) => pair.join("=")));
  return { names: choices("All clusters", clusters.map(({ name }) => name)), labels: [...new Set(labels)].sort() };
});

/** @param {string} name @param {string} title @param {View} view */
export function viewFrame(name, title, { answers, lack, tools, body }) {
  const { answer, clusters } = allClusters();
  const fleets = answer.summary?.fleets ?? [];
  const { names, labels } = offers(clusters);
  const top = h(
    "header",
    { class: "top" },
    h("div", { class: "title" }, h("h1", {}, title), ageOf(answers)),
    (fleets.length > 0 || !!parameter("fleet")) && choiceField("fleet", "Fleet", choices("Whole fleet", fleets)),
    choiceField("cluster", "Cluster", names),
    textField("clusterLabels", "Cluster labels", { placeholder: "env=prod", suggestions: labels }),
    timeField(),
  );
  // A position can be restored only once there is something to scroll.
  const place = answers.every((it) => it.summary !== undefined) && placeName();
  const content = h("div", { key: `view ${name}`, class: isInterrupted(answers) ? "view stale" : "view", "data-scroll": place && `view ${place}` }, body);
  // The banners come and go, and must not move a field from under the pointer.
  const parts = [pastBanner(), top, h("div", { key: `tools ${name}`, class: "tools" }, tools), interruptionOf(answers), lack && banner(lack), content];
  return h("main", { "data-scroll": place && `main ${place}` }, parts);
}
