// Form controls, each tied to one parameter of the address.

/** @import { Child } from "../draw/nodes.js" */
import { changed, go, link, parameter } from "../address.js";
import { h } from "../draw/nodes.js";
import { ownNamespaces } from "../fleet.js";

/** @typedef {{ target: HTMLInputElement }} FieldEvent */

/**
 * A filter applies on each keystroke. Any other field does on Enter, or when it loses the focus.
 * @param {string} name @param {string} label
 * @param {{ placeholder: string, suggestions?: string[], isFilter?: boolean, isWide?: boolean, disabled?: boolean,
 *   value?: string, read?: (typed: string) => string }} options
 */
export function textField(name, label, options) {
  const { placeholder, suggestions = [], isFilter = false, isWide = isFilter, disabled, value = parameter(name) } = options;
  const { read = (typed) => (isFilter ? typed : typed.trim()) } = options;
  const apply = (/** @type {FieldEvent} */ { target }) => go(changed({ [name]: read(target.value) }), { replace: isFilter });
  const list = `${name}-suggestions`;
  const input = { name, type: isFilter ? "search" : "text", placeholder, list, autocomplete: "off", spellcheck: "false", disabled, value };
  return h(
    "label",
    { key: `field ${name}`, class: isWide ? "field grow" : "field" },
    h("span", {}, label),
    h("input", { ...input, [isFilter ? "oninput" : "onchange"]: apply }),
    h("datalist", { id: list }, suggestions.map((text) => h("option", { value: text }))),
  );
}

/** @param {string} placeholder */
export const filterField = (placeholder) => textField("q", "Filter", { placeholder, isFilter: true });

/** Accepts a text, in lower case, that has every word of the filter. @param {string} filter */
export function matcherOf(filter) {
  const words = filter.toLowerCase().split(" ");
  return (/** @type {string} */ text) => words.every((word) => text.includes(word));
}

/** @param {string[]} [seen] The namespaces of what is shown. */
export function namespaceField(seen = [], { disabled = false } = {}) {
  const own = ownNamespaces().summary ?? [];
  return textField("namespace", "Namespace", { placeholder: own.join(", ") || "All namespaces", suggestions: own.length > 0 ? own : seen, disabled });
}

/** @typedef {{ value: string, text: string, group?: string }} Choice */

/** @param {string} name @param {string} label @param {Choice[]} choices */
export function choiceField(name, label, choices, chosen = parameter(name)) {
  const all = choices.some(({ value }) => value === chosen) ? choices : [{ value: chosen, text: chosen }, ...choices];
  const groups = [...new Set(all.map(({ group }) => group))].map(/** @returns {Child} */ (group) => {
    const options = all.filter((it) => it.group === group).map(({ value, text }) => h("option", { key: `${name} ${value}`, value }, text));
    return group ? h("optgroup", { key: `${name} of ${group}`, label: group }, options) : options;
  });
  const onchange = (/** @type {FieldEvent} */ { target }) => go(changed({ [name]: target.value }));
  return h("label", { key: `field ${name}`, class: "field" }, h("span", {}, label), h("select", { name, value: chosen, onchange }, groups));
}

/** @param {string} name @param {string} label */
export function toggleField(name, label) {
  const onchange = (/** @type {FieldEvent} */ { target }) => go(changed({ [name]: target.checked ? "1" : "" }));
  return h("label", { class: "toggle" }, h("input", { name, type: "checkbox", checked: parameter(name) !== "", onchange }), label);
}

/** Links that choose a parameter's value. @param {string} name @param {Choice[]} choices @param {Record<string, string>} [alsoChanged] */
export function tabs(name, choices, alsoChanged) {
  const links = choices.map(({ value, text }) => {
    return link({ ...alsoChanged, [name]: value }, { key: `${name}=${value}`, "aria-current": value === parameter(name) && "true" }, text);
  });
  return h("div", { key: `tabs ${name}`, class: `tabs ${name}` }, links);
}

/** @param {Child[]} fields */
export const toolbar = (...fields) => h("div", { class: "toolbar" }, fields);
