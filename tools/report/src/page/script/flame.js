// The flame graph: drawing it, and moving about in it with the pointer or the keys.

import { Branch } from "./branch.js";
import { onKeys } from "./dom.js";
import { FlameLayout } from "./flame-layout.js";
import { percent, place } from "./format.js";
import { colour, frameShade } from "./palette.js";
import { Surface } from "./surface.js";
import { hideTip, showTip } from "./tooltip.js";

/** @import { Frame } from "./data.js" */
/** @import { Box } from "./flame-layout.js" */
/** @import { Tip } from "./tooltip.js" */

/**
 * @typedef {object} FlameOwner
 * @property {(branch: Branch) => Tip} describe
 * @property {() => void} moved The cursor or the zoom has changed.
 */

const FLAME_ROW = 22;

export class FlameGraph {
  root = new Branch();
  zoomed = this.root;
  /** The frame that was last clicked or moved to. */
  cursor = this.root;
  /** @type {Uint8Array | undefined} */
  #marked;
  /** @type {Branch | undefined} */
  #hovered;
  #layout = new FlameLayout(this.root, 0);
  #surface = new Surface(
    "Flame graph. Arrow keys move between frames, Enter zooms in and Escape zooms out.",
    () => this.#paint(),
    () => this.#arrange(),
  );
  element = this.#surface.element;
  #frames;
  #owner;

  /**
   * @param {Frame[]} frames
   * @param {FlameOwner} owner
   */
  constructor(frames, owner) {
    this.#frames = frames;
    this.#owner = owner;
    const { canvas } = this.#surface;
    canvas.onpointermove = (pointer) => this.#hover(pointer, this.#under(pointer));
    canvas.onpointerleave = (pointer) => this.#hover(pointer, undefined);
    canvas.onclick = (pointer) => this.zoom(this.#under(pointer));
    onKeys(this.element, {
      ArrowLeft: () => this.#point(this.#layout.beside(this.cursor, -1)),
      ArrowRight: () => this.#point(this.#layout.beside(this.cursor, 1)),
      ArrowUp: () => this.#point(this.cursor.parent),
      ArrowDown: () => this.#point(this.#layout.below(this.cursor)),
      Enter: () => this.zoom(this.cursor),
      Backspace: () => this.zoom(this.zoomed.parent),
      Escape: () => this.zoom(this.root),
    });
  }

  /**
   * @param {Branch} root
   * @param {boolean} keepZoom Whether to stay at the same stack, as far as the new graph has it.
   */
  show(root, keepZoom) {
    this.root = root;
    this.zoomed = keepZoom ? root.follow(this.zoomed) : root;
    this.cursor = keepZoom ? root.follow(this.cursor) : root;
    this.#arrange();
    this.#surface.reveal(this.zoomed.depth * FLAME_ROW, 0);
    this.#owner.moved();
  }

  /**
   * Dims every frame but the marked ones.
   * @param {Uint8Array | undefined} marked
   */
  highlight(marked) {
    this.#marked = marked;
    this.#surface.draw();
  }

  /** @param {Branch | undefined} branch */
  zoom(branch) {
    if (!branch) return;
    hideTip();
    this.zoomed = branch;
    this.#arrange();
    const top = branch.depth * FLAME_ROW;
    this.#surface.reveal(top, top + this.#surface.height / 2);
    this.#point(branch);
  }

  /** @param {Branch | undefined} branch */
  #point(branch) {
    if (!branch) return;
    this.cursor = branch;
    this.#surface.reveal((branch.depth - 1) * FLAME_ROW, (branch.depth + 2) * FLAME_ROW);
    this.#surface.draw();
    this.#owner.moved();
  }

  /** @param {MouseEvent} pointer */
  #under(pointer) {
    const { x, y } = this.#surface.locate(pointer);
    return this.#layout.at(Math.floor(y / FLAME_ROW), x)?.branch;
  }

  /**
   * @param {MouseEvent} pointer
   * @param {Branch | undefined} branch
   */
  #hover(pointer, branch) {
    showTip(pointer, branch && this.#owner.describe(branch));
    if (branch === this.#hovered) return;
    this.#hovered = branch;
    this.#surface.canvas.style.cursor = branch ? "pointer" : "";
    this.#surface.draw();
  }

  #arrange() {
    this.#layout = new FlameLayout(this.zoomed, this.#surface.width + 1);
    this.#surface.draw();
  }

  #paint() {
    const surface = this.#surface;
    if (this.root.value === 0) return surface.setDrawingHeight(0);
    const first = Math.floor(surface.top / FLAME_ROW);
    const last = Math.ceil((surface.top + surface.height) / FLAME_ROW);
    this.#layout.extend(2 * last);
    surface.setDrawingHeight((this.#layout.rows.length + 1) * FLAME_ROW);
    for (const row of this.#layout.rows.slice(Math.max(0, first - 1), last)) {
      for (const box of row) this.#paintBox(box);
    }
  }

  /** @param {Box} box */
  #paintBox({ branch, x, width, rest = 0, restX = 0 }) {
    const surface = this.#surface;
    const { context } = surface;
    const frame = this.#frames[branch.frame];
    const left = Math.round(x);
    const room = Math.max(1, Math.round(x + width) - left - 1);
    const top = branch.depth * FLAME_ROW;
    const middle = top + FLAME_ROW / 2;

    const isQuiet = !frame || (this.#marked ? !this.#marked[branch.frame] : branch.depth < this.zoomed.depth);
    const ink = isQuiet ? "text-soft" : "frame-text";
    surface.box(isQuiet ? "quiet" : frameShade(frame), left, top, room, FLAME_ROW - 1, 3);
    if (branch === this.#hovered) surface.box("hover", left, top, room, FLAME_ROW - 1, 3);
    if (rest >= 1) surface.box("quiet", Math.round(restX), top + FLAME_ROW, Math.max(1, rest - 1), 5);

    let used = surface.label(ink, frame?.name ?? branch.heading, left + 6, middle, room - 9);
    if (used > 0) {
      context.globalAlpha = isQuiet ? 1 : 0.7;
      for (const extra of [percent(branch.value / this.root.value), frame ? place(frame) : ""]) {
        const spare = room - used - 19;
        if (!extra || spare < 30 || context.measureText(extra).width > spare) break;
        used += 9 + surface.label(ink, extra, left + used + 15, middle, spare);
      }
      context.globalAlpha = 1;
    }
    if (branch === this.cursor && (frame || this.element.matches(":focus-visible"))) {
      context.strokeStyle = colour("text");
      context.lineWidth = 1.5;
      context.beginPath();
      context.roundRect(left + 0.75, top + 0.75, Math.max(1, room - 1.5), FLAME_ROW - 2.5, 2.5);
      context.stroke();
    }
  }
}
