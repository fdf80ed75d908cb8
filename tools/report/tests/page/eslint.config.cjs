const { configs } = require("@eslint/js");
const { browser, node } = require("globals");

module.exports = [
  configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["**/*.js"],
    languageOptions: { globals: browser },
    // Text reaches the page only through text nodes.
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  // Tests run in Node, and send functions to the browser.
  { files: ["**/*.cjs"], languageOptions: { globals: { ...node, ...browser } } },
];
