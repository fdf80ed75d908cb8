// The rows of the timeline: a thread's activity, its long calls and phases, and watermark curves.

import { duration, moment, percent, place, watermarkFormat } from "./format.js";
import { bisect, largest } from "./numbers.js";
import { colour, frameShade, seriesShade } from "./palette.js";
import { sliceAt } from "./stacks.js";

/** @import { Curve, Data, Span, Thread } from "./data.js" */
/** @import { CallTree, Period, Slices } from "./stacks.js" */
/** @import { Surface } from "./surface.js" */
/** @import { Tip } from "./tooltip.js" */

/** @typedef {Period & { left: number, width: number }} Scale The time in view, and the pixels that show it. */

/**
 * @typedef {object} TimelineRow
 * @property {number} height
 * @property {string} [label]
 * @property {string} [note]
 * @property {number} [thread] The thread that a click on the label chooses.
 * @property {(surface: Surface, scale: Scale, top: number) => void} paint
 * @property {(time: number, slack: number) => (Tip & { period?: Period }) | undefined} describe
 */

const COLUMN = 4;
const CHART_HEIGHT = 30;
const CHART_MARGIN = 5;

/**
 * @param {Scale} scale
 * @param {number} time
 */
export const xOf = ({ start, end, left, width }, time) => left + ((time - start) / (end - start)) * width;

/** @param {number} phase */
export const phaseShade = (phase) => (phase === 0 ? "running" : seriesShade(phase - 1));

/**
 * @param {Slices} lane
 * @param {number} at
 */
const cpuShare = (lane, at) => Math.min(1, lane.cpu[at] / lane.wall[at]);

/**
 * The share of each column that a thread spent in each phase. One more series is its time off the CPU.
 * @param {Data} data
 * @param {Slices} lane
 * @param {Scale} scale
 */
function laneColumns(data, lane, { start, end, width }) {
  const columns = Math.ceil(width / COLUMN);
  const perNs = width / COLUMN / (end - start);
  const idle = data.timeline.phases.length;
  /** @type {Float32Array[]} */
  const series = [];
  const running = (series[0] = new Float32Array(columns));
  const waiting = (series[idle] = new Float32Array(columns));
  for (let at = sliceAt(lane, start); lane.start[at] < end; at++) {
    const from = Math.max(0, (lane.start[at] - start) * perNs);
    const to = Math.min(columns, (lane.end[at] - start) * perNs);
    const own = (series[lane.phase[at]] ??= new Float32Array(columns));
    const busy = own === running && data.totals.cpu_ns !== null ? cpuShare(lane, at) : 1;
    for (let column = Math.floor(from); column < to; column++) {
      const part = Math.min(to, column + 1) - Math.max(from, column);
      own[column] += part * busy;
      waiting[column] += part * (1 - busy);
    }
  }
  return series;
}

/**
 * @param {Data} data
 * @param {CallTree} tree
 * @param {Thread} thread
 * @param {Slices} lane
 * @returns {TimelineRow}
 */
export function activityRow(data, tree, { name, core }, lane) {
  const { phases } = data.timeline;
  /** @type {{ scale: Scale, series: Float32Array[] } | undefined} */
  let known;
  return {
    height: CHART_HEIGHT + 2 * CHART_MARGIN,
    label: name,
    note: core === null ? undefined : `core ${core}`,
    thread: lane.thread,
    paint(surface, scale, top) {
      if (known?.scale !== scale) known = { scale, series: laneColumns(data, lane, scale) };
      const filled = new Float32Array(known.series[0].length);
      const floor = top + CHART_MARGIN + CHART_HEIGHT;
      known.series.forEach((shares, phase) => {
        const shade = phase < phases.length ? phaseShade(phase) : "quiet";
        shares.forEach((share, column) => {
          const height = share * CHART_HEIGHT;
          filled[column] += height;
          if (height > 0.1)
            surface.box(shade, scale.left + column * COLUMN, floor - filled[column], COLUMN - 1, height);
        });
      });
    },
    describe(time) {
      const at = sliceAt(lane, time);
      if (!(lane.start[at] <= time)) return undefined;
      const frame = tree.frames[tree.frame[lane.node[at]]];
      const phase = phases[lane.phase[at]];
      const busy = data.totals.cpu_ns !== null ? `${percent(cpuShare(lane, at))} on the CPU` : "";
      return { title: frame.name, lines: [place(frame), phase === null ? "" : `Phase: ${phase}`, busy] };
    },
  };
}

/**
 * @param {Data} data
 * @param {Span[]} spans Of one thread, kind and depth, by time.
 * @returns {TimelineRow}
 */
export function spanRow(data, spans) {
  const isPhases = spans[0].frame === undefined;
  const height = isPhases ? 9 : 18;
  /** @param {number} time */
  const firstAfter = (time) => bisect(0, spans.length, (at) => spans[at].start + spans[at].duration >= time);
  /** @param {Span} span */
  const nameOf = ({ frame, phase = 0 }) =>
    frame === undefined ? (data.timeline.phases[phase] ?? "") : data.frames[frame].name;
  return {
    height,
    paint(surface, scale, top) {
      let painted = -1;
      for (let at = firstAfter(scale.start); spans[at]?.start < scale.end; at++) {
        const { start, duration, frame, phase = 0 } = spans[at];
        const left = xOf(scale, Math.max(start, scale.start));
        const right = xOf(scale, Math.min(start + duration, scale.end));
        if (right < painted) continue;
        const width = Math.max(1, right - left - 1);
        const shade = frame === undefined ? phaseShade(phase) : frameShade(data.frames[frame]);
        surface.box(shade, left, top, width, isPhases ? 5 : height - 1, 2);
        if (!isPhases) surface.label("frame-text", nameOf(spans[at]), left + 5, top + height / 2, width - 8);
        painted = left + width;
      }
    },
    describe(time, slack) {
      const span = spans[firstAfter(time - slack)];
      if (!(span?.start <= time + slack)) return undefined;
      return {
        title: nameOf(span),
        lines: [`${duration(span.duration)}, from ${moment(span.start, span.duration / 100)}`],
        period: { start: span.start, end: span.start + span.duration },
      };
    },
  };
}

/**
 * @param {Curve} curve
 * @param {number} time
 */
const pointAt = (curve, time) => bisect(0, curve.time.length, (at) => curve.time[at] > time) - 1;

/**
 * A curve as steps, with the highest value that it has in each pixel.
 * @param {Curve} curve
 * @param {Scale} scale
 * @param {(value: number) => number} yOf
 */
function curveOutline(curve, scale, yOf) {
  let at = Math.max(0, pointAt(curve, scale.start));
  const first = Math.max(0, Math.floor(xOf(scale, curve.time[at]) - scale.left));
  const line = new Path2D();
  for (let x = first; x <= scale.width; x++) {
    const until = scale.start + ((x + 1) / scale.width) * (scale.end - scale.start);
    let highest = curve.value[at];
    while (curve.time[at + 1] < until) highest = Math.max(highest, curve.value[++at]);
    line.lineTo(scale.left + x, yOf(highest));
  }
  const area = new Path2D(line);
  area.lineTo(scale.left + scale.width, yOf(0));
  area.lineTo(scale.left + first, yOf(0));
  return { line, area };
}

/** More curves than this in one row cannot be told apart. */
const CURVES_IN_A_ROW = 8;

/**
 * @param {Data} data
 * @param {Curve[]} all Of one watermark.
 * @returns {TimelineRow}
 */
export function curveRow(data, all) {
  const ranked = all.map((curve) => ({ curve, high: largest(curve.value, (value) => value) }));
  const curves = ranked
    .sort((a, b) => b.high - a.high)
    .slice(0, CURVES_IN_A_ROW)
    .map(({ curve }) => curve);
  const { high } = ranked[0];
  const low = -largest(curves, (curve) => largest(curve.value, (value) => -value));
  const format = watermarkFormat(all[0].name);
  /** @param {number} value */
  const yOf = (value) => CHART_MARGIN + (CHART_HEIGHT * (high - value)) / (high - low || 1);
  /** @type {{ scale: Scale, outlines: { line: Path2D, area: Path2D }[] } | undefined} */
  let known;
  return {
    height: CHART_HEIGHT + 2 * CHART_MARGIN,
    label: curves.length < all.length ? `${all[0].name}, top ${curves.length}` : all[0].name,
    note: `up to ${format(high)}`,
    paint({ context }, scale, top) {
      if (known?.scale !== scale)
        known = { scale, outlines: curves.map((one) => curveOutline(one, scale, yOf)) };
      context.save();
      context.translate(0, top);
      context.fillStyle = context.strokeStyle = colour("curve");
      context.lineJoin = "round";
      for (const { line, area } of known.outlines) {
        context.globalAlpha = 0.16 / curves.length;
        context.fill(area);
        context.globalAlpha = 0.85;
        context.stroke(line);
      }
      context.restore();
    },
    describe(time) {
      const lines = curves.flatMap((curve) => {
        const value = curve.value[pointAt(curve, time)];
        const owner = data.threads.find(({ id }) => id === curve.thread)?.name ?? "All threads";
        return value === undefined ? [] : `${owner}: ${format(value)}`;
      });
      return { title: all[0].name, lines };
    },
  };
}
