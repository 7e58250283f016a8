// What changed in a period: a timeline by cluster, and the changes and gaps as rows.

/** @import { ChangeRow, ChangesSummary, SharedGap } from "../types.js" */
/** @import { AnswerTo } from "../ask/ask.js" */
/** @import { View } from "../parts/frame.js" */
/** @import { Column } from "../parts/grid.js" */
import { changed, go, link, opening, parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { isNarrow, memo } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { historyState, isPartial, lackOf } from "../fleet.js";
import { duration, number, plural } from "../format.js";
import { changeMark, gapMark, healthText, noHistory, periodText, shortTime, timeOf, whenText } from "../parts/changes.js";
import { choiceField, filterField, matcherOf, namespaceField, toolbar } from "../parts/controls.js";
import { clipped } from "../parts/facts.js";
import { grid, namedColumn } from "../parts/grid.js";
import { empty, noMembers, waiting } from "../parts/states.js";
import { timeline } from "../parts/timeline.js";

const PERIODS = [
  { value: "10m", text: "10 minutes" },
  { value: "", text: "1 hour" },
  { value: "6h", text: "6 hours" },
  { value: "24h", text: "24 hours" },
  { value: "7d", text: "7 days" },
];
const DEFAULT_SECONDS = 3600;
const MAX_SECONDS = 2 ** 32 - 1;

/** @typedef {{ key: string, time: number, cluster: string } & ({ change: ChangeRow, gap?: undefined } | { gap: SharedGap, change?: undefined })} Row */

const arranged = memo((/** @type {AnswerTo<"Changes">} */ { rows }, /** @type {ChangesSummary} */ summary, /** @type {string} */ filter) => {
  const all = [...rows].map(([key, change]) => ({ key, time: timeOf(change), cluster: change.cluster, change }));
  const hasWords = matcherOf(filter);
  /** @param {ChangeRow} change */
  const textOf = (change) => [change.cluster, change.namespace, change.type, change.name, change.change, ...(change.managers ?? []), healthText(change)];
  const changes = all.filter(({ change }) => hasWords(textOf(change).join(" ").toLowerCase()));
  // The timeline shows where each record begins.
  const gaps = summary.gaps.filter(({ from, cluster }) => from && hasWords(cluster)).map((gap) => {
    return { key: `gap ${gap.cluster} ${gap.from} ${gap.types}`, time: Date.parse(gap.from ?? ""), cluster: gap.cluster, gap };
  });
  /** @type {Row[]} */
  const shown = [...changes, ...gaps].sort((left, right) => right.time - left.time);
  const readSince = summary.isCut ? all.reduce((oldest, { time }) => Math.min(oldest, time), Infinity) : undefined;
  return { shown, count: changes.length, total: all.length, readSince, lanes: timeline(summary, changes.map(({ change }) => change), readSince) };
});

/** @returns {View} */
export function changesView() {
  const history = historyState();
  const state = history.summary;
  if (!state) return { answers: [history], body: waiting(history) };
  if (typeof state === "string") return { answers: [history], body: noHistory(state) };

  const types = [{ value: "", text: "All recorded" }, ...state.on.types.map(({ name }) => ({ value: name, text: name }))];
  const tools = toolbar(choiceField("period", "Period", PERIODS), choiceField("type", "Type", types), namespaceField(), filterField("Name, cluster or author"));
  const seconds = Math.min(duration(parameter("period")) || DEFAULT_SECONDS, MAX_SECONDS);
  const answer = ask("Changes", { type: parameter("type"), namespace: parameter("namespace"), name: "", seconds });
  const { summary } = answer;
  if (!summary) return { answers: [answer], tools, body: waiting(answer) };
  if (summary.coverage.selected.length === 0) return { answers: [answer], tools, body: noMembers() };

  // The past of a cluster can be read while it is down.
  const lack = lackOf(summary.coverage);
  if (state.on.problem) lack.warnings.push(`Not everything is being recorded: ${state.on.problem}`);
  const { shown, count, total, readSince, lanes } = arranged(answer, summary, parameter("q"));
  const open = (/** @type {Row} */ { change }) => change && go(changed(opening(change, { only: change.cluster, tab: "changes" })));
  const isWhole = !isPartial(lack) && summary.gaps.length === 0 && !summary.isCut;
  const table = shown.length > 0
    ? grid({ label: "Changes", columns: columnsOf(summary.coverage.selected), rows: shown, open, isSortable: false })
    : empty(total > 0 ? "No change matches" : isWhole ? "Nothing changed" : "No change is on record", total > 0 && link({ q: "" }, {}, "Clear the filter"));
  const cut = readSince !== undefined && `. These are the newest, since ${shortTime(readSince)}: choose a namespace, a type or a cluster for older ones`;
  const tally = h("p", { class: "quiet tally" }, count < total && `${number(count)} of `, `${plural(total, "change")} of ${summary.types.join(", ")}`, cut);
  return { answers: [answer], lack, tools, body: [lanes, table, tally] };
}

/** @param {string[]} clusters @returns {Column<Row>[]} */
function columnsOf(clusters) {
  /** @type {typeof namedColumn<Row>} */
  const column = namedColumn;
  /** @param {string} text */
  const titled = (text) => h("span", { title: text }, text);
  const time = column("Time", isNarrow() ? "78px" : "160px", 0, ({ change, gap }) => titled(change ? whenText(change) : periodText(gap)));
  const object = column("Object", "180px", 4, ({ change }) => change && clipped(`${change.type.split(".")[0]}/${change.name}`, 12));
  const kind = column("Change", "92px", 0, ({ change, gap }) => (change ? changeMark(change) : gapMark(gap)));
  const longest = clusters.reduce((most, { length }) => Math.max(most, length), "Cluster".length);
  const cluster = column("Cluster", `min(${longest + 3}ch, 30vw, 220px)`, 1, (row) => clipped(row.cluster, 6));
  return [
    time,
    cluster,
    ...(isNarrow() ? [kind, object] : [object, kind]),
    column("Namespace", "100px", 1, ({ change }) => change?.namespace),
    column("By", "110px", 1, ({ change }) => titled(change?.managers?.join(", ") ?? "")),
    column("Details", "160px", 5, ({ change, gap }) => titled(change ? healthText(change) : gap.cause)),
  ];
}
