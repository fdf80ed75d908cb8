// The first view: what ran, what is missing, and the line, function, opcode and core that took the time.

import { hundredths } from "./columns.js";
import { card, el, empty, facts, link } from "./dom.js";
import { count, duration, peak, place, plural, roughly } from "./format.js";
import { sum } from "./numbers.js";
import { byTime, lineEntries, ranking } from "./ranking.js";
import { address, functionAddress, lineAddress, threadAddress } from "./route.js";
import { rowsOf, threadTitle } from "./rows.js";

/** @import { Data } from "./data.js" */
/** @import { Entry } from "./ranking.js" */

const OVERVIEW_ROWS = 5;

/** @param {(string | false | null)[]} parts */
const dotted = (parts) => parts.filter(Boolean).join(" · ");

/** @param {Data} data */
export function profileTitle(data) {
  const names = new Set(rowsOf(data, "runs").map((run) => run.process ?? "profile"));
  return names.size > 1 ? `${count(names.size)} programs` : ([...names][0] ?? "profile");
}

/** @param {Data} data */
function circumstances(data) {
  const runs = rowsOf(data, "runs");
  /** @param {(run: (typeof runs)[0]) => string | null} fact */
  const shared = (fact) => (new Set(runs.map(fact)).size === 1 ? fact(runs[0]) : null);
  const style = /** @type {const} */ ({ dateStyle: "medium", timeStyle: "short" });
  return dotted([
    runs.length > 1 && `${plural(runs.length, "run")}, merged`,
    shared((run) => `level ${run.levels}`),
    shared((run) => `${count(run.rate_hz)} Hz`),
    shared((run) => run.host),
    shared((run) => run.labels),
    runs[0]?.started_unix_ms > 0 && new Date(runs[0].started_unix_ms).toLocaleString(undefined, style),
  ]);
}

/** @param {Data} data */
function headline(data) {
  const { wall_ns, cpu_ns, samples, calls, bytecodes } = data.totals;
  /** @param {string} name */
  const highest = (name) => {
    const marks = rowsOf(data, "watermarks").filter((mark) => mark.name === name);
    return marks.length > 0 && peak(marks.reduce((a, b) => (b.peak > a.peak ? b : a)));
  };
  const threads = rowsOf(data, "threads").length;
  const onOne =
    threads > 1 && rowsOf(data, "watermarks").every((mark) => mark.name !== "heap" || mark.thread);
  const list = facts([
    ["Duration", duration(sum(rowsOf(data, "runs"), (run) => run.duration_ns))],
    [`Time on ${plural(threads, "thread")}`, threads > 1 && duration(wall_ns)],
    ["CPU time", cpu_ns !== null && duration(cpu_ns)],
    ["Samples", count(samples)],
    ["Calls", calls !== null && roughly(calls)],
    ["Bytecodes", bytecodes !== null && roughly(bytecodes)],
    [onOne ? "Peak heap, one thread" : "Peak heap", highest("heap")],
    ["Deepest stack", highest("stack")],
  ]);
  const cost = data.probe_cost && el("p", "soft", `The probes cost ${data.probe_cost}.`);
  return el("section", "card headline", el("p", "soft", circumstances(data)), list, cost);
}

/**
 * @param {string} title
 * @param {[string, string]} more The view that has the rest, and the link's text.
 * @param {Entry[]} entries
 * @param {string} otherwise
 */
function rankedCard(title, [view, text], entries, otherwise) {
  const beside = entries.length > 0 && link(address(view), "end", `${text} →`);
  return card({ title, className: "half", beside }, entries.length > 0 ? ranking(entries) : empty(otherwise));
}

/** @param {Data} data */
function functionEntries(data) {
  const hottest = rowsOf(data, "functions")
    .slice(0, OVERVIEW_ROWS)
    .filter((row) => row.self_ns > 0);
  return hottest.map((row) => ({
    ...byTime(row),
    label: row.name,
    detail: dotted([place(row), row.calls !== null && plural(row.calls, "call")]),
    href: functionAddress(row),
  }));
}

/** @param {Data} data */
function opcodeEntries(data) {
  const opcodes = rowsOf(data, "opcodes").slice(0, OVERVIEW_ROWS);
  return opcodes.map((row) => ({
    ...(row.count === null
      ? { ...byTime(row), detail: plural(row.samples, "sample") }
      : {
          figure: hundredths(row.count_percent ?? 0),
          aside: roughly(row.count),
          size: row.count,
          detail: row.self_percent === null ? "" : `${hundredths(row.self_percent)} of the time`,
        }),
    label: el("code", "", row.opcode),
    href: address("opcodes"),
  }));
}

/** @param {Data} data */
function threadEntries(data) {
  const threads = rowsOf(data, "threads").map((row) => ({ row, size: row.cpu_ns ?? row.wall_ns }));
  const busiest = threads.sort((a, b) => b.size - a.size).slice(0, OVERVIEW_ROWS);
  return busiest.map(({ row, size }) => ({
    label: threadTitle({ name: row.thread, labels: row.labels }),
    detail: dotted([row.core !== null && `core ${row.core}`, plural(row.samples, "sample")]),
    figure: duration(size),
    aside: row.cpu_percent === null ? "" : `${hundredths(row.cpu_percent)} on the CPU`,
    size,
    href: threadAddress(data, row),
  }));
}

/** @param {Data} data */
function adviceCard(data) {
  const findings = rowsOf(data, "advice").map((row) => {
    const evidence = el(
      "p",
      "soft",
      `${row.evidence} `,
      row.file !== null && link(lineAddress(data, row), "", place(row)),
    );
    return el("li", "", el("span", "tag", row.kind), el("div", "", el("p", "", row.advice), evidence));
  });
  return findings.length > 0 && card({ title: "Advice" }, el("ul", "advice", findings));
}

/** @param {Data} data */
export function overviewView(data) {
  const notes = [...data.notes, ...data.omissions].map((note) => el("li", "", note));
  const lines = lineEntries(data, rowsOf(data, "lines"), OVERVIEW_ROWS);
  const opcodes = data.totals.bytecodes === null ? "Hottest opcodes" : "Most frequent opcodes";
  const element = el(
    "div",
    "sheet",
    headline(data),
    notes.length > 0 && el("ul", { className: "notes", ariaLabel: "What is missing" }, notes),
    rankedCard("Hottest lines", ["source", "Source"], lines, "No sample has a line."),
    rankedCard(
      "Hottest functions",
      ["flame", "Flame graph"],
      functionEntries(data),
      "No function was sampled.",
    ),
    rankedCard(opcodes, ["opcodes", "Opcodes"], opcodeEntries(data), "No sample has an opcode."),
    rankedCard("Busiest threads", ["threads", "Threads"], threadEntries(data), "No thread was profiled."),
    adviceCard(data),
  );
  return { element };
}
