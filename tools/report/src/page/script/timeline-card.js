// The timeline with its heading: which rows it has, the key to its colours, and its buttons.

import { button, legend, toggle } from "./controls.js";
import { card, el, fill } from "./dom.js";
import { duration, moment } from "./format.js";
import { largest } from "./numbers.js";
import { Timeline } from "./timeline.js";
import { activityRow, curveRow, phaseShade, spanRow } from "./timeline-rows.js";

/** @import { Data, Span, Thread } from "./data.js" */
/** @import { CallTree } from "./stacks.js" */
/** @import { TimelineOwner } from "./timeline.js" */

/** More phases than this would crowd the heading. The tooltip names them all. */
const PHASES_IN_LEGEND = 6;

export class TimelineCard {
  #data;
  #tree;
  #spans;
  #timeline;
  /** @type {Thread[]} */
  #threads = [];
  #showsCalls = false;
  #hint = el("span", { role: "status" });
  #zoom = button("Zoom to range", () => this.#act(() => this.#timeline.zoomToRange()));
  #reset = button("Whole run", () => this.#act(() => this.#timeline.reset()));

  /**
   * @param {Data} data
   * @param {CallTree} tree
   * @param {TimelineOwner} owner
   */
  constructor(data, tree, owner) {
    const { phases, spans, curves } = data.timeline;
    this.#data = data;
    this.#tree = tree;
    this.#spans = Map.groupBy(spans, (span) => span.thread);
    const length = Math.max(
      largest(tree.lanes.values(), (lane) => lane.end.at(-1)),
      largest(spans, (span) => span.start + span.duration),
      largest(curves, (curve) => curve.time.at(-1)),
    );
    const changed = () => {
      this.#describe();
      owner.changed();
    };
    this.#timeline = new Timeline(Math.max(1, length), { ...owner, changed });

    /** @type {[string, string][]} */
    const key = phases.slice(0, PHASES_IN_LEGEND).map((name, phase) => [phaseShade(phase), name ?? "guest"]);
    if (data.totals.cpu_ns !== null) key.push(["quiet", "off CPU"]);
    const calls = toggle("Long calls", (on) => {
      this.#showsCalls = on;
      this.show(this.#threads);
    });
    calls.hidden = spans.every((span) => span.frame === undefined);
    const beside = [this.#hint, this.#zoom, this.#reset, el("span", "end"), legend(key), calls];
    this.element = card({ title: "Timeline", className: "timeline", beside }, this.#timeline.element);
    this.#describe();
  }

  get range() {
    return this.#timeline.range;
  }

  /** @param {Thread[]} threads */
  show(threads) {
    this.#threads = threads;
    const shown = new Set(threads.map(({ id }) => id));
    const curves = this.#data.timeline.curves.filter(({ thread }) => thread === null || shown.has(thread));
    const watermarks = [...Map.groupBy(curves, ({ name }) => name).values()];
    this.#timeline.show([
      ...threads.flatMap((thread) => this.#rowsOf(thread)),
      ...watermarks.map((own) => curveRow(this.#data, own)),
    ]);
  }

  /** @param {Thread} thread */
  #rowsOf(thread) {
    const lane = this.#tree.lanes.get(thread.id);
    if (!lane) return [];
    /** @param {Span} span */
    const level = (span) => (span.frame === undefined ? span.depth - 2 ** 32 : span.depth);
    const spans = (this.#spans.get(thread.id) ?? []).filter((span) => this.#showsCalls || level(span) < 0);
    const levels = [...Map.groupBy(spans, level)].sort(([a], [b]) => a - b);
    const activity = activityRow(this.#data, this.#tree, thread, lane);
    return [activity, ...levels.map(([, own]) => spanRow(this.#data, own))];
  }

  /**
   * A button that has done its work goes away, so the keyboard needs somewhere else to be.
   * @param {() => void} action
   */
  #act(action) {
    action();
    this.#timeline.element.focus();
  }

  #describe() {
    const { range } = this;
    this.#zoom.hidden = !range;
    this.#reset.hidden = !range && !this.#timeline.isZoomed;
    this.#hint.className = range ? "chosen-range" : "soft";
    if (!range) return void fill(this.#hint, "Drag to select a range");
    const length = range.end - range.start;
    fill(this.#hint, `${duration(length)}, from ${moment(range.start, length / 20)}`);
  }
}
