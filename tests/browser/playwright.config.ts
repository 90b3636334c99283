import { defineConfig } from "@playwright/test";
import { findProgram } from "./support/programs.ts";

const launchOptions = {
  executablePath: findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]),
  args: [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
  ],
};

export default defineConfig({
  globalSetup: "./support/server.ts",
  outputDir: "../../test-results",
  reporter: "list",
  workers: 1,
  retries: 0,
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: { viewport: { width: 1440, height: 900 }, actionTimeout: 30_000 },
  projects: [
    { name: "chromium", testMatch: "*.test.ts", use: { launchOptions } },
    { name: "firefox", testMatch: "firefox.smoke.ts" },
    { name: "bench", testMatch: "keystrokes.bench.ts", use: { launchOptions } },
    { name: "screenshots", testMatch: "screenshots.ts", use: { launchOptions } },
  ],
});
