// A container's log, followed.

import { collection, lines, request } from "../api.js";
import { fill, h } from "../dom.js";
import { errorState, loading } from "../parts/states.js";
import { repeat } from "../tasks.js";

const PODS = { group: "", version: "v1", plural: "pods", namespaced: true };
const TAIL_LINES = "500";
const MAX_LINES = 5000;

/** @param {string} namespace @param {string} pod @param {string} container @param {AbortSignal} signal */
export function logs(namespace, pod, container, signal) {
  const output = h("pre", { class: "code log", role: "log", tabindex: 0, "aria-label": `Log of ${container}` });
  const element = h("div", { class: "content" }, loading());

  /** @param {AbortSignal} signal */
  async function follow(signal) {
    const path = `${collection(PODS, namespace)}/${encodeURIComponent(pod)}/log`;
    const response = await request(path, { container, follow: "true", tailLines: TAIL_LINES }, signal, "*/*");
    if (!output.isConnected) element.replaceChildren(output);
    // A finished container's log is read again and again, so the scroll position is kept.
    let replacing = true;
    for await (const batch of lines(response)) {
      const { scrollTop, scrollHeight, clientHeight } = output;
      if (replacing) output.replaceChildren();
      replacing = false;
      for (const line of batch.slice(-MAX_LINES)) output.append(`${line}\n`);
      while (output.childNodes.length > MAX_LINES) output.firstChild?.remove();
      output.scrollTop = scrollHeight - scrollTop - clientHeight < 8 ? output.scrollHeight : scrollTop;
    }
  }

  repeat(signal, 10_000, follow, (error) => fill(element, errorState(error)));
  return element;
}
