// Columns that several tables have.

import { card, el, link } from "./dom.js";
import { duration, percent, place } from "./format.js";
import { lineAddress } from "./route.js";
import { DataTable } from "./table.js";

/** @import { Data } from "./data.js" */
/** @import { Format } from "./format.js" */
/** @import { Figure, Placed, Sampled } from "./rows.js" */
/** @import { Column } from "./table.js" */

/** @type {Format} A percentage, as rows have them. */
export const hundredths = (value) => percent(value / 100);

/**
 * @template {string} Key
 * @param {string} title
 * @param {Key} key
 * @param {Format} format
 * @param {"bar"} [style]
 * @returns {Column<Record<Key, Figure>>}
 */
export const figures = (title, key, format, style) => ({ title, value: (row) => row[key], format, style });

/**
 * @template {string} Key
 * @param {string} title
 * @param {Key} key
 * @param {"wide" | "wrap"} [style]
 * @returns {Column<Record<Key, string | null>>}
 */
export const words = (title, key, style) => ({ title, value: (row) => row[key], style });

/**
 * @template {string} Key
 * @param {string} title
 * @param {Key} key
 * @returns {Column<Record<Key, string | null>>}
 */
export const codes = (title, key) => ({ ...words(title, key), cell: (row) => el("code", "", row[key]) });

/**
 * @param {Data} data
 * @returns {Column<Placed>}
 */
export const lineColumn = (data) => ({
  title: "Line",
  value: (row) => place(row) || null,
  cell: (row) => link(lineAddress(data, row), "soft", place(row)),
});

/** @type {Column<Sampled>[]} */
export const TIME_COLUMNS = [
  figures("Share", "self_percent", hundredths, "bar"),
  figures("Time", "self_ns", duration),
];

/**
 * A card with one table, or nothing if there are no rows.
 * @template Row
 * @param {string} title
 * @param {Row[]} rows
 * @param {Column<NoInfer<Row>>[]} columns
 */
export function tableCard(title, rows, columns, className = "") {
  return rows.length > 0 && card({ title, className }, new DataTable(title, rows, columns).element);
}
