// The source view: one file's listing, beside the files and that file's hottest lines.

import { legend } from "./controls.js";
import { card, el, empty, fill } from "./dom.js";
import { count, duration, percent, place } from "./format.js";
import { SourceListing } from "./listing.js";
import { lineEntries, ranking } from "./ranking.js";
import { address } from "./route.js";
import { rowsOf } from "./rows.js";

/** @import { Data, Listing } from "./data.js" */
/** @import { View } from "./route.js" */

const LINES_BESIDE_SOURCE = 6;

/** @param {Listing} listing */
function coverageText({ coverage }) {
  if (!coverage || coverage[1] === 0) return "";
  const [ran, all] = coverage;
  return `${count(ran)} of ${count(all)} lines ran (${percent(ran / all)})`;
}

/**
 * @param {Data} data
 * @returns {View}
 */
export function sourceView(data) {
  const { listings, totals } = data;
  if (listings.length === 0) return { element: empty("No sample or count has a line of source.") };
  const files = listings.map((listing, index) => ({
    label: place({ file: listing.file, line: null }),
    detail: listing.function ?? (coverageText(listing) || listing.file),
    figure: percent(listing.self_ns / (totals.wall_ns || 1)),
    aside: duration(listing.self_ns),
    size: listing.self_ns,
    // Two versions of a file have one path.
    href: address("source", { index }),
  }));
  const hottest = el("div");
  const pane = el("div", "stack grow");
  const side = el("aside", "card side inspector", hottest, el("h3", "", "Files"), ranking(files));
  /** @type {{ listing: Listing, text: SourceListing } | undefined} */
  let shown;

  /** @param {Listing} listing */
  const display = (listing) => {
    const text = new SourceListing(listing, totals.wall_ns);
    const hasMissed = listing.lines.some((line) => line.hits === 0);
    const beside = [
      el("span", "soft", coverageText(listing)),
      el("span", "end"),
      hasMissed && legend([["missed", "never ran"]]),
    ];
    const warning = "The text is not shown: the file that ran was not at hand, or has changed since.";
    const note = !listing.has_text && el("p", "notes", warning);
    fill(pane, card({ title: listing.file, className: "grow", beside }, note, text.element));
    const own = rowsOf(data, "lines").filter((row) => row.file === listing.file);
    const entries = lineEntries(data, own, LINES_BESIDE_SOURCE);
    fill(hottest, entries.length > 0 && [el("h3", "", "Hottest lines of this file"), ranking(entries)]);
    return { listing, text };
  };

  return {
    element: el("div", "panes", pane, side),
    show(parameters) {
      if (parameters.size === 0 && shown) return;
      const file = parameters.get("file");
      const named = [shown?.listing, ...listings].find((listing) => listing?.file === file);
      const listing = named ?? listings[Number(parameters.get("index"))] ?? listings[0];
      if (shown?.listing !== listing) shown = display(listing);
      const worst = listing.lines.reduce((a, b) => (b.self_ns > a.self_ns ? b : a));
      shown.text.open(Number(parameters.get("line") ?? worst.line));
    },
  };
}
