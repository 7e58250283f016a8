// What the text of a Table's cell stands for: a time that goes on, or a value to sort by.

import { age, duration } from "./format.js";

const DURATION = /^(?:\d+[ydhms])+$/;
const AGO = /\(((?:\d+[ydhms])+) ago\)/;
const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:([KMGTPE])i|([numkMGTPE])|%)?$/;
const BLANK = /^(|<none>|<nil>|<unknown>|<invalid>|<unset>|<pending>)$/;
/** The built-in types give these columns the type `string`. */
const ELAPSED_COLUMNS = ["Age", "First Seen", "Last Seen", "Last Schedule"];
const CLOCK_SKEW_SECONDS = 60;

const collator = new Intl.Collator("en", { numeric: true });

/** @typedef {{ text: string, since?: number }} Cell With `since`, the text holds the time since that moment. */

/** @param {string} text */
function quantity(text) {
  const [, digits, binary, decimal] = QUANTITY.exec(text) ?? [];
  if (binary) return Number(digits) * 1024 ** ("KMGTPE".indexOf(binary) + 1);
  return Number(digits) * 1000 ** ("num kMGTPE".indexOf(decimal ?? " ") - 3);
}

/** @param {string} text */
const date = (text) => (/^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : NaN);

/**
 * A member computes elapsed times when it sends a row, so they are kept as moments.
 * @param {string} text @param {{ name: string, isDate: boolean }} column
 * @param {{ created: number, received: number, isRunning: boolean }} object
 * @returns {Cell}
 */
export function readCell(text, { name, isDate }, { created, received, isRunning }) {
  const isElapsed = isDate || ELAPSED_COLUMNS.includes(name) || (name === "Duration" && isRunning);
  const printed = isElapsed ? text : (AGO.exec(text)?.[1] ?? "");
  const since = received - 1000 * duration(printed);
  if (Number.isNaN(since)) return { text };
  // The cell is rounded down to its last unit, and the object's own time is exact.
  const isCreation = name === "Age" && Math.abs(since - created) < 1000 * (duration(`1${printed.slice(-1)}`) + CLOCK_SKEW_SECONDS);
  return { text, since: isCreation ? created : since };
}

/** @param {Cell | undefined} cell */
export function currentText(cell) {
  if (cell?.since === undefined) return cell?.text ?? "";
  return DURATION.test(cell.text) ? age(cell.since) : cell.text.replace(AGO, `(${age(cell.since)} ago)`);
}

/**
 * Sorts by the first kind of value that the whole column has, and otherwise as text. Blank cells come last.
 * @template Row
 * @param {Row[]} rows @param {(row: Row) => Cell | undefined} cellOf @param {boolean} descending
 */
export function sortByValue(rows, cellOf, descending) {
  const entries = rows.map((row) => {
    const { text = "", since } = cellOf(row) ?? {};
    return { row, text: text.replace(AGO, "").trim(), since: DURATION.test(text) ? since : undefined, value: NaN };
  });
  const filled = entries.filter(({ text }) => !BLANK.test(text));
  /** @type {((entry: typeof filled[number]) => number)[]} */
  const readers = [({ since }) => -(since ?? NaN), ({ text }) => quantity(text), ({ text }) => duration(text), ({ text }) => date(text)];
  const isNumeric = readers.some((read) => filled.every((entry) => !Number.isNaN((entry.value = read(entry)))));
  const sign = descending ? -1 : 1;
  filled.sort((left, right) => sign * (isNumeric ? left.value - right.value : collator.compare(left.text, right.text)));
  return [...filled, ...entries.filter(({ text }) => BLANK.test(text))].map(({ row }) => row);
}
