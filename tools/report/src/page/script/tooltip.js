// The one tooltip, which follows the pointer over a chart.

import { byId, el, fill } from "./dom.js";
import { clamp } from "./numbers.js";

/** @typedef {{ title: string, lines: string[] }} Tip */

const TIP_OFFSET = 14;

export function hideTip() {
  byId("tooltip").hidden = true;
}

/**
 * @param {MouseEvent} pointer
 * @param {Tip | undefined} tip
 */
export function showTip({ clientX, clientY }, tip) {
  if (!tip) return hideTip();
  const lines = tip.lines.filter(Boolean).map((line) => el("div", "", line));
  const box = fill(byId("tooltip"), el("strong", "", tip.title), lines);
  box.hidden = false;
  const left = clamp(clientX + TIP_OFFSET, 0, innerWidth - box.offsetWidth - TIP_OFFSET);
  const fitsBelow = clientY + 2 * TIP_OFFSET + box.offsetHeight < innerHeight;
  const top = fitsBelow ? clientY + TIP_OFFSET : clientY - TIP_OFFSET - box.offsetHeight;
  box.style.translate = `${left}px ${top}px`;
}
