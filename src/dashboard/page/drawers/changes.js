// The changes of an object, and of those that may explain its faults, with their diffs.

/** @import { ChangeRow, SharedGap } from "../types.js" */
/** @import { Application } from "./opened.js" */
import { link, parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { h } from "../draw/nodes.js";
import { historyState, lackOf } from "../fleet.js";
import { SECONDS, age, duration, typeName } from "../format.js";
import { changeMark, gapMark, healthText, noHistory, periodText, timeOf, whenText } from "../parts/changes.js";
import { names, quiet, section, shortened } from "../parts/facts.js";
import { interruptionOf } from "../parts/freshness.js";
import { unknownNotes } from "../parts/omissions.js";
import { notice, waiting } from "../parts/states.js";
import { largestFirst } from "../versions.js";
import { openedObject, openedScope } from "./opened.js";

const MAX_OBJECTS = 8;
const LATEST_CHANGES = 3;
const FIRST_GAPS = 3;
const MAX_SECONDS = 2 ** 32 - 1;

/** Undefined if the server has no history. @param {Application} application @param {string} cluster Empty for all of the drawer's. */
function askChanges({ summary }, cluster) {
  const state = historyState().summary;
  if (typeof state !== "object") return undefined;
  const { namespace, name } = openedObject();
  const own = { type: typeName(summary.type), name };
  /** @param {{ type: string }} object */
  const isRecorded = ({ type }) => state.on.types.some((recorded) => recorded.name === type);
  const objects = [own, ...summary.related].filter(isRecorded).slice(0, MAX_OBJECTS);

  const scope = openedScope();
  const seconds = Math.min(Math.max(SECONDS.d, duration(parameter("period")) || 0), MAX_SECONDS);
  const answers = objects.map((object) => ask("Changes", { ...object, namespace, seconds }, { ...scope, cluster: cluster || scope.cluster }));
  const changes = answers.flatMap(({ rows }) => [...rows]).sort(([, left], [, right]) => timeOf(right) - timeOf(left));
  const summaries = answers.flatMap((answer) => answer.summary ?? []);
  const unrecorded = !isRecorded(own) && notice(`The history does not record ${own.type}.`);
  return { objects, answers, changes, summaries, unrecorded, period: age(0, 1000 * seconds), unanswered: answers.find((it) => !it.summary) };
}

/** What changed last, which is what may have caused a fault. @param {Application} application */
export function latestChanges(application) {
  // Other clusters' later changes must not hide those of the cluster that has the fault.
  const failed = application.copies.find(({ health }) => health === "Degraded");
  const found = askChanges(application, parameter("in") || (failed?.cluster ?? ""));
  if (!found?.changes.length) return null;
  // A change of health is the fault itself, and many of them must not hide its cause.
  const edits = found.changes.filter(([, { diff, change }]) => diff.length > 0 || change !== "Changed");
  const all = quiet(link({ tab: "changes" }, { key: "all changes" }, "All changes, and the gaps in the record"));
  return section("Latest changes", (edits.length > 0 ? edits : found.changes).slice(0, LATEST_CHANGES).map(entry), all);
}

/** @param {Application} application */
export function changesTab(application) {
  const history = historyState();
  if (typeof history.summary === "string") return noHistory(history.summary);
  const found = askChanges(application, parameter("in"));
  if (!found || found.unanswered) return waiting(found?.unanswered ?? history);

  const { objects, answers, changes, summaries, unrecorded, period } = found;
  const lack = lackOf(...summaries.map(({ coverage }) => coverage));
  const read = objects.map(({ type, name }) => `${type}/${name}`).join(", ");
  return h(
    "div",
    { key: "changes", class: "changes" },
    interruptionOf(answers),
    unrecorded,
    unknownNotes(lack, "changes"),
    objects.length > 0 && quiet(`${changes.length > 0 ? "The changes" : "No change is on record"} of ${read} in the last ${period}.`),
    gapList(summaries[0]?.gaps ?? []),
    changes.map(entry),
    summaries.some(({ isCut }) => isCut) && quiet("Older changes are not shown. Choose a cluster or an earlier time for them."),
  );
}

/** @param {SharedGap[]} gaps */
function gapList(gaps) {
  const same = largestFirst(gaps.toReversed(), (gap) => `${periodText(gap)}: ${gap.cause}`);
  const { shown, more } = shortened(`gaps of ${parameter("open")}`, [...same].sort(([, [left]], [, [right]]) => Number(right?.outage) - Number(left?.outage)), FIRST_GAPS);
  const lines = shown.map(([text, all]) => {
    return all[0] && h("li", { key: `gap ${text}` }, gapMark(all[0]), h("span", { title: text }, h("b", {}, names(text, all.map(({ cluster }) => cluster))), ` ${text}`));
  });
  return lines.length > 0 && h("ul", { class: "gaps" }, lines, more && h("li", {}, more));
}

/** @param {[string, ChangeRow]} keyed */
function entry([key, change]) {
  const { type, name, cluster, time, managers = [], diff } = change;
  const before = !!time && link({ at: new Date(Date.parse(time) - 1).toJSON(), tab: "" }, { key: `before ${key}` }, "See just before");
  const when = time ? `${whenText(change)}, ${age(timeOf(change))} ago` : whenText(change);
  const about = [when, cluster, managers.length > 0 && `by ${managers.join(", ")}`].filter(Boolean).join(" · ");
  const kinds = /** @type {Record<string, string>} */ ({ "+": "added", "-": "removed", "@": "hunk" });
  return h(
    "article",
    { key: `change ${key}`, class: "change" },
    h("header", {}, changeMark(change), h("b", {}, `${type.split(".")[0]}/${name}`), h("span", { class: "quiet" }, about), before),
    !!healthText(change) && h("p", {}, healthText(change)),
    diff.length > 0 && h("pre", { class: "diff" }, diff.map((line) => h("span", { class: kinds[line.charAt(0)] }, `${line}\n`))),
  );
}
