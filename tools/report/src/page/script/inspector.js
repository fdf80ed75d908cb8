// The pane beside the flame graph and the functions: one function's figures, lines, callers and callees.

import { hundredths } from "./columns.js";
import { disclosure, el, empty, facts, fill, link } from "./dom.js";
import { count, duration, place, plural } from "./format.js";
import { lineEntries, ranking } from "./ranking.js";
import { address, functionAddress, lineAddress } from "./route.js";
import { isSame, rowsOf } from "./rows.js";

/** @import { Data, Named } from "./data.js" */
/** @import { Entry } from "./ranking.js" */
/** @import { Figure, Rows } from "./rows.js" */

const INSPECTED_LINES = 5;
const INSPECTED_CALLS = 8;

/** @param {Rows["calls"]} call */
const callerOf = (call) => ({ name: call.caller, file: call.caller_file, line: call.caller_line });
/** @param {Rows["calls"]} call */
const calleeOf = (call) => ({ name: call.callee, file: call.callee_file, line: call.callee_line });

/**
 * @param {string} title
 * @param {Entry[]} entries
 */
function rankedSection(title, entries) {
  if (entries.length === 0) return [];
  const rest = entries.length - INSPECTED_CALLS;
  const summary = el("summary", "soft", `${count(rest)} more`);
  const more = disclosure(summary, () => ranking(entries.slice(INSPECTED_CALLS)));
  return [el("h3", "", title), ranking(entries.slice(0, INSPECTED_CALLS)), rest > 0 && more];
}

/**
 * @param {number} ns
 * @param {Figure} share
 */
const withPercent = (ns, share) => duration(ns) + (share === null ? "" : ` · ${hundredths(share)}`);

export class Inspector {
  element = el("aside", { className: "card side inspector", ariaLabel: "The chosen function" });
  #data;
  /** @type {Named | undefined | null} */
  #shown = null;

  /** @param {Data} data */
  constructor(data) {
    this.#data = data;
  }

  /** @param {Named | undefined} named Without one, it shows the hottest lines of all. */
  show(named) {
    if (named === this.#shown) return;
    this.#shown = named;
    const row = named && rowsOf(this.#data, "functions").find((each) => isSame(each, named));
    fill(this.element, row ? this.#describe(row) : this.#introduce(named)).scrollTop = 0;
  }

  /** @param {Named | undefined} named */
  #introduce(named) {
    if (named) return [el("h2", "", named.name), empty("The page has no further figures for this frame.")];
    const lines = lineEntries(this.#data, rowsOf(this.#data, "lines"), 2 * INSPECTED_LINES);
    const hint = "Choose a frame for its lines, callers and callees.";
    if (lines.length === 0) return [empty(hint)];
    return [el("h2", "", "Hottest lines"), el("p", "soft", `Of the whole run. ${hint}`), ranking(lines)];
  }

  /** @param {Rows["functions"]} row */
  #describe(row) {
    const data = this.#data;
    const lines = rowsOf(data, "lines").filter((line) =>
      isSame(row, { name: line.function, file: line.file, line: line.function_line }),
    );
    const source = lineAddress(data, row);
    return [
      el("h2", "", row.name),
      el(
        "p",
        "links",
        row.file !== null && link(source, source ? "" : "soft", place(row)),
        link(address("flame", { search: row.name }), "", "Find in the flame graph"),
      ),
      el("h3", "", `Whole run, ${row.exact ? "timed exactly" : "sampled"}`),
      facts([
        ["Self", withPercent(row.self_ns, row.self_percent)],
        ["Total", withPercent(row.total_ns, row.total_percent)],
        ["Calls", row.calls !== null && count(row.calls)],
        ["Bytecodes", row.bytecodes !== null && count(row.bytecodes)],
        ["Shortest call", row.min_ns !== null && duration(row.min_ns)],
        ["Mean call", row.mean_ns !== null && duration(row.mean_ns)],
        ["Median call", row.p50_ns !== null && duration(row.p50_ns)],
        ["Longest call", row.max_ns !== null && duration(row.max_ns)],
      ]),
      ...rankedSection("Hottest lines", lineEntries(data, lines, INSPECTED_LINES)),
      ...rankedSection("Callers", this.#neighbours(row, calleeOf, callerOf)),
      ...rankedSection("Callees", this.#neighbours(row, callerOf, calleeOf)),
    ];
  }

  /**
   * The far ends of the calls that have `named` at their near end.
   * @param {Named} named
   * @param {typeof callerOf} near
   * @param {typeof callerOf} far
   * @returns {Entry[]}
   */
  #neighbours(named, near, far) {
    const calls = rowsOf(this.#data, "calls").filter((call) => isSame(near(call), named));
    calls.sort((a, b) => b.total_ns - a.total_ns);
    return calls.map((call) => ({
      label: far(call).name,
      detail: place(far(call)),
      figure: call.total_ns > 0 ? duration(call.total_ns) : "no samples",
      aside: call.count === null ? "" : plural(call.count, "call"),
      size: call.total_ns,
      href: functionAddress(far(call)),
    }));
  }
}
