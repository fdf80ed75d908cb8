// Building elements. Every string becomes a text node, so no name is ever parsed as markup.

import { printable } from "./format.js";

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A string is the class.
 * @param {(Child | Child[])[]} children
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  if (properties)
    Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat()) {
    if (child) parent.append(typeof child === "string" ? printable(child) : child);
  }
  return parent;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * A titled box.
 * @param {{ title: string, className?: string, beside?: Child | Child[] }} heading
 * @param {(Child | Child[])[]} children
 */
export function card({ title, className = "", beside }, ...children) {
  return el(
    "section",
    `card ${className}`,
    el("div", "card-head", el("h2", "clip", title), beside),
    ...children,
  );
}

/**
 * A link, or plain text if it has nowhere to go.
 * @param {string | undefined} href
 * @param {string} className
 * @param {Child | Child[]} content
 */
export const link = (href, className, content) =>
  href ? el("a", { href, className }, content) : el("span", className, content);

/**
 * Labelled figures. Those that are `false` are left out.
 * @param {[string, string | false][]} pairs
 */
export function facts(pairs) {
  const items = pairs.map(
    ([label, value]) => value && el("div", "", el("dt", "", label), el("dd", "", value)),
  );
  return el("dl", "facts", items);
}

/**
 * Says why there is nothing to show. What stands between backticks is set as code.
 * @param {string} text
 */
export function empty(text) {
  return el(
    "p",
    "empty",
    text.split("`").map((part, index) => (index % 2 ? el("code", "", part) : part)),
  );
}

/**
 * A summary that opens to more, which is made only when it is first opened.
 * @param {HTMLElement} summary
 * @param {() => Node} content
 */
export function disclosure(summary, content) {
  const details = el("details", "", summary);
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

/**
 * Gives an element the `--share` that its style draws a bar or a tint from.
 * @template {HTMLElement} Target
 * @param {Target} element
 * @param {number} share From 0 to 1.
 */
export function withShare(element, share) {
  element.style.setProperty("--share", (share || 0).toFixed(4));
  return element;
}

/**
 * Calls the handler that `handlers` has for a key, in place of the key's usual effect.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} handlers
 * @param {(event: KeyboardEvent) => boolean} isExempt
 */
export function onKeys(element, handlers, isExempt = () => false) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (!Object.hasOwn(handlers, event.key) || isExempt(event)) return;
    event.preventDefault();
    handlers[event.key](event);
  });
}

/**
 * A function that asks for `work` to be done once, before the next frame is painted.
 * @param {() => void} work
 */
export function oncePerFrame(work) {
  let pending = false;
  return () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      work();
    });
  };
}
