// A panel over the view. As a modal dialog it holds the keyboard's focus, and closes on Escape.

/** @import { Child } from "../draw/nodes.js" */
import { CLOSED, changed, go, isPast } from "../address.js";
import { afterDraw, focusOn } from "../draw/frame.js";
import { icon } from "../draw/icons.js";
import { h } from "../draw/nodes.js";
import { pastBanner } from "../parts/time.js";

/** The key of the element that had the focus when the drawer opened. @type {string | null | undefined} */
let opener;

const close = () => go(changed(CLOSED));

/** @param {{ title: string, subtitle: Child, tabs?: Child, body: Child, isStale?: boolean, place?: string | false }} drawer `place` names its scroll position. */
export function dialog({ title, subtitle, tabs, body, isStale, place }) {
  opener ??= document.activeElement?.getAttribute("data-key") ?? "";
  afterDraw(() => {
    const element = document.querySelector("dialog");
    if (element && !element.open) element.showModal();
  });
  const onmousedown = (/** @type {MouseEvent} */ { target, currentTarget }) => void (target === currentTarget && close());
  // The drawer goes when the address says so.
  const oncancel = (/** @type {Event} */ event) => {
    event.preventDefault();
    close();
  };
  const heading = h("div", {}, h("h2", { id: "drawer-title" }, title), h("p", {}, subtitle));
  return h(
    "dialog",
    { class: isPast() && "past", "aria-labelledby": "drawer-title", onmousedown, oncancel },
    h("header", {}, heading, h("button", { class: "close", "aria-label": "Close", autofocus: true, onclick: close }, icon("close"))),
    pastBanner(),
    tabs,
    h("div", { class: isStale ? "drawer-body stale" : "drawer-body", "data-scroll": place }, body),
  );
}

/** To be called while no drawer is open. */
export function returnFocus() {
  const key = opener;
  opener = undefined;
  if (key) afterDraw(() => focusOn(key));
}
