// A lane for each cluster, with its changes, its outages and the gaps in its record.

/** @import { ChangeRow, ChangesSummary, SharedGap } from "../types.js" */
import { changed, go, link } from "../address.js";
import { h } from "../draw/nodes.js";
import { number, plural } from "../format.js";
import { largestFirst } from "../versions.js";
import { periodText, shortTime, timeOf, toneOf } from "./changes.js";
import { clipped, quiet } from "./facts.js";

/** Changes that fall into one such part of the period are drawn as one. */
const BUCKETS = 160;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const MAX_LANES = 300;
/** Of a record that is younger than the period, this much of the time before it is drawn, as a share of its age. */
const LEAD = 0.1;

/** @typedef {{ name: string, changes: ChangeRow[], gaps: SharedGap[], unread?: string }} Lane `unread` says why nothing is known of it. */

/** @param {ChangesSummary} summary @param {ChangeRow[]} changes The newest first. @param {number | undefined} readSince If older ones were left out. */
export function timeline(summary, changes, readSince) {
  const { until, gaps, coverage } = summary;
  const start = startOf(summary);
  const length = Date.parse(until) - start;
  /** From 0 to 1. @param {number} moment */
  const shareOf = (moment) => Math.max(0, Math.min(1, (moment - start) / length));
  /** @param {number} from @param {number} to @param {string} kind @param {string} title */
  const span = (from, to, kind, title) => {
    return h("i", { class: `span ${kind}`, title, style: { left: `${100 * shareOf(from)}%`, width: `${100 * (shareOf(to) - shareOf(from))}%` } });
  };

  /** @param {MouseEvent & { currentTarget: HTMLElement }} event */
  const goToMoment = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    go(changed({ at: new Date(start + (length * (clientX - left)) / width).toJSON() }));
  };

  /** @param {Lane} lane */
  const draw = ({ name, changes, gaps, unread }) => {
    const spans = gaps.map((gap) => {
      const title = `${gap.outage ? "Outage" : "No record"}, ${periodText(gap)}: ${gap.cause}`;
      return span(gap.from ? Date.parse(gap.from) : -Infinity, gap.to ? Date.parse(gap.to) : Infinity, gap.outage ? "outage" : "gap", title);
    });
    const buckets = largestFirst(changes, (change) => Math.min(BUCKETS - 1, Math.floor(shareOf(timeOf(change)) * BUCKETS)));
    const marks = [...buckets].map(([bucket, together]) => {
      const tone = together.some((change) => toneOf(change) === "Degraded") ? "Degraded" : "Progressing";
      const title = `${plural(together.length, "change")}: ${[...new Set(together.map((it) => it.name))].slice(0, 5).join(", ")}`;
      return h("i", { class: `mark ${tone}`, title, style: { left: `${(100 * bucket) / BUCKETS}%` } });
    });
    const unknown = unread ? span(-Infinity, Infinity, "gap", unread) : readSince && span(-Infinity, readSince, "unread", "Older changes were not read");
    return h(
      "div",
      { key: `lane ${name}`, class: "lane", "data-cluster": name },
      link({ cluster: name }, { key: `lane of ${name}` }, clipped(name, 6)),
      h("div", { class: "track", onclick: goToMoment }, unknown || null, spans, marks),
      h("span", { class: "quiet" }, unread ? "?" : number(changes.length)),
    );
  };

  const lanes = lanesOf(coverage.selected, changes, gaps, new Map(Object.entries(coverage.missing)));
  const ticks = TICKS.map((share) => h("span", {}, shortTime(start + share * length)));
  return h(
    "section",
    { key: "timeline", class: "card timeline", "aria-label": "Timeline" },
    h("div", { class: "lane axis quiet" }, h("span"), h("div", {}, ticks), h("span")),
    h("div", { class: "lanes", "data-scroll": "lanes" }, lanes.slice(0, MAX_LANES).map(draw), lanes.length > MAX_LANES && quiet(`and ${plural(lanes.length - MAX_LANES, "quieter cluster")}`)),
    legend(readSince !== undefined),
  );
}

/** A young record would otherwise be squeezed against the end. @param {ChangesSummary} summary */
function startOf({ since, until, gaps, types, coverage }) {
  const beginnings = gaps.filter(({ from, to }) => !from && to);
  const youngRecords = beginnings.flatMap((gap) => gap.types).length;
  if (youngRecords === 0 || youngRecords < coverage.selected.length * types.length) return Date.parse(since);
  const first = beginnings.reduce((earliest, { to }) => Math.min(earliest, Date.parse(to ?? "")), Infinity);
  return Math.max(Date.parse(since), first - LEAD * (Date.parse(until) - first));
}

/**
 * Those with outages come first, then those with faults, and then the busiest.
 * @param {string[]} clusters @param {ChangeRow[]} changes @param {SharedGap[]} gaps @param {Map<string, string>} missing @returns {Lane[]}
 */
function lanesOf(clusters, changes, gaps, missing) {
  const changesOf = largestFirst(changes, ({ cluster }) => cluster);
  const gapsOf = largestFirst(gaps, ({ cluster }) => cluster);
  const lanes = clusters.map((name) => {
    const lane = { name, changes: changesOf.get(name) ?? [], gaps: gapsOf.get(name) ?? [], unread: missing.get(name) };
    const faults = [!!lane.unread || lane.gaps.some(({ outage }) => outage), lane.changes.some((it) => toneOf(it) === "Degraded"), true];
    return { ...lane, rank: faults.indexOf(true) };
  });
  return lanes.sort((left, right) => left.rank - right.rank || right.changes.length - left.changes.length);
}

/** @param {boolean} isCut */
function legend(isCut) {
  /** @param {string} kind @param {string} text */
  const entry = (kind, text) => h("span", {}, h("i", { class: kind }), text);
  const entries = [entry("mark Progressing", "Change"), entry("mark Degraded", "Became degraded"), entry("span outage", "Outage"), entry("span gap", "No record")];
  return h("p", { class: "legend quiet" }, entries, isCut && entry("span unread", "Not read"), h("span", { class: "hint" }, "Click a lane to see that moment"));
}
