// The style sheet's colours, for drawing on a canvas.

/** @import { Frame } from "./data.js" */

const GUEST_SHADES = 6;
const SERIES_SHADES = 6;

/** @type {Map<string, string>} */
const resolvedColours = new Map();
/** @type {(() => void)[]} */
const themeListeners = [];
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

/**
 * The value of a colour variable in the present theme.
 * @param {string} name
 */
export function colour(name) {
  let value = resolvedColours.get(name);
  if (value === undefined) {
    const probe = document.head.appendChild(document.createElement("meta"));
    probe.style.color = `var(--${name})`;
    resolvedColours.set(name, (value = getComputedStyle(probe).color));
    probe.remove();
  }
  return value;
}

/**
 * The colour variable of a frame. A function has the same one in every page.
 * @param {Frame} frame
 */
export function frameShade({ name, file, kind }) {
  if (kind !== "Guest" && kind !== "Block") return kind.toLowerCase();
  const key = name + (file ?? "");
  let hash = 7;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 16777619);
  return `guest-${(hash >>> 8) % GUEST_SHADES}`;
}

/**
 * The colour variable of one of several things that need telling apart.
 * @param {number} index
 */
export const seriesShade = (index) => `series-${index % SERIES_SHADES}`;

/** @param {() => void} listener */
export const onThemeChange = (listener) => themeListeners.push(listener);

function themeChanged() {
  resolvedColours.clear();
  themeListeners.forEach((listener) => listener());
}

export function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : darkSystem.matches;
  style.colorScheme = isDark ? "light" : "dark";
  themeChanged();
}

darkSystem.addEventListener("change", themeChanged);
