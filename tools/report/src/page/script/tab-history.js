// The flight recorder, and the log.

import { codes, figures, lineColumn, tableCard, words } from "./columns.js";
import { menu } from "./controls.js";
import { card, el, empty, fill } from "./dom.js";
import { count, duration, moment, plural } from "./format.js";
import { rowsOf, whyEmpty } from "./rows.js";
import { DataTable } from "./table.js";

/** @import { Data } from "./data.js" */
/** @import { Rows } from "./rows.js" */

/** @param {Rows["history"]} record */
function recorderTitle({ thread, core, reason, saved_ns }) {
  return `${thread}${core === null ? "" : ` on core ${core}`}: ${reason}, at ${duration(saved_ns)}`;
}

/**
 * Each recorder's records, newest first. Those saved for some other reason than the end of the run lead.
 * @param {Rows["history"][]} records Each recorder's are numbered up to -1.
 */
function recordersOf(records) {
  let ordinal = 0;
  const recorders = [...Map.groupBy(records, ({ number }) => (number === -1 ? ordinal++ : ordinal)).values()];
  recorders.forEach((own) => own.reverse());
  return recorders.sort(([a], [b]) => Number(a.reason === "end") - Number(b.reason === "end"));
}

/** @param {Data} data */
function recorderCard(data) {
  const title = "Flight recorder";
  const recorders = recordersOf(rowsOf(data, "history"));
  if (recorders.length === 0) return card({ title }, empty(whyEmpty(data, "history", "It has no records.")));
  const body = el("div");
  const size = el("span", "soft");
  /** @param {Rows["history"][]} records */
  const show = (records) => {
    const table = new DataTable(
      title,
      records,
      [
        figures("#", "number", count),
        figures("Bytecodes", "bytecodes", count),
        {
          ...words("Event", "event"),
          cell: ({ event }) => el("span", event === "bytecode" ? "soft" : "tag", event),
        },
        words("Function", "function"),
        words("Receiver", "receiver"),
        figures("pc", "pc", String),
        codes("Opcode", "opcode"),
        lineColumn(data),
        codes("Word 0", "word0"),
        codes("Word 1", "word1"),
        words("Detail", "detail", "wrap"),
      ],
      { firstRows: 50 },
    );
    fill(body, table.element);
    fill(size, `${plural(records.length, "record")}, newest first`);
  };
  show(recorders[0]);
  /** @type {[string, string][]} */
  const choices = recorders.map(([last], index) => [String(index), recorderTitle(last)]);
  return card(
    { title, beside: [menu("Recorder", choices, (index) => show(recorders[Number(index)])), size] },
    body,
  );
}

/** @param {Data} data */
export function historyView(data) {
  const log = tableCard("Log", rowsOf(data, "logs"), [
    figures("Time", "time_ns", (ns) => moment(ns, 1e6)),
    words("Thread", "thread"),
    words("Priority", "priority"),
    lineColumn(data),
    words("Message", "message", "wrap"),
  ]);
  return { element: el("div", "sheet", log, recorderCard(data)) };
}
