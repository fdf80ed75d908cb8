// Odd profiles, hostile names, and the page's own policy and themes.

const assert = require("node:assert/strict");
const { pageTest, VIEWS } = require("./support.cjs");

/** `HOSTILE` of `profiles.rs`, as it must be shown. */
const SHOWN = [
  "a;b",
  "tab\\there",
  "line\\nbreak",
  "trailing 123",
  "</script><script>window.owned=1</script>",
  '<img src=x onerror="window.owned=1">',
  "<lambda>",
  "\\u{1b}[31mred",
  "=1+1",
  "bad\ufffdbytes",
  "🔥 \\u{202e}flip",
  "__proto__",
];

for (const name of ["nothing", "off", "merged", "deep", "hostile", "cut"]) {
  const body = async (reader, page) => {
    for (const view of VIEWS) {
      await reader.go(view);
      const text = await reader.text("main");
      assert.ok(text.length > 10, `${view} is blank`);
      assert.doesNotMatch(text, /NaN|undefined|null|Infinity|cannot be shown/, view);
      const spill = await page
        .locator("html, main > :visible")
        .evaluateAll((all) => all.map((element) => element.scrollWidth - element.clientWidth));
      assert.deepEqual(spill, [0, 0], view);
    }
  };
  pageTest(`every view of "${name}" opens and fits a phone`, name, body, {
    viewport: { width: 390, height: 800 },
  });
}

pageTest("hostile names are text in every view", "hostile", async (reader, page) => {
  const hasAll = (texts, where) =>
    assert.deepEqual(
      SHOWN.filter((name) => !texts.includes(name)),
      [],
      where,
    );
  assert.equal(await page.title(), `${SHOWN[4]} · opscope`);
  await reader.go("Flame graph");

  for (const name of SHOWN) {
    const option = page.locator("option", { hasText: name });
    await page.getByLabel("Thread", { exact: true }).selectOption(await option.getAttribute("value"));
    assert.equal((await reader.flame())[1], `${name} 100.0%`);
  }
  const tables = {
    Functions: ["Functions"],
    Opcodes: ["Opcodes", "Pairs"],
    Threads: ["Watermarks", "Phases", "Counters"],
  };
  for (const [view, labels] of Object.entries({ ...tables, "Flight recorder": ["Log", "Flight recorder"] })) {
    await reader.go(view);
    for (const more of await page.getByText("Show more").filter({ visible: true }).elementHandles())
      await more.click();
    for (const label of labels) hasAll(await reader.texts(`[aria-label="${label}"] :is(td, .name)`), label);
  }
  await reader.go("Source");
  assert.match(await reader.text("h2"), /<b>bold.toy/);
  assert.ok((await reader.texts(".line code")).includes(SHOWN[5]));
  assert.equal(await page.locator("img, main script, h2 b").count(), 0);
  assert.equal(await page.evaluate(() => window.owned), undefined);
});

pageTest("the policy refuses markup and foreign styles", "workers", async (reader, page, faults) => {
  await assert.rejects(
    page.evaluate(() => (document.body.innerHTML = "<b>x</b>")),
    /TrustedHTML/,
  );
  await page.evaluate(() =>
    document.head.append(
      Object.assign(document.createElement("style"), { textContent: "main { display: none }" }),
    ),
  );
  assert.match(await reader.text("main"), /Hottest functions/);
  assert.match(faults.splice(0).join(), /Content Security Policy/);
});

const switchesTheme = async (reader, page) => {
  await reader.go("Flame graph");
  const brightness = () =>
    page
      .locator(".flame canvas")
      .evaluate((canvas) => [
        Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)),
        canvas.getContext("2d").getImageData(500, 10, 1, 1).data[0],
      ]);
  assert.ok((await brightness()).every((red) => red > 10 && red < 60));
  await page.getByLabel("Switch between light and dark").press("Enter");
  assert.ok((await brightness()).every((red) => red > 220));
};
pageTest("the theme follows the system until it is switched", "workers", switchesTheme, {
  colorScheme: "dark",
});
