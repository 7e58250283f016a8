// Form controls, each tied to one parameter of the address.

import { changed, go, parameter } from "../address.js";
import { fill, h } from "../dom.js";
import { ownNamespaces } from "../namespaces.js";

/**
 * A search field applies on each keystroke; any other field on Enter, or when it loses the focus.
 * @param {string} name @param {string} label
 * @param {{ placeholder: string, search?: boolean }} options
 */
export function textField(name, label, { placeholder, search = false }) {
  const suggestions = h("datalist", { id: `${name}-suggestions` });
  const type = search ? "search" : "text";
  const input = h("input", { name, type, placeholder, list: suggestions.id, autocomplete: "off", spellcheck: "false" });
  const apply = () => go(changed({ [name]: search ? input.value : input.value.trim() }), { replace: search });
  input.addEventListener(search ? "input" : "change", apply);
  /** @type {string | undefined} */
  let applied;
  return {
    element: h("label", { class: search ? "field grow" : "field" }, h("span", {}, label), input, suggestions),
    input,
    sync() {
      if (applied !== parameter(name)) input.value = applied = parameter(name);
    },
    /** @param {string[]} values */
    suggest(values) {
      fill(suggestions, values.map((value) => h("option", { value })));
    },
  };
}

export function namespaceField() {
  const field = textField("namespace", "Namespace", { placeholder: ownNamespaces.join(", ") || "All namespaces" });
  field.suggest(ownNamespaces);
  return field;
}

/** @typedef {{ value: string, text: string, group?: string }} Choice */

/** @param {string} name @param {string} label */
export function choiceField(name, label) {
  const select = h("select", { name });
  select.addEventListener("change", () => go(changed({ [name]: select.value })));
  return {
    element: h("label", { class: "field" }, h("span", {}, label), select),
    /** @param {Choice[]} choices */
    sync(choices, chosen = parameter(name)) {
      const all = choices.some(({ value }) => value === chosen) ? choices : [{ value: chosen, text: chosen }, ...choices];
      const groups = [...new Set(all.map(({ group }) => group))].flatMap(/** @returns {Element[]} */ (label) => {
        const options = all.filter(({ group }) => group === label).map(({ value, text }) => h("option", { value }, text));
        return label ? [h("optgroup", { label }, options)] : options;
      });
      fill(select, groups);
      select.value = chosen;
    },
  };
}

/** @param {string} name @param {string} label */
export function toggleField(name, label) {
  const input = h("input", { name, type: "checkbox" });
  input.addEventListener("change", () => go(changed({ [name]: input.checked ? "1" : "" })));
  return {
    element: h("label", { class: "toggle" }, input, label),
    sync() {
      input.checked = parameter(name) !== "";
    },
  };
}

/** Links that choose a parameter's value. @param {string} name @param {Choice[]} choices */
export function tabs(name, choices) {
  const links = choices.map(({ value, text }) => {
    const current = value === parameter(name) && "true";
    return h("a", { href: changed({ [name]: value }), "data-key": `${name}=${value}`, "aria-current": current }, text);
  });
  return h("div", { class: "tabs" }, links);
}
