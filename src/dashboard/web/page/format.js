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

/** @param {string | undefined} timestamp */
export function age(timestamp) {
  const seconds = Math.max(0, (Date.now() - Date.parse(timestamp ?? "")) / 1000);
  if (Number.isNaN(seconds)) return "";
  if (seconds < 120) return `${Math.floor(seconds)}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86400)}d`;
}

/** The tag of an image, or else the start of its digest. @param {string} image */
export function tag(image) {
  const [named = "", digest] = image.split("@");
  return /:([^:/]+)$/.exec(named)?.[1] ?? digest?.slice(0, 14) ?? "latest";
}

/** @param {{ ready?: number, desired?: number }} status */
export const readyOfDesired = ({ ready, desired }) => (desired === undefined ? "" : `${ready}/${desired}`);

/** As kubectl names a type. @param {{ plural: string, group: string }} type */
export const typeName = ({ plural, group }) => (group ? `${plural}.${group}` : plural);
