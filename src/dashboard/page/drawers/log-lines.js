// The lines of a log. What has been read stays, and so does the reader's place, whatever is added before or after it.

/** @import { Style } from "../ansi.js" */
/** @import { AnswerTo } from "../ask/ask.js" */
/** @import { VNode } from "../draw/nodes.js" */
import { colourize } from "../ansi.js";
import { afterDraw } from "../draw/frame.js";
import { h } from "../draw/nodes.js";

/** A followed log may grow by this many lines before its oldest are dropped. */
const FOLLOWED_LINES = 5000;
const MAX_LOGS = 8;
const END_PIXELS = 8;

/**
 * A line's key sorts as the lines were written. `place` is the first line in sight, and is absent at the log's end.
 * @typedef {{ text: string, before: string, node: VNode, after: Style }} Line
 * @typedef {{ lines: Map<string, Line>, answer?: unknown, node?: VNode, place?: { key: string, offset: number } }} Log
 */

/** By source, in the order of their last use. @type {Map<string, Log>} */
const logs = new Map();

/** Undefined until there has been an answer. @param {string} source @param {AnswerTo<"Log">} answer @param {number} wanted */
export function logLines(source, answer, wanted) {
  /** @type {Log} */
  const log = logs.get(source) ?? { lines: new Map() };
  logs.delete(source);
  logs.set(source, log);
  if (logs.size > MAX_LOGS) logs.delete(logs.keys().next().value ?? "");

  if (answer.summary && log.answer !== answer) {
    log.answer = answer;
    log.lines = merged(log.lines, answer.rows, wanted + FOLLOWED_LINES);
    const onscroll = (/** @type {{ currentTarget: HTMLElement }} */ event) => void (log.place = placeIn(event.currentTarget));
    const props = { key: `log ${source}`, class: "code log", role: "log", tabindex: 0, "aria-label": "Log", onscroll };
    log.node = h("pre", props, [...log.lines.values()].map(({ node }) => node));
  }
  afterDraw(() => returnTo(log.place));
  return log.node;
}

/** @param {Map<string, Line>} known @param {Map<string, string>} rows @param {number} capacity */
function merged(known, rows, capacity) {
  /** @type {Map<string, Line>} */
  const lines = new Map();
  /** @type {Style} */
  let style = {};
  for (const key of [...new Set([...known.keys(), ...rows.keys()])].sort().slice(-capacity)) {
    let line = known.get(key);
    const text = rows.get(key) ?? line?.text ?? "";
    const before = `${style.color} ${style.bold}`;
    if (line?.text !== text || line.before !== before) {
      const coloured = colourize(text, style);
      line = { text, before, node: h("span", { key }, coloured.nodes, "\n"), after: coloured.style };
    }
    lines.set(key, line);
    style = line.after;
  }
  return lines;
}

/** @param {HTMLElement} output */
function placeIn({ scrollTop, scrollHeight, clientHeight, children }) {
  if (scrollHeight - scrollTop - clientHeight < END_PIXELS) return undefined;
  const lines = /** @type {HTMLCollectionOf<HTMLElement>} */ (children);
  let low = 0;
  for (let high = lines.length - 1; low < high; ) {
    const middle = (low + high) >> 1;
    if ((lines[middle]?.offsetTop ?? 0) < scrollTop) low = middle + 1;
    else high = middle;
  }
  return { key: lines[low]?.dataset.key ?? "", offset: (lines[low]?.offsetTop ?? 0) - scrollTop };
}

/** @param {Log["place"]} place */
function returnTo(place) {
  const output = document.querySelector(".log");
  if (!output) return;
  const line = place && output.querySelector(`[data-key="${place.key}"]`);
  const end = output.scrollHeight - output.clientHeight;
  const wanted = !place ? end : line instanceof HTMLElement ? line.offsetTop - place.offset : 0;
  if (Math.abs(output.scrollTop - wanted) > 1) output.scrollTop = wanted;
}
