// What is unhealthy or unknown anywhere, with its cause.

/** @import { Found, Health } from "../types.js" */
/** @import { Matrix } from "../matrix.js" */
import { changed, parameter, view } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { fleet, membershipKey, withOutage } from "../fleet.js";
import { number, some } from "../format.js";
import { followMatrix } from "../matrix.js";
import { namespaceField } from "../parts/controls.js";
import { facts, quiet, section } from "../parts/facts.js";
import { foundTable, omissionsOfFound } from "../parts/found.js";
import { badge, banner, errorState, lastKnownMark, loading, messageOf, noMembers, notice } from "../parts/states.js";
import { keyedTask, repeat } from "../tasks.js";
import { applicationDrawer } from "./application.js";

/** Without the cache, each search reads every pod. */
const REFRESH_MILLISECONDS = 30_000;
const MAX_WORKLOAD_ROWS = 300;

/** The worst first. @type {Health[]} */
const PROBLEMS = ["Degraded", "Unknown", "Progressing"];

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function problemsView(root, signal) {
  const namespace = namespaceField();
  const [omissions, content] = [banner(), h("div", { class: "sections" })];
  root.append(h("div", { class: "toolbar" }, namespace.element), omissions.element, content);
  const [currentMatrix, searching, showDrawer] = [followMatrix(signal, draw), keyedTask(signal), applicationDrawer(signal)];
  /** @type {{ found?: Found, error?: unknown }} */
  let others = {};

  function draw() {
    const [{ matrix, error }, { found }] = [currentMatrix(), others];
    const lacking = withOutage(matrix?.omissions, found && omissionsOfFound(found));
    omissions.show(lacking);
    if (!matrix) return fill(content, error ? errorState(error) : loading());
    if (matrix.clusters.length === 0) return fill(content, noMembers());
    const silent = Object.keys(lacking.missing);
    const unknown = silent.length > 0 && notice(`${some(silent)} did not answer, so there may be more.`);
    const none = quiet(silent.length > 0 || lacking.warnings.length > 0 ? "None among those that could be read." : "All are healthy.");
    const table = found && foundTable(found, ({ type, namespace, name, cluster }) => changed({ open: `${type}/${namespace}/${name}@${cluster}` }));
    const pending = others.error ? notice(`These could not be read: ${messageOf(others.error)}`) : quiet("Looking…");
    fill(
      content,
      section("Workloads", unknown, workloadTable(matrix) || none),
      section("Nodes, pods and other objects", found ? [unknown && unknown.cloneNode(true), ...(table || [none.cloneNode(true)])] : pending),
    );
  }

  /** @param {typeof others} next */
  function setOthers(next) {
    others = next;
    draw();
  }

  return () => {
    const query = { namespace: parameter("namespace") };
    searching([query, membershipKey()], (signal) => {
      others = {};
      /** @param {AbortSignal} signal */
      const search = async (signal) => setOthers({ found: await get("/data/problems", query, signal) });
      if (fleet.clusters) repeat(signal, REFRESH_MILLISECONDS, search, (error) => setOthers({ error }));
    });
    namespace.sync();
    draw();
    showDrawer();
  };
}

/** A cluster that does not answer is named once, and not under each workload. @param {Matrix} matrix */
function workloadTable({ clusters, workloads }) {
  const problems = workloads.flatMap((workload) => {
    const ill = workload.states.filter(({ health, lastKnown, isOutage }) => PROBLEMS.includes(lastKnown?.health ?? health) && !isOutage);
    return ill.map((state) => ({ workload, state }));
  });
  problems.sort((left, right) => PROBLEMS.indexOf(left.state.health) - PROBLEMS.indexOf(right.state.health));
  const rows = problems.slice(0, MAX_WORKLOAD_ROWS).map(({ workload: { key, kind, namespace, name }, state }) => {
    const names = state.clusters.map((index) => clusters[index] ?? "");
    const link = h("a", { href: changed({ open: key, in: names[0] ?? "" }), "data-key": `${key}@${names[0]}` }, h("b", {}, name));
    const { health, reason, lastKnown } = state;
    const cause = lastKnown ? [lastKnownMark(lastKnown.time), quiet(`was ${lastKnown.health}`)] : [badge(health), quiet(reason)];
    return [[link, quiet(`${kind} · ${namespace}`)], some(names), cause];
  });
  const all = h("a", { href: view("/applications", { show: "degraded", namespace: parameter("namespace") }) }, "Applications");
  const more = problems.length > rows.length && quiet(`The first ${number(rows.length)} of ${number(problems.length)}. `, all, " has all.");
  return rows.length > 0 && [facts(["Workload", "Clusters", "Health"], rows), more];
}
