// One copy's YAML, as its member stores it.

/** @import { Application } from "./opened.js" */
import { isPast, parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { memo } from "../draw/frame.js";
import { h } from "../draw/nodes.js";
import { notReady } from "../fleet.js";
import { quiet } from "../parts/facts.js";
import { badge, empty, lastKnownMark, notice, waiting } from "../parts/states.js";
import { openedObject, openedScope } from "./opened.js";

/** Marks the keys. */
const highlighted = memo((/** @type {string} */ yaml) => {
  const parts = yaml.split(/^([ -]*)([\w./-]+)(?=:(?: |$))/m).map((text, index) => (index % 3 === 2 ? h("b", {}, text) : text));
  return h("pre", { key: "yaml", class: "code yaml", tabindex: 0 }, parts);
});

/** @param {Application | undefined} application */
export function yamlTab(application) {
  const cluster = parameter("only") || parameter("in") || application?.copies.find(({ hasCopy }) => hasCopy)?.cluster;
  if (!cluster) return empty("No copy is known");
  const object = openedObject();
  const answer = ask("Manifest", { ...object, name: `${object.name}@${cluster}` }, openedScope());
  if (!answer.summary) return waiting(answer);

  const { yaml, health, reason, hasHealth, lastSeen } = answer.summary;
  const down = notReady().get(cluster);
  const failure = answer.problem && (answer.problem.code === 404 ? "It has been deleted." : `It could not be read again: ${answer.problem.message}`);
  const problem = failure || (down && `${cluster} did not answer: ${down}.`);
  const isOld = lastSeen !== null || !!problem || answer.isPending;
  const mark = isOld ? lastKnownMark(lastSeen ?? answer.readAt) : hasHealth && badge(health);
  return [
    mark && h("p", { class: "health-status" }, mark, hasHealth && h("span", { class: "quiet" }, isOld && `was ${health}: `, reason)),
    problem && notice(problem),
    isPast() || lastSeen !== null ? quiet(`The fleet view's copy of ${cluster}, with qualified names.`) : !parameter("only") && quiet(`The copy of ${cluster}.`),
    highlighted(yaml),
  ];
}
