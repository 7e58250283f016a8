// The objects of the usual types whose name, image, address or host holds a text, as `kubefan find` finds them.

/** @import { Found } from "../types.js" */
import { changed, parameter } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { fleet, membershipKey } from "../fleet.js";
import { plural } from "../format.js";
import { namespaceField } from "../parts/controls.js";
import { section } from "../parts/facts.js";
import { foundTable, omissionsOfFound } from "../parts/found.js";
import { banner, empty, errorState, loading } from "../parts/states.js";
import { keyedTask, repeat } from "../tasks.js";
import { objectDrawer } from "./object.js";

const REFRESH_MILLISECONDS = 60_000;

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function searchView(root, signal) {
  const namespace = namespaceField();
  const [omissions, content] = [banner(), h("div", { class: "sections" })];
  root.append(h("div", { class: "toolbar" }, namespace.element), omissions.element, content);
  const [searching, showDrawer] = [keyedTask(signal), objectDrawer(signal)];
  /** @type {{ found?: Found, error?: unknown }} */
  let state = {};

  function draw() {
    const { found, error = fleet.error } = state;
    const lacking = omissionsOfFound(found);
    omissions.show(found && lacking);
    if (!parameter("find")) return fill(content, empty("Search the fleet", "Type part of a name, an image, an address or a host, and press Enter."));
    if (!found || error) return fill(content, error ? errorState(error) : loading());
    const table = foundTable(found, ({ type, namespace, name, cluster }) => changed({ type, open: `${namespace}/${name}@${cluster}` }));
    const isPartial = Object.keys({ ...lacking.missing, ...found.failed }).length > 0;
    const none = empty(isPartial ? "Nothing found in what could be searched" : "Nothing found", "The usual types were searched. Resources can query any type.");
    fill(content, table ? section(`${plural(found.total, "object")} with “${parameter("find")}”`, table) : none);
  }

  /** @param {typeof state} next */
  function setState(next) {
    state = next;
    draw();
  }

  return () => {
    const query = { text: parameter("find"), namespace: parameter("namespace") };
    searching([query, membershipKey()], (signal) => {
      state = {};
      /** @param {AbortSignal} signal */
      const search = async (signal) => setState({ found: await get("/data/search", query, signal) });
      if (query.text && fleet.clusters) repeat(signal, REFRESH_MILLISECONDS, search, (error) => setState({ error }));
    });
    namespace.sync();
    draw();
    showDrawer(parameter("type"));
  };
}
