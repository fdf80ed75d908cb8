// The table of functions, beside the callers and callees of the chosen one.

import { figures, hundredths } from "./columns.js";
import { searchBox, type } from "./controls.js";
import { card, el, empty } from "./dom.js";
import { count, duration, place } from "./format.js";
import { Inspector } from "./inspector.js";
import { functionAddress } from "./route.js";
import { isSame, rowsOf } from "./rows.js";
import { DataTable } from "./table.js";

/** @import { Data } from "./data.js" */
/** @import { View } from "./route.js" */
/** @import { Rows } from "./rows.js" */
/** @import { Column } from "./table.js" */

/** @type {Column<Rows["functions"]>[]} */
const FUNCTION_COLUMNS = [
  {
    title: "Function",
    value: (row) => row.name,
    cell: (row) => [el("span", "name", row.name), " ", el("span", "soft", place(row))],
    style: "wide",
  },
  figures("Self %", "self_percent", hundredths, "bar"),
  figures("Self", "self_ns", duration),
  figures("Total %", "total_percent", hundredths, "bar"),
  figures("Total", "total_ns", duration),
  figures("Self CPU", "self_cpu_ns", duration),
  figures("Calls", "calls", count),
  figures("Median", "p50_ns", duration),
  figures("p99", "p99_ns", duration),
  figures("Max", "max_ns", duration),
];

/**
 * @param {Data} data
 * @returns {View}
 */
export function functionsView(data) {
  const rows = rowsOf(data, "functions");
  if (rows.length === 0) return { element: empty("No function was sampled or counted.") };
  const inspector = new Inspector(data);
  const table = new DataTable("Functions", rows, FUNCTION_COLUMNS, {
    firstRows: 100,
    onSelect(row) {
      inspector.show(row);
      history.replaceState(null, "", functionAddress(row));
    },
  });
  const search = searchBox("Search functions", (matches) => {
    table.show(matches ? rows.filter(matches) : rows);
  });
  const beside = [el("span", "soft", count(rows.length)), search];
  let chosen = false;
  return {
    element: el(
      "div",
      "panes",
      card({ title: "Functions", className: "grow", beside }, table.element),
      inspector.element,
    ),
    show(parameters) {
      const [name, file, line] = ["name", "file", "line"].map((key) => parameters.get(key));
      if (name === null && chosen) return;
      chosen = true;
      const wanted = { name: name ?? "", file, line: line === null ? null : Number(line) };
      const row = name === null ? rows[0] : rows.find((each) => isSame(each, wanted));
      if (search.value) type(search, "");
      if (row) table.select(row, true);
      else inspector.show(wanted);
    },
  };
}
