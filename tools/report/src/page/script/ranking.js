// Short lists of the largest things, each with a bar and a link.

import { hundredths } from "./columns.js";
import { el, link, withShare } from "./dom.js";
import { ABSENT, duration, place } from "./format.js";
import { largest } from "./numbers.js";
import { lineAddress } from "./route.js";

/** @import { Data } from "./data.js" */
/** @import { Child } from "./dom.js" */
/** @import { Figure, Rows } from "./rows.js" */

/**
 * @typedef {object} Entry
 * @property {Child} label
 * @property {string} detail Under the label.
 * @property {string} figure
 * @property {string} aside Under the figure.
 * @property {number} size What the bar's length follows.
 * @property {string | undefined} href
 */

/** @param {Entry[]} entries */
export function ranking(entries) {
  const most = largest(entries, (entry) => entry.size);
  const items = entries.map(({ label, detail, figure, aside, size, href }) => {
    const parts = [
      el("span", "clip", label),
      el("b", "", figure),
      el("small", "clip", detail),
      el("small", "", aside),
    ];
    return el("li", "", withShare(link(href, "", parts), size / most));
  });
  return el("ol", "ranking", items);
}

/**
 * The figures of an entry that is ranked by its time.
 * @param {{ self_ns: number, self_percent: Figure }} row
 */
export const byTime = ({ self_ns, self_percent }) => ({
  figure: self_percent === null ? ABSENT : hundredths(self_percent),
  aside: duration(self_ns),
  size: self_ns,
});

/**
 * @param {Data} data
 * @param {Rows["lines"][]} lines Hottest first.
 * @param {number} limit
 * @returns {Entry[]}
 */
export function lineEntries(data, lines, limit) {
  const hottest = lines.slice(0, limit).filter((row) => row.self_ns > 0);
  return hottest.map((row) => ({
    ...byTime(row),
    label: row.source ? el("code", "", row.source) : place(row) || row.function,
    detail: row.source ? `${place(row)} in ${row.function}` : row.file === null ? "" : `in ${row.function}`,
    href: lineAddress(data, row),
  }));
}
