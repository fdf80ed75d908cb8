// The rows of the views. Their keys are those of `opscope report --format json`; null means not measured.

/** @import { Data, Named } from "./data.js" */

/** @typedef {number | null} Figure */
/** @typedef {{ file: string | null, line: Figure }} Placed */
/** @typedef {{ samples: number, self_ns: number, self_percent: Figure }} Sampled */
/** @typedef {Record<"mean_ns" | "min_ns" | "p50_ns" | "p99_ns" | "max_ns", Figure>} Timed */

/**
 * @typedef {object} Rows
 * @property {Named & Sampled & Timed & { total_ns: number, exact: boolean }
 *   & Record<"total_percent" | "self_cpu_ns" | "calls" | "bytecodes", Figure>} functions
 * @property {Placed & Sampled
 *   & { count: Figure, function: string, function_line: Figure, source: string | null }} lines
 * @property {{ caller: string, callee: string, total_ns: number }
 *   & Record<"caller_file" | "callee_file", string | null>
 *   & Record<"count" | "caller_line" | "callee_line", Figure>} calls
 * @property {Sampled & { opcode: string, count: Figure, count_percent: Figure }} opcodes
 * @property {{ first: string, second: string, count: number, count_percent: Figure, fall_through: number }} pairs
 * @property {{ thread: string, labels: string | null, wall_ns: number, samples: number }
 *   & Record<"core" | "cpu_ns" | "cpu_percent" | "bytecodes" | "recorded" | "dropped" | "misuses", Figure>} threads
 * @property {{ name: string, current: number, peak: number, accuracy: string, error: Figure }
 *   & Record<"thread" | "labels" | "stack", string | null>} watermarks
 * @property {Sampled & Timed & { phase: string, entries: Figure }} phases
 * @property {Sampled & { task: string, threads: number }} tasks
 * @property {{ name: string, count: number }} counters
 * @property {Placed & { time_ns: number, thread: string, priority: string, message: string }} logs
 * @property {Placed & { kind: string, evidence: string, advice: string }} advice
 * @property {Record<"process" | "host" | "labels", string | null> & { levels: string, state: string }
 *   & Record<"pid" | "started_unix_ms" | "duration_ns" | "rate_hz", number>} runs
 * @property {Placed & Record<"thread" | "reason" | "event", string> & Record<"core" | "pc", Figure>
 *   & Record<"saved_ns" | "number" | "bytecodes", number>
 *   & Record<"function" | "receiver" | "opcode" | "word0" | "word1" | "detail", string | null>} history
 */

/** @type {Map<string, unknown[]>} */
const rowsByTable = new Map();

/**
 * @template {keyof Rows} Table
 * @param {Data} data
 * @param {Table} table
 */
export function rowsOf(data, table) {
  if (!rowsByTable.has(table)) {
    const { keys, cells } = data.tables[table];
    /** @param {unknown[]} values */
    const named = (values) => {
      /** @type {Record<string, unknown>} */
      const row = {};
      for (let at = 0; at < keys.length; at++) row[keys[at]] = values[at];
      return row;
    };
    rowsByTable.set(table, cells.map(named));
  }
  return /** @type {Rows[Table][]} */ (rowsByTable.get(table));
}

/**
 * Why a table has no rows, as a sentence with its options set as code.
 * @param {Data} data
 * @param {keyof Rows} table
 * @param {string} otherwise What to say if it could have had some.
 */
export function whyEmpty(data, table, otherwise) {
  const cause = data.tables[table].unavailable;
  return cause ? `${cause[0].toUpperCase()}${cause.slice(1).replace(/--\S+ \S+/, "`$&`")}.` : otherwise;
}

/**
 * @param {Named} a
 * @param {Named} b
 */
export const isSame = (a, b) => a.name === b.name && a.file === b.file && a.line === b.line;

/** @param {{ name: string, labels: string | null }} thread */
export const threadTitle = ({ name, labels }) => (labels ? `${name} (${labels})` : name);
