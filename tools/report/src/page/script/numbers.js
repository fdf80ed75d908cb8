// Small arithmetic.

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * The first index from `low` up to `high` that `isPast` holds for, given that it holds for all later ones.
 * @param {number} low
 * @param {number} high
 * @param {(index: number) => boolean} isPast
 */
export function bisect(low, high, isPast) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => number | null | undefined} figure
 */
export function sum(items, figure) {
  let total = 0;
  for (const item of items) total += figure(item) ?? 0;
  return total;
}

/**
 * The largest figure, or 0.
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => number | null | undefined} figure
 */
export function largest(items, figure) {
  let most = 0;
  for (const item of items) most = Math.max(most, figure(item) ?? 0);
  return most;
}
