// How a change and a gap are put into words, and what is said where there is no history.

/** @import { ChangeRow, HistoryState, Period, SharedGap } from "../types.js" */
import { h } from "../draw/nodes.js";
import { dateTime, now } from "../format.js";
import { quiet } from "./facts.js";
import { empty } from "./states.js";

const RECORDED = "--history pods,events,nodes,configmaps,deploy,rs";

/** A change that was found after a gap comes where the gap begins. @param {ChangeRow} change */
export const timeOf = ({ time, gap }) => Date.parse(time ?? gap?.from ?? gap?.to ?? "");

/** The date is left out on the day that is being looked at. @param {number} moment */
export function shortTime(moment) {
  const [day = "", time = ""] = dateTime(moment).split(" ");
  return dateTime(now()).startsWith(day) ? time : `${day} ${time}`;
}

/** @param {Period} period */
export function periodText({ from, to }) {
  if (from && to) return `${shortTime(Date.parse(from))} to ${shortTime(Date.parse(to))}`;
  return from ? `since ${shortTime(Date.parse(from))}` : `before ${shortTime(Date.parse(to ?? ""))}`;
}

/** No time is made up for a change that was found after a gap. @param {ChangeRow} change */
export const whenText = (change) => (change.gap ? periodText(change.gap) : shortTime(timeOf(change)));

/** @param {ChangeRow} change */
export const toneOf = ({ change, health }) => (health === "Degraded" ? "Degraded" : change === "Deleted" ? "Absent" : change === "Created" ? "Healthy" : "Progressing");

/** @param {ChangeRow} change */
export const changeMark = (change) => h("span", { class: `badge plain ${toneOf(change)}` }, change.change);

/** @param {ChangeRow} change */
export function healthText({ formerHealth, health, reason }) {
  return [[formerHealth, health].filter(Boolean).join(" → "), reason].filter(Boolean).join(": ");
}

/** @param {SharedGap} gap */
export const gapMark = ({ outage }) => h("span", { class: `badge plain ${outage ? "Degraded" : "Unknown"}` }, outage ? "Outage" : "No record");

/** @param {Exclude<HistoryState, object>} state */
export function noHistory(state) {
  if (state === "notInContext") return empty("One member's context has no past", "Start ", h("code", {}, "kubefan ui"), " with a fleet's context.");
  return empty(
    "This server records no history",
    quiet("With it, this view shows what changed and when, and every view can show a past moment."),
    quiet("To turn it on for a hub:"),
    h("pre", { class: "code" }, `kubefan install ${RECORDED} --replicas 1`),
    quiet("With no hub, start the page so:"),
    h("pre", { class: "code" }, `kubefan ui --local ${RECORDED}`),
  );
}
