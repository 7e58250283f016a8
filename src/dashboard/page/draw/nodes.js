// Describes elements, and makes the document match a description. Strings only ever become text nodes, so nothing that
// a cluster sends can turn into markup.
//
// A child is known by its `key`, or else by its place among its parent's arguments. An element that is known from the last
// drawing is changed in place, so its focus, its scroll position and a selection of its text stay.

/**
 * Besides attributes: `key`, `style` as an object, `value` and `checked` of a field, and listeners such as `onclick`.
 * @typedef {Record<string, string | number | boolean | undefined | Record<string, string> | ((event: any) => unknown)>} Props
 * @typedef {{ tag: string, props: Props, children: Map<string, VNode | string> }} VNode
 * @typedef {VNode | string | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 * @typedef {{ node: ChildNode, drawn: VNode | string, children: Map<string, Mounted> }} Mounted
 */

const SVG_TAGS = ["svg", "path"];
const FIELD_PROPERTIES = ["value", "checked"];

/** @param {string} tag @param {Props} [props] @param {Children} children @returns {VNode} */
export function h(tag, props = {}, ...children) {
  /** @type {VNode["children"]} */
  const keyed = new Map();
  /** @param {Child} child @param {string} place */
  const add = (child, place) => {
    if (Array.isArray(child)) return child.forEach((inner, index) => add(inner, `${place}.${index}`));
    if (!child) return;
    const key = typeof child !== "string" && child.props.key !== undefined ? `=${child.props.key}` : place;
    keyed.set(keyed.has(key) ? place : key, child);
  };
  add(children, "");
  return { tag, props, children: keyed };
}

/** @param {Element} parent @param {Map<string, Mounted>} mounted @param {VNode["children"]} wanted */
export function patchChildren(parent, mounted, wanted) {
  for (const [key, { node, drawn }] of mounted) {
    const next = wanted.get(key);
    if (next !== undefined && tagOf(next) === tagOf(drawn)) continue;
    node.remove();
    mounted.delete(key);
  }

  let place = parent.firstChild;
  for (const [key, next] of wanted) {
    const child = mounted.get(key) ?? create(next);
    mounted.set(key, child);
    patch(child, next);
    if (child.node === place) place = place.nextSibling;
    else parent.insertBefore(child.node, place);
  }
}

/** @param {VNode | string} child */
const tagOf = (child) => (typeof child === "string" ? "" : child.tag);

/** @param {VNode | string} child @returns {Mounted} */
function create(child) {
  if (typeof child === "string") return { node: document.createTextNode(""), drawn: "", children: new Map() };
  const { tag } = child;
  const node = SVG_TAGS.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  return { node, drawn: h(tag), children: new Map() };
}

/** @param {Mounted} mounted @param {VNode | string} next */
function patch(mounted, next) {
  const { node, drawn } = mounted;
  if (drawn === next) return;
  mounted.drawn = next;
  if (typeof next === "string" || typeof drawn === "string") {
    node.textContent = String(next);
    return;
  }

  const element = /** @type {HTMLElement} */ (node);
  // A select takes its value only once it has the option.
  patchChildren(element, mounted.children, next.children);
  for (const name in drawn.props) if (!(name in next.props)) setProp(element, name, undefined, drawn.props[name]);
  for (const [name, value] of Object.entries(next.props)) {
    // A text field keeps what is being typed, unless the value that is wanted has changed.
    const isOutOfStep = name === "value" && element instanceof HTMLSelectElement && element.value !== value;
    if (value !== drawn.props[name] || isOutOfStep) setProp(element, name, value, drawn.props[name]);
  }
}

/** @param {HTMLElement} element @param {string} name @param {Props[string]} value @param {Props[string]} former */
function setProp(element, name, value, former) {
  if (name === "style") return setStyle(element, Object(value), Object(former));
  const isOfField = FIELD_PROPERTIES.includes(name) && (element instanceof HTMLInputElement || element instanceof HTMLSelectElement);
  if (isOfField || name.startsWith("on")) return void Reflect.set(element, name, value ?? null);

  const attribute = name === "key" ? "data-key" : name;
  if (value === undefined || value === false) element.removeAttribute(attribute);
  else element.setAttribute(attribute, value === true ? "" : String(value));
}

/**
 * The Content-Security-Policy refuses the attribute `style`, and allows its properties.
 * @param {HTMLElement} element @param {Record<string, string>} style @param {Record<string, string>} former
 */
function setStyle(element, style, former) {
  for (const name in { ...former, ...style }) {
    if (style[name] !== former[name]) element.style.setProperty(name, style[name] ?? "");
  }
}
