// The timeline: its axis and rows, zooming it, and selecting a range with the pointer or the keys.

import { onKeys } from "./dom.js";
import { moment } from "./format.js";
import { bisect, clamp } from "./numbers.js";
import { Surface } from "./surface.js";
import { xOf } from "./timeline-rows.js";
import { hideTip, showTip } from "./tooltip.js";

/** @import { Period } from "./stacks.js" */
/** @import { Scale, TimelineRow } from "./timeline-rows.js" */

/**
 * @typedef {object} TimelineOwner
 * @property {() => void} changed The range or the zoom has changed.
 * @property {(thread: number) => void} threadChosen
 */

const AXIS_HEIGHT = 22;
/** A pointer that moves fewer pixels than this has clicked, not dragged. */
const CLICK_SLACK = 3;
const SHORTEST_NS = 10_000;

export class Timeline {
  /** @type {Period | undefined} */
  range;
  /** @type {Scale} */
  #scale;
  /** @type {TimelineRow[]} */
  #rows = [];
  /** Where each row starts, and where the last ends. */
  #tops = [AXIS_HEIGHT];
  /** @type {{ x: number, hasMoved: boolean } | undefined} */
  #drag;
  #surface = new Surface(
    "Timeline. Left and right arrows select a range, with Shift they resize it, and Escape clears it.",
    () => this.#paint(),
    () => this.#view(this.#scale),
  );
  element = this.#surface.element;
  #length;
  #owner;

  /**
   * @param {number} length Of the run, in nanoseconds.
   * @param {TimelineOwner} owner
   */
  constructor(length, owner) {
    this.#length = length;
    this.#owner = owner;
    this.#scale = { start: 0, end: length, left: 0, width: 1 };
    const { canvas } = this.#surface;
    canvas.onpointerdown = (pointer) => {
      if (pointer.button !== 0) return;
      canvas.setPointerCapture(pointer.pointerId);
      this.#drag = { x: this.#surface.locate(pointer).x, hasMoved: false };
    };
    canvas.onpointermove = (pointer) => this.#move(pointer);
    canvas.onpointerup = (pointer) => this.#drag?.hasMoved === false && this.#click(pointer);
    canvas.onlostpointercapture = () => (this.#drag = undefined);
    canvas.addEventListener("wheel", (wheel) => this.#wheel(wheel), { passive: false });
    onKeys(this.element, {
      ArrowLeft: (key) => this.#nudge(-1, key.shiftKey),
      ArrowRight: (key) => this.#nudge(1, key.shiftKey),
      Enter: () => this.zoomToRange(),
      Escape: () => this.reset(),
    });
  }

  get isZoomed() {
    return this.#scale.end - this.#scale.start < this.#length;
  }

  /** @param {TimelineRow[]} rows */
  show(rows) {
    this.#rows = rows;
    this.#tops = [AXIS_HEIGHT];
    rows.forEach((row, index) => this.#tops.push(this.#tops[index] + row.height));
    this.#surface.setDrawingHeight(this.#tops[rows.length]);
    this.element.style.height = `${this.#tops[rows.length]}px`;
    this.#surface.draw();
  }

  zoomToRange() {
    if (this.range) this.#view(this.range);
  }

  reset() {
    this.range = undefined;
    this.#view({ start: 0, end: this.#length });
  }

  /** @param {Period | undefined} range */
  #select(range) {
    this.range = range;
    this.#surface.draw();
    this.#owner.changed();
  }

  /** @param {Period} period */
  #view(period) {
    const length = Math.min(this.#length, Math.max(SHORTEST_NS, period.end - period.start));
    const start = clamp(period.start, 0, this.#length - length);
    const left = this.#surface.width < 520 ? 84 : 116;
    this.#scale = { start, end: start + length, left, width: Math.max(1, this.#surface.width - left) };
    this.#select(this.range);
  }

  /** @param {number} x */
  #timeAt(x) {
    const { start, end, left, width } = this.#scale;
    return start + clamp((x - left) / width, 0, 1) * (end - start);
  }

  /** @param {number} y */
  #rowAt(y) {
    return bisect(0, this.#tops.length, (index) => this.#tops[index] > y) - 1;
  }

  /** @param {MouseEvent} pointer */
  #under(pointer) {
    const { x, y } = this.#surface.locate(pointer);
    const { start, end, left, width } = this.#scale;
    /** @type {TimelineRow | undefined} */
    const row = y < this.#surface.top + AXIS_HEIGHT ? undefined : this.#rows[this.#rowAt(y)];
    if (x < left) return { x, thread: row?.thread };
    return { x, tip: row?.describe(this.#timeAt(x), (end - start) / width) };
  }

  /** @param {MouseEvent} pointer */
  #move(pointer) {
    const { x, tip, thread } = this.#under(pointer);
    const drag = this.#drag;
    this.#surface.canvas.style.cursor =
      x >= this.#scale.left ? "crosshair" : thread === undefined ? "" : "pointer";
    if (!drag) return showTip(pointer, tip);
    drag.hasMoved ||= Math.abs(x - drag.x) > CLICK_SLACK;
    if (!drag.hasMoved) return;
    hideTip();
    const [start, end] = [this.#timeAt(Math.min(x, drag.x)), this.#timeAt(Math.max(x, drag.x))];
    this.#select(start < end ? { start, end } : undefined);
  }

  /** @param {MouseEvent} pointer */
  #click(pointer) {
    const { tip, thread } = this.#under(pointer);
    if (thread === undefined) this.#select(tip?.period);
    else this.#owner.threadChosen(thread);
  }

  /** @param {WheelEvent} wheel */
  #wheel(wheel) {
    const { start, end, width } = this.#scale;
    if (wheel.ctrlKey || wheel.metaKey) {
      const fixed = this.#timeAt(this.#surface.locate(wheel).x);
      const factor = Math.max(1.01 ** clamp(wheel.deltaY, -30, 30), SHORTEST_NS / (end - start));
      this.#view({ start: fixed - (fixed - start) * factor, end: fixed + (end - fixed) * factor });
    } else if (this.isZoomed && Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
      const shift = (wheel.deltaX / width) * (end - start);
      this.#view({ start: start + shift, end: end + shift });
    } else {
      return;
    }
    wheel.preventDefault();
  }

  /**
   * Moves the range, or only its end, by a step. Without one, it selects the tenth at that side.
   * @param {number} direction
   * @param {boolean} onlyEnd
   */
  #nudge(direction, onlyEnd) {
    const view = this.#scale;
    const step = (view.end - view.start) / 20;
    if (!this.range) {
      const start = direction > 0 ? view.start : view.end - 2 * step;
      return this.#select({ start, end: start + 2 * step });
    }
    const { start, end } = this.range;
    const shift = clamp(direction * step, onlyEnd ? (start - end) / 2 : -start, this.#length - end);
    this.#select({ start: onlyEnd ? start : start + shift, end: end + shift });
    if (end + shift > view.end + 1 || (!onlyEnd && start + shift < view.start - 1)) {
      this.#view({ start: view.start + shift, end: view.end + shift });
    }
  }

  #paint() {
    const surface = this.#surface;
    const last = Math.min(this.#rows.length - 1, this.#rowAt(surface.top + surface.height));
    for (let index = Math.max(0, this.#rowAt(surface.top)); index <= last; index++) {
      const { label, note, height } = this.#rows[index];
      const top = this.#tops[index];
      surface.setFont(11);
      this.#rows[index].paint(surface, this.#scale, top);
      if (label === undefined) continue;
      const room = this.#scale.left - 8;
      surface.box("line", 0, top, surface.width, 1);
      if (note) surface.label("text-soft", note, 0, top + height / 2 + 8, room);
      surface.setFont(12, 500);
      surface.label("text", label, 0, top + height / 2 - (note ? 6 : 0), room);
    }
    this.#paintAxis();
    if (this.range) this.#paintRange(this.range);
  }

  #paintAxis() {
    const surface = this.#surface;
    const { start, end, width } = this.#scale;
    const least = (end - start) / Math.max(1, width / 90);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
    surface.box("panel", 0, surface.top - 1, surface.width, AXIS_HEIGHT + 1);
    surface.setFont(11);
    for (let tick = Math.ceil(start / step); tick * step < end; tick++) {
      const x = Math.round(xOf(this.#scale, tick * step));
      const text = moment(tick * step, step);
      surface.box("line-strong", x, surface.top + 4, 1, AXIS_HEIGHT - 4);
      if (x + 60 < surface.width) surface.label("text-soft", text, x + 5, surface.top + 11, 85);
    }
  }

  /** @param {Period} range */
  #paintRange(range) {
    const surface = this.#surface;
    const { top, height, width } = surface;
    const { left } = this.#scale;
    const [from, to] = [range.start, range.end].map((time) =>
      clamp(Math.round(xOf(this.#scale, time)), left, width),
    );
    surface.box("veil", left, top + AXIS_HEIGHT, from - left, height);
    surface.box("veil", to, top + AXIS_HEIGHT, width - to, height);
    surface.box("selection-wash", from, top, to - from, AXIS_HEIGHT);
    for (const x of [from, to - 1]) surface.box("selection", x, top, 1.5, height);
  }
}
