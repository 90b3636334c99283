import { expect } from "@playwright/test";
import { App, test } from "./support/app.ts";
import { INTRO, LONG_SEARCH } from "./support/protocols.ts";

/** Reloads the page with `script` prepended to the script of each worker. */
async function injectWorkerScript({ page }: App, script: string): Promise<void> {
  await page.addInitScript((script) => {
    window.Blob = class extends Blob {
      constructor(parts: BlobPart[] = [], options?: BlobPropertyBag) {
        super(options?.type?.startsWith("text/javascript") ? [`{${script}}`, ...parts] : parts, options);
      }
    };
  }, script);
  await page.reload();
}

/** Makes a long search run forever, whatever the machine's speed. */
const STALL_SEARCH = `
  const post = postMessage;
  self.postMessage = (message) => {
    post(message);
    while (message.update?.progress);
  };`;

test("the prover reports first, and the page accepts input while the search runs", async ({ app, page }) => {
  await injectWorkerScript(app, STALL_SEARCH);
  await app.replaceText(LONG_SEARCH);
  await expect(app.verdict).toContainText("Looking for an attack");
  await expect(app.goals.first()).toContainText("proved");
  await page.keyboard.type("\n// still typing");
  await expect(app.editor).toContainText("// still typing");
  await app.goals.last().click();
  await expect(page.getByRole("tabpanel")).toContainText("Where the proof of");
  await expect(app.results).toHaveAttribute("data-state", "searching");
});

test("a newer edit does not wait for an older search, and terminates it", async ({ app, page }) => {
  await page.addInitScript(`
    window.Worker = class extends Worker {
      constructor(...parameters) {
        super(...parameters);
        this.addEventListener("message", ({ data }) => (window.hasStalled ||= Boolean(data.update?.progress)));
      }
    };`);
  await injectWorkerScript(app, STALL_SEARCH);
  await app.replaceText(LONG_SEARCH);
  await expect(app.results).toHaveAttribute("data-state", "searching");
  await expect(app.goalMarkers.and(page.getByTitle("searching")).first()).toBeVisible();
  // A search that has not yet stalled would stop by itself, and no worker would have to be terminated.
  await expect.poll(() => page.evaluate("window.hasStalled")).toBe(true);
  const terminated = Promise.any(
    page.workers().map((worker) => new Promise((resolve) => worker.once("close", resolve))),
  );
  await app.replaceText(INTRO);
  await app.expectVerdict("proved");
  await terminated;
});

test("a worker that traps is replaced", async ({ app }) => {
  // Each worker will run a module whose one instruction is `unreachable` as it reads the text "trap".
  const module = [0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 3, 2, 1, 0, 8, 1, 0, 10, 5, 1, 3, 0, 0, 11];
  const trap = `
    const char = String.prototype.charCodeAt;
    let hasTrapped = false;
    String.prototype.charCodeAt = function (at) {
      hasTrapped ||= this == "trap";
      if (hasTrapped) new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array([${module.join()}])));
      return char.call(this, at);
    };`;
  await injectWorkerScript(app, trap);
  // More often than there can be workers.
  for (let round = 0; round < 6; round++) {
    await app.expectVerdict("proved");
    await app.replaceText("trap");
    await expect(app.verdict).toContainText("The checker stopped on this text (RuntimeError: unreachable)");
    await expect(app.goalMarkers).toHaveCount(0);
    await app.replaceText(INTRO);
  }
  await app.expectVerdict("proved");
});

test("if the WebAssembly module does not load, the page says so and retries at the next edit", async ({ page }) => {
  await page.route(/\.wasm$/, (route) => route.fulfill({ status: 503 }));
  const app = await App.open(page);
  await expect(app.verdict).toContainText("The checker could not start");
  await page.unrouteAll();
  await app.appendText("\n");
  await app.expectVerdict("proved");
});

test("if a worker fails to start, the page says so", async ({ app }) => {
  await injectWorkerScript(app, "WebAssembly.Instance = WebAssembly.instantiate = function () { throw 'failed'; };");
  await expect(app.verdict).toContainText("The checker could not start (failed)");
});

test("once loaded it needs no network, even to replace a worker", async ({ app, page, context }) => {
  await injectWorkerScript(app, STALL_SEARCH);
  await app.expectVerdict("proved");
  const requestedUrls: string[] = [];
  context.on("request", (request) => requestedUrls.push(request.url()));
  await context.setOffline(true);
  let startedWorkerCount = 0;
  page.on("worker", () => startedWorkerCount++);
  // More often than there can be workers.
  while (startedWorkerCount < 6) {
    await app.replaceText(LONG_SEARCH);
    await expect(page.locator("#progress-runs")).toContainText("runs");
    await app.replaceText(INTRO);
    await app.expectVerdict("proved");
  }
  await app.openExample("noise-ik");
  await app.expectVerdict("attack");
  await app.downloadBytes("Save as PNG");
  await app.clickButton("Reference");
  await expect(app.dialog).toContainText("Declarations");
  expect(requestedUrls.filter((url) => url.startsWith("http"))).toEqual([]);
});

test("a file is not shown as proved until its goals are known to be reachable", async ({ app }) => {
  await injectWorkerScript(
    app,
    "const post = postMessage; self.postMessage = (message) => message.result || post(message);",
  );
  await expect(app.verdict).toContainText("Checking that the goals can be reached");
  await expect(app.verdict.locator(".badge")).toHaveText("searching");
});
