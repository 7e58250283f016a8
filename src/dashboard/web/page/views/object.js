// One object: its YAML, and a pod's logs.

/** @import { Manifest } from "../types.js" */
import { parameter } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { tabs } from "../parts/controls.js";
import { drawer } from "../parts/drawer.js";
import { badge, errorState, loading } from "../parts/states.js";
import { repeat, keyedTask } from "../tasks.js";
import { logs } from "./logs.js";

/** Returns what to call, with the type, when the address changes. @param {AbortSignal} signal */
export function objectDrawer(signal) {
  const opened = keyedTask(signal);
  let draw = () => {};

  /** @param {string} type @param {AbortSignal} signal */
  function open(type, signal) {
    draw = () => {};
    const [namespace = "", name = ""] = parameter("open").split("/");
    if (!name) return;
    const [top, content, tailing] = [h("div", { class: "sections" }), h("div", { class: "content" }, loading()), keyedTask(signal)];
    const about = { title: name, subtitle: namespace ? `${type} in ${namespace}` : type, parameters: ["open", "logs"] };
    drawer(about, signal).append(top, content);
    /** @param {AbortSignal} round */
    const load = async (round) => {
      /** @type {Manifest} */
      const { yaml, containers, health, reason } = await get("/data/object", { type, namespace, name }, round);
      const choices = containers.map((value) => ({ value, text: containers.length > 1 ? `Logs of ${value}` : "Logs" }));
      draw = () => {
        const container = parameter("logs");
        const status = h("p", { class: "health-status" }, badge(health), h("span", { class: "quiet" }, reason));
        fill(top, status, tabs("logs", [{ value: "", text: "YAML" }, ...choices]));
        tailing([container], (signal) => container && content.replaceChildren(logs(namespace, name, container, signal)));
        if (!container) fill(content, h("pre", { class: "code yaml", tabindex: 0, "data-key": "yaml" }, highlight(yaml)));
      };
      draw();
    };
    repeat(signal, 5000, load, (error) => {
      draw = () => {};
      tailing([], () => {});
      fill(top);
      fill(content, errorState(error));
    });
  }

  /** @param {string} type */
  return (type) => {
    opened([type, parameter("open")], (signal) => open(type, signal));
    draw();
  };
}

/** Marks the keys. @param {string} yaml */
function highlight(yaml) {
  return yaml.split(/^([ -]*)([\w./-]+)(?=:(?: |$))/m).map((text, index) => (index % 3 === 2 ? h("b", {}, text) : text));
}
