// Where the reader is, kept in the address so that links and the back button work.

/** @import { Data, Named } from "./data.js" */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {(parameters: URLSearchParams) => void} [show] Called each time that a link leads here.
 */

/**
 * @param {string} view
 * @param {Record<string, string | number | null>} parameters
 */
export function address(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== null);
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return query.size ? `#${view}?${query}` : `#${view}`;
}

export function currentRoute() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, parameters: new URLSearchParams(query) };
}

/** @param {Named} named */
export const functionAddress = ({ name, file, line }) => address("functions", { name, file, line });

/**
 * The address of a line of source, if the page lists that file.
 * @param {Data} data
 * @param {{ file: string | null, line: number | null }} place
 */
export function lineAddress(data, { file, line }) {
  return data.listings.some((listing) => listing.file === file)
    ? address("source", { file, line })
    : undefined;
}

/**
 * The address of one thread's timeline and flame graph.
 * @param {Data} data
 * @param {{ thread: string, labels: string | null }} row
 */
export function threadAddress(data, { thread, labels }) {
  const known = data.threads.find((each) => each.name === thread && each.labels === labels);
  return address("flame", { thread: known?.id ?? null });
}
