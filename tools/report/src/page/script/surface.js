// A canvas as large as its window onto a drawing that may be much taller.

import { el } from "./dom.js";
import { printable } from "./format.js";
import { colour, onThemeChange } from "./palette.js";
import { hideTip } from "./tooltip.js";

/** No character of a label is narrower, so this bounds how much of a long name needs measuring. */
const NARROWEST_CHARACTER = 3;

export class Surface {
  canvas = el("canvas");
  #drawing = el("div", "", this.canvas);
  element = el("div", { className: "surface", tabIndex: 0, role: "application" }, this.#drawing);
  context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  width = 0;
  height = 0;
  #paint;
  #family = getComputedStyle(document.body).fontFamily;

  /**
   * @param {string} label
   * @param {() => void} paint Draws what is in view, in the coordinates of the whole drawing.
   * @param {() => void} resized
   */
  constructor(label, paint, resized) {
    this.#paint = paint;
    this.element.ariaLabel = label;
    new ResizeObserver(() => {
      if (this.element.clientWidth === 0) return;
      ({ clientWidth: this.width, clientHeight: this.height } = this.element);
      this.canvas.style.height = `${this.height}px`;
      resized();
    }).observe(this.element);
    for (const event of ["scroll", "focus", "blur"]) this.element.addEventListener(event, () => this.draw());
    this.canvas.addEventListener("pointerleave", hideTip);
    onThemeChange(() => this.draw());
  }

  get top() {
    return this.element.scrollTop;
  }

  /** @param {number} height */
  setDrawingHeight(height) {
    this.#drawing.style.height = `${height}px`;
  }

  /**
   * Scrolls as little as will bring a band of the drawing into view.
   * @param {number} top
   * @param {number} bottom
   */
  reveal(top, bottom) {
    this.element.scrollTop = Math.min(top, Math.max(this.top, bottom - this.height));
  }

  /**
   * Where a pointer is on the drawing.
   * @param {MouseEvent} pointer
   */
  locate({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top + this.top };
  }

  draw() {
    if (this.width === 0) return;
    const { canvas, context } = this;
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(0, -Math.round(this.top));
    context.textBaseline = "middle";
    this.setFont(12);
    this.#paint();
  }

  /** @param {number} size */
  setFont(size, weight = 400) {
    this.context.font = `${weight} ${size}px ${this.#family}`;
  }

  /**
   * @param {string} shade
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  box(shade, x, y, width, height, radius = 0) {
    const { context } = this;
    context.fillStyle = colour(shade);
    if (radius === 0 || width < 4 * radius) return context.fillRect(x, y, width, height);
    context.beginPath();
    context.roundRect(x, y, width, height, radius);
    context.fill();
  }

  /**
   * Writes as much of a text as fits in `room`, and returns the width that it took.
   * @param {string} shade
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {number} room
   */
  label(shade, text, x, y, room) {
    if (room < 16) return 0;
    let shown = printable(text.slice(0, room / NARROWEST_CHARACTER + 1));
    let { width } = this.context.measureText(shown);
    for (let length = shown.length; width > room;) {
      length = Math.min(length - 1, Math.floor((length * room) / width));
      if (length < 2) return 0;
      shown = `${shown.slice(0, length).replace(/\p{Surrogate}$/u, "")}…`;
      ({ width } = this.context.measureText(shown));
    }
    this.context.fillStyle = colour(shade);
    this.context.fillText(shown, x, y);
    return width;
  }
}
