// The runtime's side of a profile: threads, watermarks, phases, tasks, counters and runs.

import { figures, hundredths, tableCard, TIME_COLUMNS, words } from "./columns.js";
import { el, empty, link } from "./dom.js";
import { count, duration, peak, watermarkFormat } from "./format.js";
import { threadAddress } from "./route.js";
import { rowsOf } from "./rows.js";

/** @import { Data } from "./data.js" */

/** @param {Data} data */
export function threadsView(data) {
  if (rowsOf(data, "runs").length === 0) return { element: empty("This profile has no run.") };
  const tasks = rowsOf(data, "tasks");
  const element = el(
    "div",
    "sheet",
    tableCard("Threads", rowsOf(data, "threads"), [
      {
        title: "Thread",
        value: (row) => row.thread,
        cell: (row) => link(threadAddress(data, row), "name", row.thread),
      },
      words("Labels", "labels", "wrap"),
      figures("Core", "core", String),
      figures("Wall time", "wall_ns", duration),
      figures("CPU time", "cpu_ns", duration),
      { ...figures("On the CPU", "cpu_percent", hundredths, "bar"), full: 100 },
      figures("Samples", "samples", count),
      figures("Bytecodes", "bytecodes", count),
      figures("Records", "recorded", count),
      figures("Dropped", "dropped", count),
      figures("Misuses", "misuses", count),
    ]),
    tableCard("Watermarks", rowsOf(data, "watermarks"), [
      words("Watermark", "name"),
      { title: "Thread", value: (row) => row.thread ?? "all together" },
      words("Labels", "labels", "wrap"),
      { ...figures("Last", "current", count), cell: (row) => watermarkFormat(row.name)(row.current) },
      { ...figures("Peak", "peak", count), cell: peak },
      words("Stack at the peak", "stack", "wide"),
    ]),
    tableCard(
      "Phases",
      rowsOf(data, "phases"),
      [
        words("Phase", "phase"),
        ...TIME_COLUMNS,
        figures("Entries", "entries", count),
        figures("Min", "min_ns", duration),
        figures("Mean", "mean_ns", duration),
        figures("Max", "max_ns", duration),
      ],
      "half",
    ),
    tableCard(
      "Counters",
      rowsOf(data, "counters"),
      [words("Counter", "name"), figures("Count", "count", count)],
      "half",
    ),
    tasks.some((row) => row.task !== "[none]") &&
      tableCard("Tasks", tasks, [
        words("Task", "task"),
        ...TIME_COLUMNS,
        figures("Threads", "threads", count),
      ]),
    tableCard("Runs", rowsOf(data, "runs"), [
      words("Process", "process"),
      words("Host", "host"),
      words("Labels", "labels", "wrap"),
      words("Levels", "levels"),
      words("State", "state"),
      figures("PID", "pid", String),
      figures("Rate", "rate_hz", (rate) => `${count(rate)} Hz`),
      figures("Duration", "duration_ns", duration),
    ]),
  );
  return { element };
}
