// The page's icons.

import { h } from "./nodes.js";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

const ICONS = {
  Healthy: `${CIRCLE}M5.3 8.2l1.9 1.9 3.5-3.9`,
  Progressing: "M13.8 8a5.8 5.8 0 1 1-1.9-4.3M12.4 1.2v2.9H9.5",
  Suspended: `${CIRCLE}M6.5 5.8v4.4M9.5 5.8v4.4`,
  Degraded: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM6 6l4 4M10 6l-4 4",
  Unknown: `${CIRCLE}M6.3 6.4a1.75 1.75 0 1 1 2.6 1.5c-.6.3-.9.6-.9 1.2M8 11.3v.01`,
  Absent: "M4.5 8h7",
  drift: "M3 6h10M3 10h10M10.5 2.5l-5 11",
  warning: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  lock: "M3.5 7.5h9V14h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  empty: "M2 9.5 4 3h8l2 6.5V13H2zM2 9.5h3.5l1 1.5h3l1-1.5H14",
  close: "M4 4l8 8M12 4l-8 8",
  problems: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  clusters: "M2.5 2.5h11V7h-11zM2.5 9h11v4.5h-11zM5 4.75v.01M5 11.25v.01",
  applications: "M2.5 2.5H7V7H2.5zM9 2.5h4.5V7H9zM2.5 9H7v4.5H2.5zM9 9h4.5v4.5H9z",
  changes: `${CIRCLE}M8 4.5V8l2.5 1.5`,
  resources: "M5.5 4h8M5.5 8h8M5.5 12h8M2.5 4v.01M2.5 8v.01M2.5 12v.01",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return h("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
}
