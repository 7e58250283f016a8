// What is unhealthy or unknown anywhere, with its cause.

/** @import { FoundObjects, Health } from "../types.js" */
/** @import { Matrix } from "../matrix.js" */
/** @import { View } from "../parts/frame.js" */
import { link, opening, parameter, view } from "../address.js";
import { ask } from "../ask/ask.js";
import { memo } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { currentLackOf, isPartial } from "../fleet.js";
import { number, plural } from "../format.js";
import { askMatrix } from "../matrix.js";
import { namespaceField, toolbar } from "../parts/controls.js";
import { facts, names, quiet, section } from "../parts/facts.js";
import { foundTable } from "../parts/found.js";
import { missingNamespace } from "../parts/namespace-check.js";
import { unknownNotes } from "../parts/omissions.js";
import { badge, lastKnownMark, noMembers, waiting } from "../parts/states.js";

const MAX_WORKLOAD_ROWS = 300;

/** The worst first. @type {Health[]} */
const PROBLEMS = ["Degraded", "Unknown", "Progressing"];

/** A cluster that does not answer is named once, and not under each workload. */
const problemsOf = memo((/** @type {Matrix} */ { workloads }) => {
  const problems = workloads.flatMap((workload) => {
    const ill = workload.states.filter(({ health, lastKnown, isOutage }) => PROBLEMS.includes(lastKnown?.health ?? health) && !isOutage);
    return ill.map((state) => ({ workload, state }));
  });
  return problems.sort((left, right) => PROBLEMS.indexOf(left.state.health) - PROBLEMS.indexOf(right.state.health));
});

/** @returns {View} */
export function problemsView() {
  const namespace = parameter("namespace");
  const { answer, matrix } = askMatrix();
  const others = ask("Problems", { namespace });
  const frame = { answers: [answer, others], tools: toolbar(namespaceField()) };
  if (!matrix && !others.summary) return { ...frame, body: waiting(answer) };
  if (matrix?.clusters.length === 0) return { ...frame, body: noMembers() };

  const outside = [quiet("Nodes and other objects that are in no namespace were not read. ", link({ namespace: "" }, {}, "Show all namespaces"))];
  const body = h(
    "div",
    { class: "sections" },
    matrix?.workloads.length === 0 && missingNamespace(),
    section("Workloads", matrix ? workloadProblems(matrix) : waiting(answer)),
    section(namespace ? "Pods and other objects" : "Nodes, pods and other objects", others.summary ? otherProblems(others.summary) : waiting(others), !!namespace && outside),
  );
  return { ...frame, lack: currentLackOf(answer.summary?.coverage, others.summary?.coverage), body };
}

/** @param {Matrix} matrix */
function workloadProblems(matrix) {
  const { clusters, workloads, lack } = matrix;
  const problems = problemsOf(matrix);
  const rows = problems.slice(0, MAX_WORKLOAD_ROWS).map(({ workload, state }) => {
    const named = state.clusters.map((index) => clusters[index] ?? "");
    const key = `${workload.key}@${named[0]}`;
    const title = link(opening(workload, { in: named.length === 1 ? named.join() : "" }), { key }, h("b", {}, workload.name));
    const { health, reason, lastKnown } = state;
    const cause = lastKnown ? [lastKnownMark(lastKnown.time), quiet(`was ${lastKnown.health}`)] : [badge(health), quiet(reason)];
    const where = names(key, named, (cluster) => link(opening(workload, { in: cluster }), { class: "plain" }, cluster));
    return { key, cells: [[title, quiet(`${workload.kind} · ${workload.namespace}`)], where, cause] };
  });

  const all = link(() => view("/applications", { show: "degraded" }), {}, "Applications");
  const more = problems.length > rows.length && quiet(`The first ${number(rows.length)} of ${number(problems.length)}. `, all, " has all.");
  const read = `${plural(workloads.length, "workload")}${isPartial(lack) ? " that could be read" : ""}`;
  const none = quiet(workloads.length > 0 ? `No problem in the ${read}.` : "No workload was found.");
  return [facts(["Workload", "Clusters", "Health"], rows) || none, more, unknownNotes({ ...lack, failed: {} }, "workloads")];
}

/** @param {FoundObjects} found */
function otherProblems(found) {
  const lack = currentLackOf(found.coverage);
  const none = quiet(`No problem was found among ${isPartial(lack) ? "what could be read of " : ""}these types: `, names("types", found.types), ".");
  return [foundTable(found) || none, unknownNotes({ ...lack, failed: {} }, "other problems")];
}
