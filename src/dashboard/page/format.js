// Formats numbers, times and images for display.

import { parameter } from "./address.js";

const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} value */
export const number = (value) => decimal.format(value);

/** @param {number} millis */
export const cores = (millis) => number(millis / 1000);

/** @param {number} bytes */
export const gibibytes = (bytes) => number(bytes / 2 ** 30);

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const SECONDS = { y: 31536000, d: 86400, h: 3600, m: 60, s: 1 };

/** kubectl's units for a duration below each limit. @type {[number, (keyof typeof SECONDS)[]][]} */
const UNITS = [
  [2 * SECONDS.m, ["s"]], [10 * SECONDS.m, ["m", "s"]], [3 * SECONDS.h, ["m"]], [8 * SECONDS.h, ["h", "m"]], [2 * SECONDS.d, ["h"]],
  [8 * SECONDS.d, ["d", "h"]], [2 * SECONDS.y, ["d"]], [8 * SECONDS.y, ["y", "d"]], [Infinity, ["y"]],
];

/** The moment that is being looked at, in milliseconds. */
export const now = () => Date.parse(parameter("at")) || Date.now();

/** The time between two moments, as kubectl prints it. @param {number} moment In milliseconds. */
export function age(moment, until = now()) {
  let rest = Math.max(0, (until - moment) / 1000);
  const parts = (UNITS.find(([limit]) => rest < limit)?.[1] ?? []).map((unit, index) => {
    const count = Math.floor(rest / SECONDS[unit]);
    rest %= SECONDS[unit];
    return count > 0 || index === 0 ? `${count}${unit}` : "";
  });
  return parts.join("");
}

/** In seconds. NaN unless it is written as in `1h30m`. @param {string} text */
export function duration(text) {
  if (!/^(?:\d+[ydhms])+$/.test(text)) return NaN;
  const seconds = (/** @type {string} */ unit) => SECONDS[/** @type {keyof typeof SECONDS} */ (unit)];
  return [...text.matchAll(/(\d+)(\D)/g)].reduce((sum, [, count, unit = ""]) => sum + Number(count) * seconds(unit), 0);
}

/** Swedish dates are those of ISO 8601. */
const localTime = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });
const zone = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

/** In the browser's zone, as in `2026-01-31 14:00:00`. @param {number} moment */
export const dateTime = (moment) => localTime.format(moment);

/** @param {number} moment */
export const zoneName = (moment) => zone.formatToParts(moment).find(({ type }) => type === "timeZoneName")?.value ?? "";

/** A few of many names, where there is no room for more. @param {string[]} names */
export const some = (names) => (names.length > 3 ? `${names.slice(0, 2).join(", ")} and ${number(names.length - 2)} more` : names.join(", "));

/** The tag of an image, or else the start of its digest. @param {string} image */
export function tag(image) {
  const [named = "", digest] = image.split("@");
  return /:([^:/]+)$/.exec(named)?.[1] ?? digest?.slice(0, 14) ?? "latest";
}

/** @param {import("./types.js").State} state */
export const readyOfDesired = ({ readiness }) => (readiness ? `${readiness.ready}/${readiness.desired}` : "");

/** As kubectl names a type. @param {{ plural: string, group: string }} type */
export const typeName = ({ plural, group }) => (group ? `${plural}.${group}` : plural);
