// The control that chooses a past moment, and the mark of a page that shows one.

import { isPast, link, parameter } from "../address.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { historyState } from "../fleet.js";
import { age, dateTime, duration, zoneName } from "../format.js";
import { textField } from "./controls.js";

/** An age becomes a moment at once, so that every part of the page shows the same one. @param {string} typed */
function momentOf(typed) {
  const text = typed.trim();
  const written = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/.test(text) ? Date.parse(text.replace(" ", "T")) : NaN;
  // What cannot be read is left for the server to refuse.
  return new Date(written || Date.now() - 1000 * duration(text.replace(/ ago$/, ""))).toJSON() ?? (text.toLowerCase() === "now" ? "" : text);
}

export function timeField() {
  const { summary } = historyState();
  if (typeof summary !== "object" && !isPast()) return null;
  const moment = Date.parse(parameter("at"));
  const value = moment ? dateTime(moment) : parameter("at");
  return textField("at", "Time", { placeholder: "Now", suggestions: ["5m ago", "1h ago", "6h ago", "1d ago"], value, read: momentOf });
}

export function pastBanner() {
  if (!isPast()) return null;
  const moment = Date.parse(parameter("at"));
  const when = moment ? `${dateTime(moment)} ${zoneName(moment)}, ${age(moment, Date.now())} ago` : parameter("at");
  const text = h("span", {}, h("strong", {}, "This is the past: "), when);
  return h("p", { class: "past-banner", role: "status" }, icon("changes"), text, link({ at: "" }, { key: "to the present" }, "Back to now"));
}
