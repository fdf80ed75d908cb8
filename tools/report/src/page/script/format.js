// Figures and names as a reader sees them.

import { clamp } from "./numbers.js";

/** Stands for a figure that was not measured. */
export const ABSENT = "–";

/** @typedef {(value: number) => string} Format */

const grouped = new Intl.NumberFormat("en");

/**
 * Three significant digits in the largest unit that fits.
 * @param {string[]} units
 * @param {number[]} steps How many of each unit make the next.
 * @returns {Format}
 */
function scaled(units, steps) {
  return (value) => {
    let size = Math.abs(value);
    let unit = 0;
    while (unit < steps.length && size >= Math.min(steps[unit], 999.5)) size /= steps[unit++];
    const digits = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return `${value < 0 ? "-" : ""}${size.toFixed(digits)} ${units[unit]}`.trimEnd();
  };
}

/** Nanoseconds. */
export const duration = scaled(["ns", "µs", "ms", "s", "min", "h"], [1000, 1000, 1000, 60, 60]);
export const bytes = scaled(["B", "KiB", "MiB", "GiB", "TiB"], [1024, 1024, 1024, 1024]);
export const roughly = scaled(["", "k", "M", "G", "T"], [1000, 1000, 1000, 1000]);

/** @type {Format} */
export const count = (value) => grouped.format(value);

/** @type {Format} */
export const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

/**
 * A moment of the run, with enough digits to tell it from one that is `step` later.
 * @param {number} ns
 * @param {number} step
 */
export function moment(ns, step) {
  const [size, unit] = ns < 1e9 && step < 1e8 ? [1e6, "ms"] : [1e9, "s"];
  return `${(ns / size).toFixed(clamp(Math.ceil(Math.log10(size / step) - 1e-9), 0, 9))} ${unit}`;
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/**
 * How the values of a watermark are written.
 * @param {string} name
 */
export const watermarkFormat = (name) => (name === "heap" ? bytes : count);

/**
 * A watermark's peak, with how far it can be trusted.
 * @param {{ name: string, peak: number, accuracy: string, error: number | null }} mark
 */
export function peak({ name, peak, accuracy, error }) {
  const format = watermarkFormat(name);
  return `${accuracy === "sampled" ? "≥ " : ""}${format(peak)}${error === null ? "" : ` ± ${format(error)}`}`;
}

/**
 * A source position, with the file's name but not its folder.
 * @param {{ file: string | null, line: number | null }} at
 */
export function place({ file, line }) {
  if (file === null) return "";
  const name = file.slice(Math.max(file.lastIndexOf("/"), file.lastIndexOf("\\")) + 1);
  return line === null ? name : `${name}:${line}`;
}

/**
 * Escapes the characters that would hide, or reorder the text around them, as the terminal's reports do.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) => {
    const short = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character];
    return short ?? `\\u{${character.charCodeAt(0).toString(16)}}`;
  });
}
