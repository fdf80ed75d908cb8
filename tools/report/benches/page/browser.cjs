// Times a reader's actions in Chromium, each from its event until the frame that shows its result is painted.

const { pathToFileURL } = require("node:url");
const { launch } = require("../../tests/page/browser/chromium.cjs");

const ROUNDS = 5;
/** In milliseconds. Below 100 an answer feels instant. */
const TARGETS = { load: 1000, "open the flame graph": 500, "open the functions": 500 };
const INSTANT = 100;

/** Runs in the page. */
async function act(rounds) {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const find = (selector) => document.querySelector(selector);
  const times = {};
  // `sign` is something that the action must change, or it was not really done.
  const time = async (name, sign, action) => {
    await painted();
    const [before, start] = [find(sign)?.textContent, performance.now()];
    await action();
    await painted();
    (times[name] ??= []).push(performance.now() - start);
    if (find(sign)?.textContent === before) throw new Error(`"${name}" changed nothing`);
  };
  const open = (view) =>
    new Promise((done) => {
      addEventListener("hashchange", done, { once: true });
      location.hash = view;
    });
  const press = (card, key, shiftKey) =>
    find(`${card} .surface`).dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey }));
  const search = (value) => Object.assign(find("[type=search]"), { value }).dispatchEvent(new Event("input"));

  await time("open the flame graph", ".scope", () => open("flame"));
  for (const mode of ["", ", inverted"]) {
    for (let round = 0; round < rounds; round++) {
      press(".flame", "ArrowDown");
      await time(`zoom${mode}`, ".status", () =>
        ["ArrowDown", "Enter"].forEach((key) => press(".flame", key)),
      );
      await time(`zoom out${mode}`, ".status", () => press(".flame", "Escape"));
      await time(`search${mode}`, ".found", () => search(`function_${round + 1}`));
    }
    search("");
    // Half of the run, and then more.
    for (let step = 0; step < 9; step++) press(".timeline", "ArrowRight", true);
    for (let round = 0; round < rounds; round++) {
      await time(`select a range${mode}`, ".timeline [role=status]", () =>
        press(".timeline", "ArrowRight", true),
      );
    }
    press(".timeline", "Escape");
    press(".flame", "ArrowDown");
    await time("invert, or back", ".status", () => find(".toolbar .toggle").click());
  }
  await time("open the functions", "#view-functions", () => open("functions"));
  await time("sort the functions", "#view-functions tbody", () => find("#view-functions th button").click());
  return times;
}

async function measure(browser, path) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(pathToFileURL(path).href);
  const loaded = await page.waitForFunction(
    () => document.querySelector("#view-overview") && performance.now(),
  );
  const times = { load: [await loaded.jsonValue()], ...(await page.evaluate(act, ROUNDS)) };
  await page.close();
  return times;
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

async function main([usual, huge]) {
  const browser = await launch();
  try {
    const [times, hugeTimes] = [await measure(browser, usual), await measure(browser, huge)];
    const print = (name, ...cells) =>
      console.log(name.padEnd(26) + cells.map((cell) => cell.padStart(11)).join(""));
    console.log(
      `\nUsing it in Chromium ${browser.version()}, without a GPU, in ms. Targets are for 100,000 stacks.`,
    );
    print("", "100,000", "worst", "target", "", "1,000,000");
    for (const [name, own] of Object.entries(times)) {
      const target = TARGETS[name] ?? INSTANT;
      const figures = [median(own), Math.max(...own), target].map((ms) => ms.toFixed());
      print(name, ...figures, median(own) <= target ? "met" : "MISSED", median(hugeTimes[name]).toFixed());
    }
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2));
