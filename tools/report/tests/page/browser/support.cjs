// Opens the pages that `cargo test --test page` wrote, as a user would: from a file.

const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { launch } = require("./chromium.cjs");

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

/** Keeps, on each canvas, the texts that were last drawn there and where. */
function watchCanvases() {
  const { fillText, reset } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    reset() {
      this.canvas.texts = [];
      reset.call(this);
    },
    fillText(text, x, y) {
      this.canvas.texts.push({ text, x, y: y + this.getTransform().f });
      fillText.call(this, text, x, y);
    },
  });
}

class Reader {
  constructor(page) {
    this.page = page;
  }

  /** Waits until what was asked for has been drawn. */
  async settle() {
    await this.page.evaluate(async () => {
      for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    });
  }

  async go(title) {
    await this.page.locator("nav").getByText(title).click();
    await this.settle();
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
    await this.settle();
  }

  /** The text of each visible match, with single spaces. */
  async texts(selector) {
    await this.settle();
    const texts = await this.page.locator(selector).filter({ visible: true }).allInnerTexts();
    return texts.map((text) => text.replace(/\s+/g, " ").trim());
  }

  async text(selector) {
    return (await this.texts(selector)).join(" ");
  }

  async drawn(card) {
    await this.settle();
    return this.page.locator(`${card} canvas`).evaluate((canvas) => canvas.texts);
  }

  /** The labels of the flame graph's rows, without their files. */
  async flame() {
    const rows = new Map();
    for (const { text, y } of await this.drawn(".flame")) {
      if (!text.includes(".toy")) rows.set(y, [...(rows.get(y) ?? []), text]);
    }
    return [...rows.values()].map((row) => row.join(" "));
  }

  async clickDrawn(card, label) {
    const { x, y } = (await this.drawn(card)).find(({ text }) => text === label);
    await this.page.locator(`${card} canvas`).click({ position: { x: x + 2, y } });
  }
}

/** A test of one page. It fails too on any error, breach of the page's policy, dialog or request. */
exports.pageTest = (title, name, body, options = {}) =>
  test(title, { timeout: 60_000 }, async (context) => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
    context.after(() => page.close());
    const address = pathToFileURL(`${process.env.OPSCOPE_PAGES}/${name}.html`).href;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on("request", (request) => request.url() === address || faults.push(request.url()));
    await page.addInitScript(watchCanvases);
    await page.goto(address);
    await page.locator("#loading").waitFor({ state: "detached" });
    await body(new Reader(page), page, faults);
    assert.deepEqual(faults, []);
  });

exports.VIEWS = ["Overview", "Flame graph", "Functions", "Source", "Opcodes", "Threads", "Flight recorder"];
