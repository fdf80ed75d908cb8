// The call tree, and the weighed stacks of it that a choice of metric, threads and range leaves.

import { bisect } from "./numbers.js";

/** @import { Data, Lane } from "./data.js" */

/** @typedef {{ start: number, end: number }} Period Nanoseconds since the start of the run. */

/** @typedef {{ node: Int32Array, value: Float64Array }} Stacks Leaves in preorder, and their weights. */

/** @typedef {(node: number, value: number) => void} Weigh */

/** @typedef {Lane & { start: Float64Array, end: Float64Array }} Slices A lane, with the times of its slices. */

export class CallTree {
  #data;
  #sums;
  #touched;

  /** @param {Data} data */
  constructor(data) {
    const { depth, frame } = data.tree;
    this.#data = data;
    this.#sums = new Float64Array(depth.length);
    this.#touched = new Int32Array(depth.length);
    this.frames = data.frames;
    this.frame = new Int32Array(frame);
    this.parent = new Int32Array(depth.length);
    /** The first node after each one that is not its descendant. */
    this.after = new Int32Array(depth.length);

    const lastAtDepth = new Int32Array(depth.length);
    for (let node = 1; node < depth.length; node++) {
      this.parent[node] = lastAtDepth[depth[node] - 1];
      lastAtDepth[depth[node]] = node;
    }
    for (let node = depth.length - 1; node >= 0; node--) {
      this.after[node] ||= node + 1;
      this.after[this.parent[node]] ||= this.after[node];
    }

    /** @type {Map<number, Slices>} */
    this.lanes = new Map(data.timeline.lanes.map((lane) => [lane.thread, withTimes(lane)]));
  }

  /**
   * @param {string} metric
   * @param {number[]} threads
   * @param {Period | undefined} range Only `wall` and `cpu` can have one.
   * @returns {Stacks}
   */
  stacks(metric, threads, range) {
    const sums = this.#sums;
    const touched = this.#touched;
    let length = 0;
    /** @type {Weigh} */
    const weigh = (node, value) => {
      if (value > 0 && sums[node] === 0) touched[length++] = node;
      sums[node] += value;
    };
    for (const thread of threads) {
      if (range) this.#weighRange(metric, thread, range, weigh);
      else this.#weighRun(metric, thread, weigh);
    }
    const node = touched.slice(0, length).sort();
    const value = new Float64Array(length);
    for (let at = 0; at < length; at++) {
      value[at] = sums[node[at]];
      sums[node[at]] = 0;
    }
    return { node, value };
  }

  /**
   * @param {string} metric
   * @param {number} thread
   * @param {Weigh} weigh
   */
  #weighRun(metric, thread, weigh) {
    const rows = this.#data.tree.weights.find((weights) => weights.metric === metric);
    if (!rows) return;
    let at = bisect(0, rows.thread.length, (row) => rows.thread[row] >= thread);
    for (; rows.thread[at] === thread; at++) weigh(rows.node[at], rows.value[at]);
  }

  /**
   * @param {string} metric
   * @param {number} thread
   * @param {Period} range
   * @param {Weigh} weigh
   */
  #weighRange(metric, thread, { start, end }, weigh) {
    const lane = this.lanes.get(thread);
    if (!lane) return;
    for (let at = sliceAt(lane, start); lane.start[at] < end; at++) {
      const inside = Math.min(lane.end[at], end) - Math.max(lane.start[at], start);
      weigh(lane.node[at], metric === "cpu" ? (inside * lane.cpu[at]) / lane.wall[at] : inside);
    }
  }

  /**
   * For each node, whether it or one of its callers has a marked frame.
   * @param {Uint8Array} marked
   */
  reaching(marked) {
    const { frame, parent } = this;
    const reaches = new Uint8Array(frame.length);
    for (let node = 1; node < frame.length; node++)
      reaches[node] = marked[frame[node]] | reaches[parent[node]];
    return reaches;
  }
}

/**
 * @param {Lane} lane
 * @returns {Slices}
 */
function withTimes(lane) {
  const start = new Float64Array(lane.wall.length);
  const end = new Float64Array(lane.wall.length);
  for (let at = 0, time = 0; at < end.length; at++) {
    start[at] = time += lane.gap[at];
    end[at] = time += lane.wall[at];
  }
  return { ...lane, start, end };
}

/**
 * The first slice that ends after `time`.
 * @param {Slices} lane
 * @param {number} time
 */
export const sliceAt = (lane, time) => bisect(0, lane.end.length, (at) => lane.end[at] > time);
