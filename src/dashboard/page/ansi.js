// A terminal's colour codes as styled text. Every other control sequence is dropped.

/** @import { Children } from "./draw/nodes.js" */
import { h } from "./draw/nodes.js";

const SEQUENCE = /\x1b(?:\[([0-?]*)[ -/]*([@-~]|$)|\][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)|[\x00-\x08\x0b-\x1f\x7f]/g;

/** The eight basic colours, as they read on the log's dark ground. */
const BASIC = ["#8a94a8", "#ff8794", "#5bd392", "#f3bd58", "#86a8ff", "#d7a0ff", "#63d7e7", "#e4e9f3"];

/** @typedef {{ color?: string, bold?: boolean }} Style */

/** Returns a line's nodes, and the style in which the next line begins. @param {string} line @param {Style} style */
export function colourize(line, style) {
  /** @type {Children} */
  const nodes = [];
  let end = 0;
  /** @param {string} text */
  const add = (text) => {
    const isStyled = style.color || style.bold;
    if (text) nodes.push(isStyled ? h(style.bold ? "b" : "span", { style: { color: style.color ?? "" } }, text) : text);
  };
  for (const match of line.matchAll(SEQUENCE)) {
    add(line.slice(end, match.index));
    end = match.index + match[0].length;
    if (match[2] === "m") style = restyle(style, (match[1] ?? "").split(";").map(Number));
  }
  add(line.slice(end));
  return { nodes, style };
}

/** @param {Style} style @param {number[]} codes @returns {Style} */
function restyle(style, codes) {
  for (let at = 0; at < codes.length; at++) {
    const code = codes[at] ?? 0;
    if (code === 0) style = {};
    else if (code === 1 || code === 22) style = { ...style, bold: code === 1 };
    else if ((code >= 30 && code <= 37) || code === 39 || (code >= 90 && code <= 97)) style = { ...style, color: BASIC[code % 10] };
    else if (code === 38 || code === 48) {
      const values = codes.slice(at + 2, at + (codes[at + 1] === 2 ? 5 : 3));
      at += values.length + 1;
      if (code === 38) style = { ...style, color: values.length === 3 ? `rgb(${values.join()})` : indexed(values[0] ?? 7) };
    }
  }
  return style;
}

/** One of xterm's 256 colours. @param {number} index */
function indexed(index) {
  if (index < 16) return BASIC[index % 8];
  const cube = [36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6).map((level) => level && 55 + 40 * level);
  return `rgb(${(index < 232 ? cube : Array(3).fill(8 + 10 * (index - 232))).join()})`;
}
