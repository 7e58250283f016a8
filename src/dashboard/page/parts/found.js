// A table of the objects that were found.

/** @import { FoundObjects } from "../types.js" */
import { link, opening } from "../address.js";
import { h } from "../draw/nodes.js";
import { notReady } from "../fleet.js";
import { number } from "../format.js";
import { facts, quiet } from "./facts.js";
import { badge, lastKnownMark } from "./states.js";

/** Returns false if there is no object. @param {FoundObjects} found */
export function foundTable({ objects, total }) {
  const down = notReady();
  const rows = objects.map((object) => {
    const { cluster, kind, namespace, name, matched, health, reason, lastSeen } = object;
    const key = `${kind}/${namespace}/${name}@${cluster}`;
    const title = link(opening(object, { only: cluster }), { key }, h("b", {}, name));
    const values = matched.filter((it) => it.key !== "name").map(({ value }) => h("p", {}, h("code", {}, value)));
    const isOld = lastSeen !== undefined || down.has(cluster);
    const state = isOld ? [lastKnownMark(lastSeen), quiet(`was ${health}: ${reason}`)] : [badge(health), quiet(reason)];
    return { key, cells: [[title, quiet([kind, namespace].filter(Boolean).join(" · ")), values], cluster, state] };
  });
  const more = total > objects.length && quiet(`The first ${number(objects.length)} of ${number(total)}.`);
  return rows.length > 0 && [facts(["Object", "Cluster", "Health"], rows), more];
}
