// Says what an answer lacks: as a banner with the causes, and as a note beside what it makes uncertain.

/** @import { Lack } from "../fleet.js" */
import { isPast } from "../address.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { plural } from "../format.js";
import { largestFirst } from "../versions.js";
import { names } from "./facts.js";
import { notice } from "./states.js";

/** @param {Lack} lack */
export function banner({ missing, failed, warnings }) {
  const byCause = largestFirst([...missing.keys()].sort(), (name) => missing.get(name));
  const causes = [...byCause].map(([cause, clusters]) => h("li", { key: `cause ${cause}` }, h("b", {}, names(`missing ${cause}`, clusters)), `: ${cause}`));
  const items = [...causes, ...[...failures(failed), ...warnings].map((text) => h("li", {}, text))];
  const title = missing.size > 0 && h("strong", {}, `Partial answer: ${plural(missing.size, "cluster")} missing`);
  return items.length > 0 && h("div", { class: "banner", role: "status" }, icon("warning"), h("div", {}, title, h("ul", {}, items)));
}

/** One sentence for the types that have one cause. @param {Lack["failed"]} failed */
function failures(failed) {
  /** @param {string} type */
  const causeOf = (type) => {
    const { code, message } = failed[type] ?? {};
    return code === 403 ? "you may not list them" : code === 400 && isPast() ? "they are not on record for this moment" : message;
  };
  return [...largestFirst(Object.keys(failed), causeOf)].map(([cause, types]) => `${types.join(", ")} are left out: ${cause}`);
}

/**
 * Names the clusters of which some objects are unknown, and the types that were not read.
 * @param {Lack} lack @param {string} noun As in `pods`. @param {(cluster: string) => boolean} [isWanted]
 */
export function unknownNotes({ missing, refusing, failed }, noun, isWanted = () => true) {
  const clusters = [...missing.keys()].filter(isWanted).sort();
  /** @param {string[]} named @param {string} what */
  const note = (named, what) => {
    return named.length > 0 && notice(names(`${what} ${noun}`, named), ` ${what}, so ${named.length > 1 ? "their" : "its"} ${noun} are unknown.`);
  };
  return [
    note(clusters.filter((name) => !refusing.has(name)), isPast() ? "had no record then" : "did not answer"),
    note(clusters.filter((name) => refusing.has(name)), "refused you"),
    failures(failed).map((text) => notice(`${text}.`)),
  ];
}
