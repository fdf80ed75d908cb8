// The views that are made of rows.

const assert = require("node:assert/strict");
const { pageTest } = require("./support.cjs");

pageTest("the overview has the totals and losses, and leads to a thread", "workers", async (reader, page) => {
  assert.equal(await page.title(), "workers.toy · opscope");
  const totals = ["Duration 1.00 s", "Time on 2 threads 2.00 s", "CPU time 1.00 s", "Samples 2,000"];
  assert.deepEqual(await reader.texts(".facts > div"), totals);
  assert.match(await reader.text(".notes"), /dropped 5 of 50 records/);
  await page.getByRole("link", { name: "worker 0" }).click();
  assert.equal((await reader.flame())[2], "parse 60.0% render 40.0%");
  await page.goBack();
  assert.equal(await reader.text("nav [aria-current]"), "Overview");
});

pageTest("functions sort, filter, and lead to their callers", "workers", async (reader, page) => {
  await reader.press("3");
  assert.equal(await reader.text(".name"), "solve parse paint render main");
  await reader.press("ArrowDown", "ArrowDown");
  assert.equal(await reader.text(".inspector h2"), "paint");
  await page
    .locator(".inspector")
    .getByRole("link", { name: /^render/ })
    .click();
  assert.match(await reader.text("[aria-selected=true]"), /^render app.toy:1 5.0% 100 ms 20.0% 400 ms/);

  await page.getByRole("button", { name: "Total", exact: true }).press("Enter");
  assert.equal(await reader.text(".name"), "main solve parse paint render");
  await reader.press("Enter");
  assert.equal(await reader.text(".name"), "render paint parse solve main");
  await page.getByLabel("Search functions").fill("pa");
  assert.equal(await reader.text(".name"), "paint parse");
});

pageTest("a long table grows on request, and a link reaches any row", "crowd", async (reader, page) => {
  await reader.go("Functions");
  assert.equal(await page.locator("tbody tr").count(), 100);
  await page.evaluate(() => (location.hash = "functions?name=job1&file=app.toy&line=1"));
  assert.match(await reader.text("[aria-selected=true]"), /^job1 /);
  await page.getByText("Show more").click();
  assert.equal(new Set(await reader.texts(".name")).size, 301);
  assert.equal(await page.locator("tbody tr[aria-selected=false]").count(), 300);
});

pageTest("a link to the present address leads there again", "workers", async (reader, page) => {
  await reader.go("Flame graph");
  await reader.clickDrawn(".flame", "render");
  for (let round = 0; round < 2; round++) {
    await page.getByLabel("Search frames").fill("");
    await page.getByRole("link", { name: "Find in the flame graph" }).click();
    assert.equal(await reader.text(".found"), "20.0% match, 400 ms");
  }
});

pageTest("a line has its count, and opens to its bytecodes", "program", async (reader, page) => {
  await page.evaluate(() => (location.hash = "source?line=2"));
  assert.match(await reader.text(".card-head"), /4 of 5 lines ran \(80.0%\)/);
  await reader.press("Enter", "ArrowDown", "Enter");
  assert.match(await reader.text("[open] summary"), /10 3 if n is odd: odd\(n\)$/);
  assert.match(await reader.text(".bytecodes"), /10 2IFEVEN .*5 3CALL$/);
  assert.deepEqual(await reader.texts(".missed"), ["0 9 never"]);
});

pageTest("hotter lines have more colour", "crowd", async (reader, page) => {
  await page.getByRole("link", { name: /app.toy:2/ }).click();
  assert.equal(await reader.text("[open] summary > :first-child"), "100.0%");
  const shares = await page
    .locator(".bytecode")
    .evaluateAll((rows) =>
      Object.fromEntries(
        rows.map((row) => [row.textContent.split(" in ")[1], getComputedStyle(row).backgroundColor]),
      ),
    );
  const opacity = (name) => Number(/([\d.]+)\)$/.exec(shares[name])[1]);
  assert.ok(opacity("job300") > opacity("job30") && opacity("job30") > opacity("main"));
});

pageTest("a link reaches the far end of a long file", "long-file", async (reader, page) => {
  await page.evaluate(() => (location.hash = "source?line=29990"));
  assert.match(await reader.text("[open] summary"), /29990 statement 29990$/);
  const { y } = await page.locator("[open] summary").boundingBox();
  assert.ok(y > 100 && y < 900, `it is at ${y}`);
  assert.ok((await page.locator(".line").count()) < 3000);
});

pageTest("a file that is gone has figures but no text", "source-gone", async (reader) => {
  await reader.go("Source");
  assert.match(await reader.text(".card"), /The text is not shown.* 11 2 count/);
});

pageTest("opcodes and pairs have their counts", "program", async (reader, page) => {
  await reader.go("Opcodes");
  assert.match(await reader.text("[aria-label=Opcodes] tbody tr:first-child"), /^TEST 19.0% 11 /);
  await page.locator(".heat-map tbody tr:first-child .ran").hover();
  assert.match(await reader.text("#tooltip"), /^TEST then UNLESS 11 times/);
});

pageTest("the flight recorder is newest first, with whole words", "program", async (reader) => {
  await reader.go("Flight recorder");
  const records = await reader.text("[aria-label='Flight recorder'] tbody");
  assert.match(
    records,
    /^-1 58 log .* -2 58 note – 18446744073709551615 7 checksum -3 58 bytecode count 7 RETURN/,
  );
  assert.match(await reader.text("[aria-label=Log] tbody"), /main error out of cheese/);
});

pageTest("what was not recorded says how to get it", "workers", async (reader) => {
  await reader.go("Flight recorder");
  assert.equal(await reader.text(".empty"), "This profile has no flight recorder: record with --history N.");
});
