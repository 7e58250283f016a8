// A panel over the view. As a modal dialog it holds the keyboard's focus, and closes on Escape.

import { changed, go } from "../address.js";
import { focusOn, h, icon } from "../dom.js";

/**
 * Opens a drawer until the signal aborts, and returns the drawer's body.
 * @param {{ title: string, subtitle: string, parameters: string[] }} about Closing it clears `parameters`.
 * @param {AbortSignal} signal
 */
export function drawer({ title, subtitle, parameters }, signal) {
  const opener = document.activeElement?.getAttribute("data-key");
  const button = h("button", { class: "close", "aria-label": "Close" }, icon("close"));
  const heading = h("div", {}, h("h2", { id: "drawer-title" }, title), h("p", {}, subtitle));
  const body = h("div", { class: "drawer-body" });
  const dialog = h("dialog", { "aria-labelledby": "drawer-title" }, h("header", {}, heading, button), body);
  const close = () => go(changed(Object.fromEntries(parameters.map((name) => [name, ""]))));
  button.addEventListener("click", close);
  dialog.addEventListener("close", close, { signal });
  dialog.addEventListener("mousedown", (event) => event.target === dialog && close());
  signal.addEventListener("abort", () => {
    dialog.remove();
    if (opener) focusOn(opener);
  });
  document.body.append(dialog);
  dialog.showModal();
  return body;
}
