// The choice of a pod and a container, and what is known about their log.

/** @import { Application, Pod } from "./opened.js" */
import { isPast, link, parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { h } from "../draw/nodes.js";
import { number } from "../format.js";
import { choiceField } from "../parts/controls.js";
import { section } from "../parts/facts.js";
import { unknownNotes } from "../parts/omissions.js";
import { empty, notice, waiting } from "../parts/states.js";
import { logLines } from "./log-lines.js";
import { isChosen, openedObject } from "./opened.js";

const FIRST_LINES = 500;
const MAX_LINES = 32_000;
const MAX_OFFERED_PODS = 300;

/** The log stays on its pod, also once that is gone. @type {{ choice: string, pod?: Pod, container?: string }} */
let logged = { choice: "" };

/** @param {Application} application */
function chosenPod({ pods }) {
  const choice = ["open", "only", "among", "in", "pod"].map(parameter).join(" ");
  if (choice !== logged.choice) logged = { choice };
  const offered = pods.filter(({ cluster }) => isChosen(cluster));
  const wanted = logged.pod?.id ?? parameter("pod");
  logged.pod = offered.find(({ id }) => id === wanted) ?? logged.pod ?? offered[0];
  // The container at fault changes as a pod starts, and the reader must not be moved along.
  logged.container ??= logged.pod?.containers[0]?.name;
  return { pod: logged.pod, offered };
}

/** For the overview, if a pod has a fault. @param {Application} application */
export function logSection(application) {
  const { pod } = chosenPod(application);
  return !!pod && pod.health !== "Healthy" && section("Log", h("p", { class: "quiet" }, `Of ${pod.id}`), logPanel(pod));
}

/** @param {Application} application */
export function logTab(application) {
  if (isPast()) return empty("The past has no logs", link({ at: "" }, {}, "Back to now"));
  const { pod, offered } = chosenPod(application);
  if (!pod) return empty("No pod is known", unknownNotes(application.lack.pods, "pods", isChosen));
  const choices = offered.slice(0, MAX_OFFERED_PODS).map(({ id, health }) => ({ value: id, text: health === "Healthy" ? id : `${id} (${health})` }));
  return [choices.some(({ value }) => value !== pod.id) && choiceField("pod", "Pod", choices, pod.id), logPanel(pod)];
}

/** @param {Pod} pod */
function logPanel({ id, containers }) {
  const container = [parameter("container"), logged.container].map((name) => containers.find((it) => it.name === name)).find(Boolean);
  if (!container) return empty("The pod has no container");
  const lines = Math.min(MAX_LINES, Math.max(FIRST_LINES, Number.parseInt(parameter("lines")) || 0));
  const previous = !!parameter("previous") && container.restarted;
  const source = { namespace: openedObject().namespace, pod: id, container: container.name, previous };
  const answer = ask("Log", { ...source, lines }, { cluster: "", clusterLabels: "" });
  const output = logLines(JSON.stringify(source), answer, lines);

  /** @param {string} text @param {Record<string, string>} changes */
  const choice = (text, changes) => link(changes, { key: `log ${text}` }, text);
  const names = containers.map(({ name }) => name).sort();
  const earlier = lines < MAX_LINES && choice(`Load the last ${number(Math.min(MAX_LINES, lines * 4))}`, { lines: String(Math.min(MAX_LINES, lines * 4)) });
  const links = [
    names.length > 1 && names.map((name) => (name === container.name ? h("b", {}, name) : choice(name, { container: name, previous: "" }))),
    container.restarted && (previous ? choice("Show the current run", { previous: "" }) : choice("Show the previous run", { previous: "1" })),
    answer.summary?.hasEarlier && h("span", {}, "Earlier lines are not shown. ", earlier),
  ];
  const { problem } = answer;
  const cause = problem && (problem.code === 404 ? "The pod has been deleted." : `The log could not be read: ${problem.message.replace(/[.?]?$/, (end) => end || ".")}`);
  const top = h("div", { class: "log-top" }, links.some(Boolean) && h("p", { class: "quiet links" }, links), cause && notice(cause, output && " The lines that were read are kept."));
  return h("div", { key: "log panel", class: "log-panel" }, top, output ?? (!problem && waiting(answer)));
}
