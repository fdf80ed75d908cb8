// Opens each file in speedscope. Prints what its table of functions shows, and what it saves of each thread.
const { readFileSync } = require("node:fs");
const { launch } = require("../../page/browser/chromium.cjs");

async function open(browser, file) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 700 } });
  page.setDefaultTimeout(120_000);
  const complaint = new Promise((_, reject) => {
    page.on("dialog", (dialog) => reject(new Error(`${file}: ${dialog.message()}`)));
    page.on("pageerror", reject);
    page.on("console", (line) => line.text().includes("Failed to load") && reject(new Error(line.text())));
    page.on("console", (line) => line.text().includes("Tried to end") && reject(new Error(line.text())));
  });
  const look = async () => {
    // It ignores a file that comes before its canvas is ready.
    const ready = page.waitForEvent("console", (line) => line.text().includes("WebGL initialized"));
    await Promise.all([ready, page.goto(`file://${require.resolve("speedscope/dist/release/index.html")}`)]);
    await page.setInputFiles("input[type=file]", file);
    await page.getByText("Sandwich").first().waitFor();
    await page.screenshot({ path: `${file}.png` });
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("⤴️Export").click()]);
    await page.getByText("Sandwich").first().click();
    await page.getByText("Symbol Name").waitFor();
    const table = await page.locator("table").last().innerText();
    return { table, saved: JSON.parse(readFileSync(await download.path(), "utf8")) };
  };
  const seen = await Promise.race([look(), complaint]);
  await page.close();
  return seen;
}

async function main() {
  const browser = await launch(["--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND"]);
  try {
    for (const file of process.argv.slice(2)) console.log(JSON.stringify(await open(browser, file)));
  } finally {
    await browser.close();
  }
}

main();
