// Opcodes, and which follows which.

import { codes, figures, hundredths, tableCard } from "./columns.js";
import { card, el, empty, withShare } from "./dom.js";
import { count, duration, percent } from "./format.js";
import { rowsOf, whyEmpty } from "./rows.js";
import { hideTip, showTip } from "./tooltip.js";

/** @import { Data } from "./data.js" */
/** @import { Rows } from "./rows.js" */

const MAPPED_OPCODES = 22;

/**
 * @param {string[]} opcodes
 * @param {Rows["pairs"][]} pairs Commonest first.
 */
function heatMap(opcodes, pairs) {
  const byFirst = Map.groupBy(pairs, (pair) => pair.first);
  /** @param {Rows["pairs"] | undefined} pair */
  const cell = (pair) => {
    if (!pair) return el("td");
    const lines = [
      `${count(pair.count)} times, ${hundredths(pair.count_percent ?? 0)} of all pairs`,
      `${percent(pair.fall_through / pair.count)} of them without a jump`,
    ];
    const element = el("td", { className: "ran", ariaLabel: count(pair.count), onpointerleave: hideTip });
    element.onpointermove = (pointer) =>
      showTip(pointer, { title: `${pair.first} then ${pair.second}`, lines });
    return withShare(element, Math.sqrt(pair.count / pairs[0].count));
  };
  /**
   * @param {string} scope
   * @param {string} opcode
   */
  const heading = (scope, opcode) => el("th", { scope }, el("code", "clip", opcode));
  const rows = opcodes.map((first) => {
    const cells = opcodes.map((second) => cell(byFirst.get(first)?.find((pair) => pair.second === second)));
    return el("tr", "", heading("row", first), cells);
  });
  const head = el(
    "tr",
    "",
    el("td"),
    opcodes.map((opcode) => heading("col", opcode)),
  );
  const table = el(
    "table",
    { ariaLabel: "Heat map of opcode pairs" },
    el("thead", "", head),
    el("tbody", "", rows),
  );
  const scale = el("p", "scale soft", "rare", el("span"), `${count(pairs[0].count)} times`);
  return el("div", "heat-map", table, scale);
}

/** @param {Data} data */
export function opcodesView(data) {
  const opcodes = rowsOf(data, "opcodes");
  const pairs = rowsOf(data, "pairs");
  if (opcodes.length === 0) return { element: empty("No sample or count has an opcode.") };
  const mapped = opcodes.slice(0, MAPPED_OPCODES).map((row) => row.opcode);
  const scope = mapped.length < opcodes.length ? `, for the ${mapped.length} most frequent` : "";
  const beside = pairs.length > 0 && el("span", "soft", `A row's opcode, then a column's${scope}`);
  const element = el(
    "div",
    "sheet",
    tableCard(
      "Opcodes",
      opcodes,
      [
        codes("Opcode", "opcode"),
        figures("Dispatches %", "count_percent", hundredths, "bar"),
        figures("Dispatches", "count", count),
        figures("Time %", "self_percent", hundredths, "bar"),
        figures("Time", "self_ns", duration),
      ],
      "half",
    ),
    card(
      { title: "Heat map of pairs", className: "half", beside },
      pairs.length > 0
        ? heatMap(mapped, pairs)
        : empty(whyEmpty(data, "pairs", "No opcode ran after another.")),
    ),
    tableCard("Pairs", pairs, [
      codes("First", "first"),
      codes("Second", "second"),
      figures("Share", "count_percent", hundredths, "bar"),
      figures("Count", "count", count),
      figures("Without a jump", "fall_through", count),
    ]),
  );
  return { element };
}
