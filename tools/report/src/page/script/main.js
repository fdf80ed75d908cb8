// Opens the profile, and switches between the views.

import { unpack } from "./data.js";
import { byId, el, fill, link, onKeys } from "./dom.js";
import { plural } from "./format.js";
import { switchTheme } from "./palette.js";
import { address, currentRoute } from "./route.js";
import { FlameView } from "./tab-flame.js";
import { functionsView } from "./tab-functions.js";
import { historyView } from "./tab-history.js";
import { opcodesView } from "./tab-opcodes.js";
import { overviewView, profileTitle } from "./tab-overview.js";
import { sourceView } from "./tab-source.js";
import { threadsView } from "./tab-threads.js";
import { hideTip } from "./tooltip.js";

/** @import { Data } from "./data.js" */
/** @import { View } from "./route.js" */

/** @type {{ name: string, title: string, build: (data: Data) => View }[]} */
const TABS = [
  { name: "overview", title: "Overview", build: overviewView },
  { name: "flame", title: "Flame graph", build: (data) => new FlameView(data) },
  { name: "functions", title: "Functions", build: functionsView },
  { name: "source", title: "Source", build: sourceView },
  { name: "opcodes", title: "Opcodes", build: opcodesView },
  { name: "threads", title: "Threads", build: threadsView },
  { name: "history", title: "Flight recorder", build: historyView },
];

/** @param {Data} data */
function nameProfile(data) {
  document.title = `${fill(byId("title"), profileTitle(data)).textContent} · opscope`;
  const missing = data.notes.length + data.omissions.length;
  if (missing > 0) byId("theme").before(link(address("overview"), "badge", plural(missing, "note")));
}

/** @param {Event} event */
const isTyping = ({ target }) => target instanceof Element && target.matches("input[type=search], select");

function focusSearch() {
  const box = document.querySelector("main > :not([hidden]) input[type=search]");
  if (box instanceof HTMLInputElement) box.focus();
}

/** @param {Data} data */
function openViews(data) {
  /** @type {Map<string, View>} A view is built when it is first shown. */
  const views = new Map();
  const links = TABS.map(({ name, title }) => el("a", { href: address(name) }, title));
  fill(byId("tabs"), links);
  fill(byId("views"));

  const route = () => {
    const { view: wanted, parameters } = currentRoute();
    const tab = TABS.find(({ name }) => name === wanted) ?? TABS[0];
    const view = views.get(tab.name) ?? tab.build(data);
    if (!views.has(tab.name)) byId("views").append(Object.assign(view.element, { id: `view-${tab.name}` }));
    views.set(tab.name, view);
    views.forEach(({ element }) => (element.hidden = element !== view.element));
    links.forEach((link, index) => (link.ariaCurrent = TABS[index] === tab ? "page" : null));
    hideTip();
    Object.assign(view.element, { tabIndex: -1 }).focus();
    view.show?.(parameters);
  };
  addEventListener("hashchange", route);
  // A link to the present address changes no hash, though the reader may have searched or scrolled since.
  addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("a")?.hash === location.hash) route();
  });
  route();

  onKeys(
    document.body,
    {
      ...Object.fromEntries(links.map((link, index) => [index + 1, () => link.click()])),
      "/": focusSearch,
      "?": () => byId("keys").togglePopover(),
    },
    isTyping,
  );
}

byId("theme").onclick = switchTheme;
try {
  const data = await unpack(byId("data").textContent);
  nameProfile(data);
  openViews(data);
} catch (error) {
  fill(byId("views"), el("p", { className: "empty", role: "alert" }, `This page cannot be shown: ${error}`));
  throw error;
}
