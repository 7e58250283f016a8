// The age of answers that are not being kept current, and why.

/** @import { Answer } from "../ask/answer.js" */
import { isPast } from "../address.js";
import { refresh } from "../ask/ask.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { age } from "../format.js";

/** Those that have something to show. @param {Answer[]} answers */
const shown = (answers) => answers.filter(({ summary }) => summary !== undefined);

/** @param {Answer[]} answers */
export const isInterrupted = (answers) => shown(answers).some(({ problem }) => problem !== null);

/** Of the oldest. Empty if all are current. @param {Answer[]} answers */
function ageText(answers) {
  const times = shown(answers).flatMap(({ readAt }) => (readAt ? [Date.parse(readAt)] : []));
  return times.length > 0 ? age(Math.min(...times), Date.now()) : "";
}

/** @param {Answer[]} answers @param {string} text */
export function refreshButton(answers, text) {
  return h("button", { class: "text", key: text, onclick: () => refresh((_, answer) => answers.some(({ rows }) => rows === answer.rows)) }, text);
}

/** The past does not grow old. @param {Answer[]} answers */
export function ageOf(answers) {
  const text = ageText(answers);
  if (!text || isPast() || isInterrupted(answers)) return null;
  const old = answers.filter(({ readAt }) => readAt !== null);
  return h("p", { class: "age quiet" }, `As of ${text} ago. `, old.some(({ isPending }) => isPending) ? "Reading again…" : refreshButton(old, "Refresh"));
}

/** @param {Answer[]} answers */
export function interruptionOf(answers) {
  const failed = shown(answers).filter(({ problem }) => problem !== null);
  const [first] = failed;
  if (!first) return null;
  const title = h("strong", {}, `Out of date: this is as of ${ageText(failed)} ago. `);
  return h("p", { class: "note interruption Degraded", role: "alert" }, icon("warning"), h("span", {}, title, first.problem?.message, " ", refreshButton(failed, "Try again")));
}
