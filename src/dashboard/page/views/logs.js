// A container's log, followed. What has been read stays, whatever happens to the pod.

/** @import { Container } from "../types.js" */
import { changed, parameter } from "../address.js";
import { colourize } from "../ansi.js";
import { collection, lines, request } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { messageOf, notice } from "../parts/states.js";
import { keyedTask, repeat } from "../tasks.js";

export const LOG_PARAMETERS = ["logs", "previous", "lines"];

const PODS = { group: "", version: "v1", plural: "pods", namespaced: true };
const FIRST_LINES = 500;
const MAX_LINES = 32_000;
/** A followed log may grow by this many lines before its oldest are dropped. */
const FOLLOWED_LINES = 5000;

/** @typedef {{ namespace: string, pod: string, container: Container, others?: Container[] }} Source */

/** @param {AbortSignal} signal */
export function logPanel(signal) {
  const [top, output] = [h("div", { class: "log-top" }), h("pre", { class: "code log", role: "log", tabindex: 0, "aria-label": "Log" })];
  const [element, following] = [h("div", { class: "content log-panel" }, top, output), keyedTask(signal)];
  /** @type {{ hasEarlier?: boolean, isRead?: boolean, error?: unknown }} */
  let state = {};
  let draw = () => {};
  const isAtEnd = () => output.scrollHeight - output.scrollTop - output.clientHeight < 8;

  /** @param {typeof state} changes */
  function setState(changes) {
    state = { ...state, ...changes };
    draw();
  }

  /** @param {string} path @param {Record<string, string>} query @param {number} count @param {AbortSignal} signal */
  async function follow(path, query, count, signal) {
    // Only one more line can tell whether the log has earlier ones.
    const longer = await (await request(path, { ...query, tailLines: String(count + 1) }, signal, "*/*")).text();
    const response = await request(path, { ...query, tailLines: String(count), follow: query.previous ? "" : "true" }, signal, "*/*");
    setState({ hasEarlier: longer.replace(/\n$/, "").split("\n").length > count, isRead: true, error: undefined });
    // A finished container's log is read again and again, so the scroll position is kept.
    let [isFirst, style] = [true, {}];
    const [kept, unfinished] = [count + FOLLOWED_LINES, h("span")];
    for await (const { complete, rest } of lines(response)) {
      const [{ scrollTop }, wasAtEnd] = [output, isAtEnd()];
      if (isFirst) output.replaceChildren(unfinished);
      isFirst = false;
      for (const line of complete) {
        const coloured = colourize(line, style);
        style = coloured.style;
        unfinished.before(h("span", {}, coloured.nodes, "\n"));
      }
      unfinished.replaceChildren(...colourize(rest, style).nodes);
      const excess = output.childElementCount - 1 - kept;
      for (let dropped = 0; dropped < excess; dropped++) output.firstChild?.remove();
      if (excess > 0) setState({ hasEarlier: true });
      output.scrollTop = wasAtEnd ? output.scrollHeight : scrollTop;
    }
  }

  /** @param {Source | undefined} source @param {string} problem What is known to be wrong with the pod. */
  function show(source, problem) {
    const count = Math.min(MAX_LINES, Math.max(FIRST_LINES, Number.parseInt(parameter("lines")) || 0));
    const query = { container: source?.container.name ?? "", previous: parameter("previous") && source?.container.restarted ? "true" : "" };
    following([source?.pod, query, count], (signal) => {
      state = {};
      output.replaceChildren();
      if (!source) return;
      const path = `${collection(PODS, source.namespace)}/${encodeURIComponent(source.pod)}/log`;
      repeat(signal, 10_000, (round) => follow(path, query, count, round), (error) => setState({ error }));
    });
    draw = () => {
      const { hasEarlier, isRead, error } = state;
      /** @param {string} text @param {Record<string, string>} changes */
      const link = (text, changes) => h("a", { href: changed(changes), "data-key": `log ${text}` }, text);
      const others = source?.others?.filter(({ name }) => name !== query.container) ?? [];
      const links = [
        !!others.length && h("b", {}, query.container),
        ...others.map(({ name }) => link(name, { logs: name, previous: "" })),
        source?.container.restarted && (query.previous ? link("Show the current run", { previous: "" }) : link("Show the previous run", { previous: "1" })),
        hasEarlier && h("span", {}, "Earlier lines are not shown. ", count < MAX_LINES && link(`Load the last ${number(count * 4)}`, { lines: String(Math.min(MAX_LINES, count * 4)) })),
      ].filter(Boolean);
      const cause = problem || (error ? `The log could not be read: ${messageOf(error)}` : "");
      const wasAtEnd = isAtEnd();
      fill(top, links.length > 0 && h("p", { class: "quiet log-links" }, links), cause && notice(cause, isRead && " The lines that were read are kept."));
      output.hidden = !isRead;
      if (wasAtEnd) output.scrollTop = output.scrollHeight;
    };
    draw();
  }

  return { element, show };
}
