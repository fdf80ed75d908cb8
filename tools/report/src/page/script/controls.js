// Form controls. They are the browser's own, so the keyboard and screen readers work as everywhere.

import { el } from "./dom.js";
import { place } from "./format.js";

/** @import { Named } from "./data.js" */

let radioGroups = 0;

/**
 * A row of exclusive choices, of which the first is chosen.
 * @template T
 * @param {string} label
 * @param {[T, string][]} choices
 * @param {(value: T) => void} chosen
 */
export function segmented(label, choices, chosen) {
  const name = `group-${radioGroups++}`;
  const options = choices.map(([value, text], index) =>
    el(
      "label",
      "",
      el("input", { type: "radio", name, checked: index === 0, onchange: () => chosen(value) }),
      text,
    ),
  );
  return el("div", { className: "segmented", role: "radiogroup", ariaLabel: label }, options);
}

/**
 * @param {string} label
 * @param {[string, string][]} choices Values and their texts.
 * @param {(value: string) => void} chosen
 */
export function menu(label, choices, chosen) {
  const options = choices.map(([value, text]) => el("option", { value }, text));
  const select = el("select", { ariaLabel: label, onchange: () => chosen(select.value) }, options);
  return select;
}

/**
 * @param {string} text
 * @param {(on: boolean) => void} switched
 */
export function toggle(text, switched) {
  const input = el("input", { type: "checkbox", onchange: () => switched(input.checked) });
  return el("label", "toggle", input, text);
}

/**
 * @param {string} text
 * @param {() => void} onclick
 */
export const button = (text, onclick) => el("button", { className: "plain", onclick }, text);

/** @typedef {(named: Named) => boolean} Matcher */

/**
 * A box whose text is looked for in the names and places of functions, without regard to case. Between
 * slashes it is a regular expression.
 * @param {string} label
 * @param {(matches: Matcher | undefined) => void} changed
 */
export function searchBox(label, changed) {
  const input = el("input", { type: "search", placeholder: label, ariaLabel: label, spellcheck: false });
  input.oninput = () => {
    if (!input.value) return changed(undefined);
    const isIn = finder(input.value);
    changed((named) => isIn(named.name) || isIn(place(named)));
  };
  return input;
}

/**
 * Puts a text in a search box, as if the reader had.
 * @param {HTMLInputElement} box
 * @param {string} value
 */
export const type = (box, value) => Object.assign(box, { value }).dispatchEvent(new Event("input"));

/**
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function finder(query) {
  const needle = query.toLowerCase();
  const holdsQuery = (/** @type {string} */ text) => text.toLowerCase().includes(needle);
  const pattern = /^\/(.+)\/$/.exec(query)?.[1];
  try {
    const expression = pattern && new RegExp(pattern, "i");
    // A name may itself stand between slashes.
    if (expression) return (text) => expression.test(text) || holdsQuery(text);
  } catch {
    // Half of an expression is looked for as it stands.
  }
  return holdsQuery;
}

/**
 * The key to a chart's colours.
 * @param {[string, string][]} entries Colour variables and their meanings.
 */
export function legend(entries) {
  const items = entries.map(([shade, text]) => {
    const item = el("span", "", text);
    item.style.setProperty("--swatch", `var(--${shade})`);
    return item;
  });
  return el("div", "legend", items);
}
