// The objects that a search found.

/** @import { Found, FoundObject, Omissions } from "../types.js" */
import { h } from "../dom.js";
import { withOutage } from "../fleet.js";
import { number } from "../format.js";
import { facts, quiet } from "./facts.js";
import { badge, lastKnownMark } from "./states.js";

/** With the types that could not be searched. @param {Found | undefined} found @returns {Omissions} */
export function omissionsOfFound(found) {
  return withOutage(found, { warnings: Object.entries(found?.failed ?? {}).map(([type, cause]) => `${type} are left out: ${cause}`) });
}

/** Returns false if there is no object. @param {Found} found @param {(object: FoundObject) => string} link */
export function foundTable(found, link) {
  const { missing } = withOutage();
  const objects = found.objects.filter(({ cluster, lastSeen }) => lastSeen !== undefined || !(cluster in missing));
  const rows = objects.map((object) => {
    const { cluster, kind, namespace, name, matched, health, reason, lastSeen } = object;
    const title = h("a", { href: link(object), "data-key": `${kind}/${namespace}/${name}@${cluster}` }, h("b", {}, name));
    const values = matched.filter(({ key }) => key !== "name").map(({ value }) => h("p", {}, h("code", {}, value)));
    const state = lastSeen === undefined ? [badge(health), quiet(reason)] : [lastKnownMark(lastSeen), quiet(`was ${health}: ${reason}`)];
    return [[title, quiet([kind, namespace].filter(Boolean).join(" · ")), ...values], cluster, state];
  });
  const more = found.total > found.objects.length && quiet(`The first ${number(found.objects.length)} of ${number(found.total)}.`);
  return rows.length > 0 && [facts(["Object", "Cluster", "Health"], rows), more];
}
