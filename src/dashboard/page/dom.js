// Builds elements. Strings only ever become text nodes, so nothing that a cluster sends can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} [attributes]
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, children.flat());
  return element;
}

/** @param {Element} parent @param {Child[]} children */
function append(parent, children) {
  for (const child of children) if (child) parent.append(child);
}

/**
 * Gives an element this content. Elements are changed in place, so that a click or a selection of text survives an
 * update; the new ones must therefore have no listeners. The keyboard's focus follows its `data-key`.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  patchChildren(parent, h("div", {}, ...children));
  if (key && document.activeElement?.getAttribute("data-key") !== key) focusOn(key);
}

/** @param {Element} parent @param {Element} wanted */
function patchChildren(parent, wanted) {
  const [current, next] = [[...parent.childNodes], [...wanted.childNodes]];
  next.forEach((node, index) => {
    const old = current[index];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old instanceof HTMLElement && node instanceof HTMLElement && old.tagName === node.tagName) patch(old, node);
    else old.replaceWith(node);
  });
  for (const old of current.slice(next.length)) old.remove();
}

/** @param {HTMLElement} old @param {HTMLElement} wanted */
function patch(old, wanted) {
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    // The Content-Security-Policy refuses the attribute `style`, and allows the property.
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, wanted);
}

/**
 * Text that is cut in the middle where it does not fit, since names and tags differ at their ends.
 * @param {string} text @param {number} kept The length of the end that always shows.
 */
export function clipped(text, kept = 10) {
  if (text.length <= kept + 2) return text;
  const element = h("span", { class: "clipped", title: text }, h("span", {}, text.slice(0, -kept)), h("span", {}, text.slice(-kept)));
  element.style.setProperty("--kept", `${kept}ch`);
  return element;
}

/** @param {string} key */
export function focusOn(key) {
  const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (element instanceof HTMLElement) element.focus({ preventScroll: true });
}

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
  resources: "M5.5 4h8M5.5 8h8M5.5 12h8M2.5 4v.01M2.5 8v.01M2.5 12v.01",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}
