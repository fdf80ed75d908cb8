// Starts the Chromium that is on the PATH, with no traffic of its own.

const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

/** `flags` replace the one that makes it do without a GPU. */
exports.launch = (flags = ["--disable-gpu"]) =>
  chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: [...flags, "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
