// The flame graph's view: the choices above it, the timeline that filters it, and its search.

import { Fork, grow, matchesOf } from "./branch.js";
import { button, menu, searchBox, segmented, toggle, type } from "./controls.js";
import { card, el, empty, fill, oncePerFrame, onKeys } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { bytes, count, duration, percent, place } from "./format.js";
import { Inspector } from "./inspector.js";
import { sum } from "./numbers.js";
import { threadTitle } from "./rows.js";
import { CallTree } from "./stacks.js";
import { TimelineCard } from "./timeline-card.js";

/** @import { Branch } from "./branch.js" */
/** @import { Matcher } from "./controls.js" */
/** @import { Data, Thread } from "./data.js" */
/** @import { Format } from "./format.js" */
/** @import { Period } from "./stacks.js" */

export class FlameView {
  #data;
  #tree;
  /** @type {FlameGraph} */
  #graph;
  #timeline;
  #inspector;
  #threadMenu;
  #searchBox = searchBox("Search frames", (matches) => this.#find(matches));
  /** @type {Record<string, { title: string, format: Format, overTime: boolean }>} */
  #metrics;
  #metric;
  #threads;
  #inverted = false;
  #byThread = false;
  /** @type {{ marked: Uint8Array, reaching: Uint8Array, next?: Iterator<Branch, void> } | undefined} */
  #search;
  /** @type {Period | undefined} */
  #drawnRange;
  #scope = el("span", { className: "soft scope", role: "status" });
  #found = el("span", { className: "end found", role: "status" });
  #status = el("div", { className: "status", role: "status" });
  #zoomOut = button("Zoom out", () => {
    this.#graph.zoom(this.#graph.root);
    this.#graph.element.focus();
  });

  /** @param {Data} data */
  constructor(data) {
    this.#data = data;
    this.#tree = new CallTree(data);
    this.#inspector = new Inspector(data);
    this.#threads = data.threads;
    this.#metric = data.tree.weights[0]?.metric ?? "wall";
    this.#metrics = {
      wall: { title: "Wall time", format: duration, overTime: true },
      cpu: { title: "CPU time", format: duration, overTime: true },
      allocations: { title: "Allocations", format: bytes, overTime: false },
      cost: { title: "Cost", format: (value) => `${count(value)} ${data.cost_unit}`.trim(), overTime: false },
    };
    this.#graph = new FlameGraph(data.frames, {
      describe: (branch) => this.#describe(branch),
      moved: () => this.#moved(),
    });
    const redraw = oncePerFrame(() => this.#timeline.range !== this.#drawnRange && this.#draw());
    this.#timeline = new TimelineCard(data, this.#tree, {
      changed: redraw,
      threadChosen: (id) => this.#chooseThread(this.#threads.length === 1 ? "" : String(id)),
    });
    this.#timeline.element.hidden = this.#tree.lanes.size === 0;
    /** @type {[string, string][]} */
    const threads = data.threads.map((thread) => [String(thread.id), threadTitle(thread)]);
    this.#threadMenu = menu("Thread", [["", "All threads"], ...threads], (id) => this.#chooseThread(id));

    const beside = [this.#scope, this.#zoomOut, this.#found];
    const flame = card(
      { title: "Flame graph", className: "flame grow", beside },
      this.#graph.element,
      this.#status,
    );
    const stack = el("div", "stack", this.#toolbar(), this.#timeline.element, flame);
    this.element =
      data.tree.weights.length === 0
        ? empty("This profile has no samples. The run was too short for one, or the profiler was off.")
        : el("div", "panes", stack, this.#inspector.element);
    this.#chooseThread("");
  }

  /** @param {URLSearchParams} parameters */
  show(parameters) {
    const thread = parameters.get("thread");
    if (thread !== null) this.#chooseThread(thread);
    const search = parameters.get("search");
    if (search !== null) type(this.#searchBox, search);
  }

  #toolbar() {
    /** @type {[string, string][]} */
    const metrics = this.#data.tree.weights.map(({ metric }) => [metric, this.#metrics[metric].title]);
    const weigh = segmented("Weigh stacks by", metrics, (metric) => {
      this.#metric = metric;
      this.#draw();
    });
    const invert = toggle("Inverted", (on) => {
      this.#inverted = on;
      this.#draw(false);
    });
    const split = toggle("By thread", (on) => {
      this.#byThread = on;
      this.#draw(false);
    });
    onKeys(this.#searchBox, { Enter: () => this.#nextMatch() });
    return el(
      "div",
      "toolbar",
      weigh,
      invert,
      this.#data.threads.length > 1 && [split, this.#threadMenu],
      this.#searchBox,
    );
  }

  /** @param {string} id Empty for all threads. */
  #chooseThread(id) {
    const one = this.#data.threads.find((thread) => String(thread.id) === id);
    this.#threads = one ? [one] : this.#data.threads;
    this.#threadMenu.value = one ? id : "";
    this.#timeline.show(this.#threads);
    this.#draw();
  }

  #draw(keepZoom = true) {
    const { title, format, overTime } = this.#metrics[this.#metric];
    const range = (this.#drawnRange = this.#timeline.range);
    /**
     * @param {Thread[]} threads
     * @param {string} heading
     */
    const graph = (threads, heading) => {
      const ids = threads.map(({ id }) => id);
      const stacks = this.#tree.stacks(this.#metric, ids, overTime ? range : undefined);
      return Object.assign(grow(this.#tree, stacks, this.#inverted), { heading });
    };
    const root = this.#byThread
      ? Object.assign(new Fork(this.#threads.map((one) => graph([one], threadTitle(one)))), {
          heading: "all",
        })
      : graph(this.#threads, this.#threads.length === 1 ? threadTitle(this.#threads[0]) : "all");
    this.#graph.show(root, keepZoom);

    const when = !range
      ? ""
      : overTime
        ? " in the range"
        : " in the whole run, as this is not kept over time";
    fill(this.#scope, `${title}: ${format(root.value)}${when}`);
    this.#countMatches();
  }

  /** @param {Matcher | undefined} matches */
  #find(matches) {
    const { frames } = this.#data;
    const marked = matches && Uint8Array.from(frames, (frame) => Number(matches(frame)));
    this.#search = marked && { marked, reaching: this.#tree.reaching(marked) };
    this.#graph.highlight(marked);
    this.#countMatches();
  }

  #countMatches() {
    const { root } = this.#graph;
    if (!this.#search) return void fill(this.#found);
    const weight = root.weightOf(this.#search.reaching);
    const { format } = this.#metrics[this.#metric];
    this.#search.next = undefined;
    fill(this.#found, weight > 0 ? `${percent(weight / root.value)} match, ${format(weight)}` : "No match");
  }

  #nextMatch() {
    const search = this.#search;
    if (!search) return;
    let match = search.next?.next().value;
    if (!match) {
      search.next = matchesOf(this.#graph.root, search.marked, search.reaching);
      match = search.next.next().value;
    }
    if (match) this.#graph.zoom(match);
  }

  /** @param {Branch} branch */
  #describe(branch) {
    const frame = this.#data.frames[branch.frame];
    const { format } = this.#metrics[this.#metric];
    const own = Math.max(0, branch.value - sum(branch.children, (child) => child.value));
    const share = percent(branch.value / this.#graph.root.value);
    const figures = `${share}, ${format(branch.value)}${frame && !this.#inverted ? `, of which self ${format(own)}` : ""}`;
    return { title: frame?.name ?? branch.heading, lines: [frame ? place(frame) : "", figures] };
  }

  #moved() {
    const { cursor, zoomed, root } = this.#graph;
    this.#zoomOut.hidden = zoomed === root;
    this.#inspector.show(this.#data.frames[cursor.frame]);
    if (root.value === 0) return void fill(this.#status, el("span", "soft", "Nothing was measured here."));
    const { title, lines } = this.#describe(cursor);
    const details = lines.filter(Boolean).map((line) => el("span", "soft clip", line));
    fill(this.#status, el("strong", "clip", title), details);
  }
}
