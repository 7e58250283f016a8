// One object: its YAML, and a pod's logs.

/** @import { Manifest } from "../types.js" */
import { parameter } from "../address.js";
import { ApiError, get } from "../api.js";
import { fill, h } from "../dom.js";
import { notReady } from "../fleet.js";
import { tabs } from "../parts/controls.js";
import { drawer } from "../parts/drawer.js";
import { badge, errorState, lastKnownMark, loading, messageOf, notice } from "../parts/states.js";
import { repeat, keyedTask } from "../tasks.js";
import { LOG_PARAMETERS, logPanel } from "./logs.js";

/** Returns what to call, with the type, when the address or the fleet changes. @param {AbortSignal} signal */
export function objectDrawer(signal) {
  const opened = keyedTask(signal);
  let draw = () => {};

  /** @param {string} type @param {AbortSignal} signal */
  function open(type, signal) {
    draw = () => {};
    const [namespace = "", name = ""] = parameter("open").split("/");
    if (!name) return;
    const [top, content, log] = [h("div", { class: "sections" }), h("div", { class: "content" }), logPanel(signal)];
    const about = { title: name, subtitle: namespace ? `${type} in ${namespace}` : type, parameters: ["open", ...LOG_PARAMETERS] };
    drawer(about, signal).append(top, content, log.element);
    /** The last that could be read. @type {Manifest | undefined} */
    let manifest;
    /** @type {unknown} */
    let error;

    draw = () => {
      const container = manifest?.containers.find((it) => it.name === parameter("logs"));
      [content.hidden, log.element.hidden] = [!!container, !container];
      if (!manifest) return fill(content, error ? errorState(error) : loading());
      const { yaml, containers, health, reason, lastSeen } = manifest;
      const [cluster = "", down] = [name.split("@").slice(1).at(-1), notReady()];
      const problem = error ? describe(error) : Object.hasOwn(down, cluster) ? `${cluster} did not answer: ${down[cluster]}.` : "";
      const isOld = lastSeen !== null || problem !== "";
      const status = h("p", { class: "health-status" }, isOld ? lastKnownMark(lastSeen) : badge(health), h("span", { class: "quiet" }, isOld && `was ${health}: `, reason));
      const choices = containers.map((it) => ({ value: it.name, text: containers.length > 1 ? `Logs of ${it.name}` : "Logs" }));
      fill(top, status, tabs("logs", [{ value: "", text: "YAML" }, ...choices]));
      log.show(container && { namespace, pod: name, container }, problem);
      fill(content, h("div", {}, problem && notice(problem)), h("pre", { class: "code yaml", tabindex: 0, "data-key": "yaml" }, highlight(yaml)));
    };

    /** @param {AbortSignal} round */
    const load = async (round) => {
      manifest = await get("/data/object", { type, namespace, name }, round);
      error = undefined;
      draw();
    };
    repeat(signal, 5000, load, (failure) => {
      error = failure;
      draw();
    });
  }

  /** @param {string} type */
  return (type) => {
    opened([type, parameter("open")], (signal) => open(type, signal));
    draw();
  };
}

/** @param {unknown} error */
function describe(error) {
  return error instanceof ApiError && error.code === 404 ? "It has been deleted." : `It could not be read again: ${messageOf(error)}.`;
}

/** Marks the keys. @param {string} yaml */
function highlight(yaml) {
  return yaml.split(/^([ -]*)([\w./-]+)(?=:(?: |$))/m).map((text, index) => (index % 3 === 2 ? h("b", {}, text) : text));
}
