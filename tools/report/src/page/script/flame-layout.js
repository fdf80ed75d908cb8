// Where the frames of a zoomed flame graph go.

import { bisect } from "./numbers.js";

/** @import { Branch } from "./branch.js" */

/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {number} x
 * @property {number} width
 * @property {number} [rest] The width of the children that are too narrow to draw, together.
 * @property {number} [restX] Where they start.
 */

const NARROWEST_BOX = 1.5;
/** How many boxes are placed before anything scrolls to them. */
const EAGER_BOXES = 110_000;

export class FlameLayout {
  #boxes = 0;
  #scale;
  #complete = false;

  /**
   * @param {Branch} zoomed The branch that fills the width, as its ancestors do.
   * @param {number} width
   */
  constructor(zoomed, width) {
    this.#scale = width / zoomed.value;
    /** @type {Box[][]} */
    this.rows = zoomed.path().map((branch) => [{ branch, x: 0, width }]);
  }

  /**
   * Places at least this many rows, if there are so many.
   * @param {number} rows
   */
  extend(rows) {
    while (!this.#complete && (this.rows.length < rows || this.#boxes < EAGER_BOXES)) {
      /** @type {Box[]} */
      const row = [];
      for (const box of this.rows[this.rows.length - 1]) this.#placeChildren(box, row);
      this.#boxes += row.length;
      this.#complete = row.length === 0;
      if (!this.#complete) this.rows.push(row);
    }
  }

  /**
   * @param {Box} box
   * @param {Box[]} row
   */
  #placeChildren(box, row) {
    let { x } = box;
    let rest = 0;
    for (const branch of box.branch.children) {
      const width = branch.value * this.#scale;
      if (width < NARROWEST_BOX) {
        rest += width;
      } else {
        row.push({ branch, x, width });
        x += width;
      }
    }
    box.restX = x;
    box.rest = rest;
  }

  /**
   * @param {number} depth
   * @param {number} x
   * @returns {Box | undefined}
   */
  at(depth, x) {
    const row = this.rows[depth] ?? [];
    const box = row[bisect(0, row.length, (index) => row[index].x > x) - 1];
    return box && x < box.x + box.width ? box : undefined;
  }

  /**
   * The branch that is `steps` to the right of one: in its row, or among its siblings if it is not drawn.
   * @param {Branch} branch
   * @param {number} steps
   * @returns {Branch | undefined}
   */
  beside(branch, steps) {
    const drawn = (this.rows[branch.depth] ?? []).map((box) => box.branch);
    const row = drawn.includes(branch) ? drawn : (branch.parent?.children ?? []);
    return row[row.indexOf(branch) + steps];
  }

  /**
   * The heaviest child of a branch that is drawn, or else its heaviest.
   * @param {Branch} branch
   */
  below(branch) {
    const drawn = this.rows[branch.depth + 1]?.find((box) => box.branch.parent === branch);
    return drawn?.branch ?? branch.children.at(0);
  }
}
