// One source file, with the heat of each line. A line opens to its bytecodes.

import { disclosure, el, fill, onKeys, withShare } from "./dom.js";
import { count, duration, percent } from "./format.js";
import { bisect, largest } from "./numbers.js";

/** @import { ListedLine, Listing } from "./data.js" */

/** Lines are made in blocks of this many, when they come into view. */
const BLOCK_LINES = 200;
/** The first blocks are made at once, so that the browser's own search finds all of a usual file. */
const EAGER_BLOCKS = 10;

export class SourceListing {
  #listing;
  #wholeNs;
  #hottestNs;
  #blocks;
  /** @type {HTMLElement | undefined} The line where the Tab key stops. */
  #current;

  /**
   * @param {Listing} listing
   * @param {number} wholeNs What shares are taken of.
   */
  constructor(listing, wholeNs) {
    const { lines, coverage } = listing;
    this.#listing = listing;
    this.#wholeNs = wholeNs;
    this.#hottestNs = largest(lines, (line) => line.self_ns);
    this.#blocks = Array.from({ length: Math.ceil(lines.length / BLOCK_LINES) }, () => el("div", "block"));
    const titles = ["Share", "Time", coverage ? "Runs" : "", "Line", ""].map((title) =>
      el("span", "", title),
    );
    this.element = el("div", "listing", el("div", "line titles", titles), this.#blocks);
    const widest = coverage ? count(largest(lines, (line) => line.hits)).length : 0;
    this.element.style.setProperty("--runs", widest ? `${Math.max(4, widest) + 2}ch` : "0px");
    this.element.style.setProperty("--block-lines", String(BLOCK_LINES));

    const watcher = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          if (isIntersecting) this.#block(this.#blocks.findIndex((block) => block === target));
        }
      },
      { root: this.element, rootMargin: "100%" },
    );
    this.#blocks.forEach((block, at) => (at < EAGER_BLOCKS ? this.#block(at) : watcher.observe(block)));
  }

  /**
   * Goes to a line, or the first after it that is listed, and opens it.
   * @param {number} number
   */
  open(number) {
    const { lines } = this.#listing;
    const at = bisect(0, lines.length - 1, (index) => lines[index].line >= number);
    const row = this.#focus(at);
    if (row?.parentElement instanceof HTMLDetailsElement) row.parentElement.open = true;
    row?.scrollIntoView({ block: "center", inline: "start" });
  }

  /** @param {number} at */
  #focus(at) {
    if (!this.#listing.lines[at]) return undefined;
    const row = this.#block(Math.floor(at / BLOCK_LINES)).querySelectorAll("[tabindex]")[at % BLOCK_LINES];
    if (row instanceof HTMLElement) row.focus();
    return row;
  }

  /** @param {number} index */
  #block(index) {
    const block = this.#blocks[index];
    if (block.hasChildNodes()) return block;
    const first = index * BLOCK_LINES;
    const lines = this.#listing.lines.slice(first, first + BLOCK_LINES);
    return fill(
      block,
      lines.map((line, offset) => this.#line(line, first + offset)),
    );
  }

  /**
   * @param {number} ns
   * @param {number | null} runs
   */
  #figures(ns, runs) {
    const texts = ns > 0 ? [percent(ns / this.#wholeNs), duration(ns)] : ["", ""];
    return [...texts, runs === null ? "" : count(runs)].map((text) => el("span", "", text));
  }

  /**
   * @param {ListedLine} listed
   * @param {number} at
   */
  #line({ line, text, hits, self_ns, sites }, at) {
    const functions = new Set(sites.map((site) => site.function));
    const code = text === null ? el("code", "soft", [...functions].join(", ")) : el("code", "", text);
    const row = el(
      sites.length > 0 ? "summary" : "div",
      "line",
      this.#figures(self_ns, hits),
      el("span", "", String(line)),
      code,
    );
    withShare(row, self_ns / this.#hottestNs).classList.toggle("missed", hits === 0);
    row.tabIndex = -1;
    row.onfocus = () => {
      this.#current?.setAttribute("tabindex", "-1");
      this.#current = Object.assign(row, { tabIndex: 0 });
    };
    onKeys(row, { ArrowUp: () => this.#focus(at - 1), ArrowDown: () => this.#focus(at + 1) });
    if (sites.length === 0) return row;

    const bytecodes = () =>
      sites.map((site) => {
        const owner = functions.size > 1 && el("span", "soft", `  in ${site.function}`);
        const opcode = el("code", "", el("span", "pc", String(site.pc)), site.opcode, owner);
        const bytecode = el(
          "div",
          "line bytecode",
          this.#figures(site.self_ns, site.count),
          el("span"),
          opcode,
        );
        return withShare(bytecode, site.self_ns / this.#hottestNs);
      });
    return disclosure(row, () => el("div", "bytecodes", bytecodes()));
  }
}
