// The profile, as `data.rs` wrote it into the page.

/**
 * @typedef {object} Named A function is known by its name and the place of its definition.
 * @property {string} name
 * @property {string | null} file
 * @property {number | null} line
 */

/** @typedef {Named & { kind: "Guest" | "Block" | "Native" | "Zone" | "Marker" }} Frame */

/** @typedef {{ id: number, name: string, labels: string | null, core: number | null }} Thread */

/** @typedef {{ metric: string, thread: number[], node: number[], value: number[] }} Weights */

/**
 * @typedef {object} Lane One thread's slices of time.
 * @property {number} thread
 * @property {number[]} gap
 * @property {number[]} wall
 * @property {number[]} cpu
 * @property {number[]} node
 * @property {number[]} phase
 */

/**
 * @typedef {object} Span A long call of `frame`, or a long stay in `phase`.
 * @property {number} thread
 * @property {number} depth
 * @property {number} start
 * @property {number} duration
 * @property {number} [frame]
 * @property {number} [phase]
 */

/** @typedef {{ name: string, thread: number | null, time: number[], value: number[] }} Curve */

/** @typedef {{ function: string, pc: number, opcode: string, count: number | null, self_ns: number }} Site */

/** @typedef {{ line: number, text: string | null, hits: number | null, self_ns: number, sites: Site[] }} ListedLine */

/**
 * @typedef {object} Listing
 * @property {string} file
 * @property {string | null} function The one function that is listed, for generated code.
 * @property {boolean} has_text
 * @property {number} self_ns
 * @property {[number, number] | null} coverage How many lines ran, and how many could have.
 * @property {ListedLine[]} lines
 */

/**
 * @typedef {object} Totals
 * @property {number} wall_ns
 * @property {number | null} cpu_ns
 * @property {number} samples
 * @property {number | null} calls
 * @property {number | null} bytecodes
 */

/**
 * @typedef {object} Data
 * @property {Totals} totals
 * @property {string} cost_unit
 * @property {string | null} probe_cost
 * @property {Thread[]} threads
 * @property {Frame[]} frames
 * @property {{ depth: number[], frame: number[], weights: Weights[] }} tree
 * @property {{ phases: (string | null)[], lanes: Lane[], spans: Span[], curves: Curve[] }} timeline
 * @property {Record<string, { keys: string[], cells: unknown[][], unavailable: string | null }>} tables
 * @property {Listing[]} listings
 * @property {string[]} notes
 * @property {string[]} omissions
 */

/**
 * @param {string} packed Gzipped JSON in base 64.
 * @returns {Promise<Data>}
 */
export function unpack(packed) {
  const gzipped = Uint8Array.fromBase64(packed);
  return new Response(new Blob([gzipped]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
