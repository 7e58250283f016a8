// Formats numbers, times and images for display.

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

/** The time since a moment, as kubectl prints it. @param {number} moment In milliseconds. */
export function age(moment) {
  let rest = Math.max(0, (Date.now() - moment) / 1000);
  const parts = (UNITS.find(([limit]) => rest < limit)?.[1] ?? []).map((unit, index) => {
    const count = Math.floor(rest / SECONDS[unit]);
    rest %= SECONDS[unit];
    return count > 0 || index === 0 ? `${count}${unit}` : "";
  });
  return parts.join("");
}

/** A few of many names. @param {string[]} names */
export const some = (names) => (names.length > 4 ? `${names.slice(0, 3).join(", ")} and ${number(names.length - 3)} more` : names.join(", "));

/** The tag of an image, or else the start of its digest. @param {string} image */
export function tag(image) {
  const [named = "", digest] = image.split("@");
  return /:([^:/]+)$/.exec(named)?.[1] ?? digest?.slice(0, 14) ?? "latest";
}

/** @param {{ ready?: number, desired?: number }} status */
export const readyOfDesired = ({ ready, desired }) => (desired === undefined ? "" : `${ready}/${desired}`);

/** As kubectl names a type. @param {{ plural: string, group: string }} type */
export const typeName = ({ plural, group }) => (group ? `${plural}.${group}` : plural);
