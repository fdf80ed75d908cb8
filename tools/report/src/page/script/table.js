// A table that sorts by any column, and adds rows as the reader asks for them.

import { button } from "./controls.js";
import { el, fill, onKeys, withShare } from "./dom.js";
import { ABSENT, count } from "./format.js";
import { clamp, largest } from "./numbers.js";

/** @import { Child } from "./dom.js" */
/** @import { Format } from "./format.js" */

/**
 * A column that has no value in any row is left out.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null} value What it sorts by.
 * @property {Format} [format] Makes it a column of figures.
 * @property {(row: Row) => Child | Child[]} [cell] What it shows, if not the value.
 * @property {number} [full] The value that fills a bar, if not the largest.
 * @property {"bar" | "wide" | "wrap"} [style]
 */

const collator = new Intl.Collator("en", { numeric: true });

/** @template Row */
export class DataTable {
  #body = el("tbody");
  #more = button("", () => this.#extend(3 * this.#body.rows.length));
  #none = el("p", "empty", "Nothing matches.");
  /** @type {Row[]} */
  #rows = [];
  /** @type {{ column: Column<Row>, sign: number } | undefined} */
  #order;
  /** @type {Row | undefined} */
  #selected;
  #columns;
  #headings;
  #longestBars;
  #firstRows;
  #onSelect;

  /**
   * @param {string} label
   * @param {Row[]} rows
   * @param {Column<Row>[]} columns
   * @param {{ firstRows?: number, onSelect?: (row: Row) => void }} options
   */
  constructor(label, rows, columns, { firstRows = 20, onSelect } = {}) {
    this.#columns = columns.filter((column) => rows.some((row) => column.value(row) !== null));
    this.#longestBars = this.#columns.map(({ style, value, full }) =>
      style === "bar" ? (full ?? largest(rows, (row) => Number(value(row)))) : 0,
    );
    this.#firstRows = firstRows;
    this.#onSelect = onSelect;
    this.#headings = this.#columns.map((column) => {
      const sort = el("button", { onclick: () => this.#sortBy(column) }, column.title);
      return el("th", { scope: "col", className: column.format ? "figure" : "" }, sort);
    });
    const head = el("thead", "", el("tr", "", this.#headings));
    const table = el("table", { ariaLabel: label, role: onSelect ? "grid" : null }, head, this.#body);
    this.element = el("div", "table", table, this.#more, this.#none);
    if (onSelect) {
      /** @param {number} steps */
      const move = (steps) => () => {
        const at = this.#rows.findIndex((row) => row === this.#selected);
        this.select(this.#rows[clamp(at + steps, 0, this.#rows.length - 1)], true);
      };
      onKeys(this.#body, { ArrowUp: move(-1), ArrowDown: move(1), PageUp: move(-20), PageDown: move(20) });
    }
    this.show(rows);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#rows = rows;
    if (this.#order) {
      const { column, sign } = this.#order;
      const keyed = rows.map((row) => ({ row, key: column.value(row) }));
      keyed.sort(({ key: a }, { key: b }) => {
        if (a === null || b === null) return Number(a === null) - Number(b === null);
        return sign * (column.format ? Number(a) - Number(b) : collator.compare(String(a), String(b)));
      });
      this.#rows = keyed.map(({ row }) => row);
    }
    fill(this.#body);
    this.#none.hidden = rows.length > 0;
    this.#extend(this.#firstRows);
  }

  /**
   * @param {Row} row
   * @param {boolean} focus
   */
  select(row, focus) {
    this.#selected = row;
    let at = this.#rows.indexOf(row);
    if (at >= this.#body.rows.length + this.#firstRows) {
      // Adding every row down to it could take seconds, so it comes to the top instead.
      this.#rows = [row, ...this.#rows.toSpliced(at, 1)];
      this.#body.prepend(this.#render(row));
      at = 0;
    }
    this.#extend(at + 2);
    this.#body.rows[at]?.scrollIntoView({ block: "nearest" });
    if (focus) this.#body.rows[at]?.focus();
    this.#onSelect?.(row);
  }

  /** The Tab key stops at one row: the selected one, or else the first. */
  #markSelected() {
    if (!this.#onSelect) return;
    const lines = [...this.#body.rows];
    const selected = lines.find((_, at) => this.#rows[at] === this.#selected);
    for (const line of lines) {
      line.ariaSelected = String(line === selected);
      line.tabIndex = line === (selected ?? lines[0]) ? 0 : -1;
    }
  }

  /** @param {Column<Row>} column */
  #sortBy(column) {
    const sign = this.#order?.column === column ? -this.#order.sign : column.format ? -1 : 1;
    this.#order = { column, sign };
    this.#headings.forEach((heading, at) => {
      heading.ariaSort = this.#columns[at] !== column ? null : sign > 0 ? "ascending" : "descending";
    });
    this.show(this.#rows);
  }

  /** @param {number} length */
  #extend(length) {
    for (const row of this.#rows.slice(this.#body.rows.length, length)) this.#body.append(this.#render(row));
    const hidden = this.#rows.length - this.#body.rows.length;
    this.#more.hidden = hidden === 0;
    fill(this.#more, `Show more (${count(hidden)} left)`);
    this.#markSelected();
  }

  /** @param {Row} row */
  #render(row) {
    const cells = this.#columns.map(({ value, format, cell, style = "" }, at) => {
      const own = value(row);
      if (own === null) return format ? el("td", "figure soft", ABSENT) : el("td");
      const content = cell?.(row) ?? (format ? format(Number(own)) : String(own));
      const element = el("td", format ? `figure ${style}` : style, content);
      if (style === "wide") element.title = element.textContent;
      return style === "bar" ? withShare(element, Number(own) / this.#longestBars[at]) : element;
    });
    return el("tr", this.#onSelect ? { onclick: () => this.select(row, true) } : "", cells);
  }
}
