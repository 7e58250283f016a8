// An object's copies, what last changed, and their pods, events and log.

/** @import { EventSummary } from "../types.js" */
/** @import { Child } from "../draw/nodes.js" */
/** @import { Lack } from "../fleet.js" */
/** @import { Application } from "./opened.js" */
import { isPast, link, opening, parameter } from "../address.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { isKnown } from "../fleet.js";
import { number, readyOfDesired } from "../format.js";
import { facts, quiet, section, shortened } from "../parts/facts.js";
import { banner, unknownNotes } from "../parts/omissions.js";
import { elapsed } from "../parts/states.js";
import { latestChanges } from "./changes.js";
import { copiesSection, differencesSection, healthCell, versionsSection } from "./copies.js";
import { logSection } from "./log.js";
import { isChosen, openedObject } from "./opened.js";

const FIRST_PODS = 8;
const FIRST_EVENTS = 8;
const MAX_ROWS = 300;

/** @param {Application} application */
export function overview(application) {
  const { summary, lack } = application;
  return h(
    "div",
    { key: "overview", class: "sections" },
    banner(lack.copies),
    copiesSection(application),
    latestChanges(application),
    versionsSection(application),
    summary.pods && podsSection(application),
    eventsSection(application),
    differencesSection(application),
    !isPast() && logSection(application),
  );
}

/**
 * @template T
 * @param {{ noun: string, headings: string[], first: number, lack: Lack, clusters: string[], total: number }} listing
 * @param {T[]} items @param {(item: T) => { key: string, cells: Child[] }} row
 */
function listing({ noun, headings, first, lack, clusters, total }, items, row) {
  const { shown, more } = shortened(`${noun} of ${parameter("open")}`, items.slice(0, MAX_ROWS), first);
  const answered = clusters.filter((cluster) => !lack.missing.has(cluster));
  const isRead = Object.keys(lack.failed).length === 0 && answered.length > 0;
  const none = isRead && quiet(answered.length < clusters.length ? `The other clusters have no ${noun}.` : `No ${noun}.`);
  const cut = !more && total > shown.length && quiet(`The first ${number(shown.length)} of ${number(total)}.`, clusters.length > 1 && " Choose a cluster for its own.");
  return [unknownNotes(lack, noun, isChosen), facts(headings, shown.map(row)) || none, more && quiet(more), cut];
}

/** @param {Application} application */
const chosenClusters = ({ copies }) => copies.map(({ cluster }) => cluster).filter(isChosen);

/** @param {Application} application */
function podsSection(application) {
  const { pods, lack } = application;
  const chosen = pods.filter(({ cluster }) => isChosen(cluster));
  const { namespace } = openedObject();
  const about = { noun: "pods", headings: ["Pod", "Cluster", "Ready", "Health"], first: FIRST_PODS, lack: lack.pods };
  return section("Pods", listing({ ...about, clusters: chosenClusters(application), total: chosen.length }, chosen, (pod) => {
    const name = link(opening({ type: "pods", namespace, name: pod.name }, { only: pod.cluster }), { key: `pod ${pod.id}` }, pod.name);
    const log = !isPast() && quiet(link({ tab: "log", pod: pod.id, container: "", previous: "" }, { key: `log ${pod.id}` }, "Log"));
    return { key: pod.id, cells: [[name, log], pod.cluster, readyOfDesired(pod), healthCell(pod, lack.pods)] };
  }));
}

/** Warnings come first, and then the newest. @param {Application} application */
function eventsSection(application) {
  const { copies, lack } = application;
  const chosen = copies.filter(({ cluster }) => isChosen(cluster) && isKnown(lack.events, cluster));
  const events = chosen.flatMap(({ cluster, events }) => events.map((event) => ({ ...event, cluster })));
  events.sort((left, right) => Number(right.warning) - Number(left.warning) || Number(right.last > left.last) - Number(right.last < left.last));
  const total = chosen.reduce((sum, { eventCount }) => sum + eventCount, 0);
  const about = { noun: "events", headings: ["Reason", "Cluster", "Age", "Message"], first: FIRST_EVENTS, lack: lack.events };
  return section("Events", listing({ ...about, clusters: chosenClusters(application), total }, events, eventRow));
}

/** @param {EventSummary & { cluster: string }} event */
function eventRow({ id, warning, reason, cluster, last, message, kind, name, count }) {
  const title = warning ? h("span", { class: "badge drift" }, icon("warning"), reason) : reason;
  const about = quiet(`${kind} ${name}`, count > 1 && `, ${number(count)} times`);
  return { key: `${id}@${cluster}`, cells: [title, cluster, !!last && elapsed(last), [message, about]] };
}
