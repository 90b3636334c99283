// One pass over the features that depend on browser APIs. Playwright needs its own patched build of Firefox, so
// Puppeteer drives the installed one, over WebDriver BiDi.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { PNG } from "pngjs";
import { launch, type Page } from "puppeteer-core";
import { PAGE_URL } from "./support/app.ts";
import { expectLightDiagram } from "./support/images.ts";
import { findProgram } from "./support/programs.ts";
import { IMPORTER, LINK_V1, PUBLIC_KEY } from "./support/protocols.ts";

const BROWSER_TIMEOUT_MS = 120_000;

const clickElement = (page: Page, selector: string) => page.locator(selector).click();
const waitForVerdict = (page: Page, verdict: string) =>
  page.waitForSelector(`#results[data-state="done"][data-verdict="${verdict}"]`);
const expectText = (page: Page, selector: string, text: string) =>
  expect
    .poll(() => page.$$eval(selector, (elements) => elements.map(({ textContent }) => textContent).join()))
    .toContain(text);

test("the page works in Firefox", async () => {
  test.setTimeout(600_000);
  const directory = test.info().outputPath();
  mkdirSync(directory, { recursive: true });
  await using browser = await launch({
    browser: "firefox",
    executablePath: findProgram("FIREFOX", ["firefox-esr", "firefox"]),
    timeout: BROWSER_TIMEOUT_MS,
    defaultViewport: { width: 1440, height: 900 },
    extraPrefsFirefox: {
      "browser.download.folderList": 2,
      "browser.download.dir": directory,
      "browser.download.alwaysOpenPanel": false,
    },
  });
  const pageErrors: unknown[] = [];
  const openPage = async () => {
    const page = await browser.newPage();
    page.setDefaultTimeout(BROWSER_TIMEOUT_MS);
    page.on("pageerror", (error) => pageErrors.push(error));
    await page.goto(PAGE_URL);
    return page;
  };
  const page = await openPage();

  await test.step("an edit is checked, survives a reload, and is followed by another tab", async () => {
    await waitForVerdict(page, "proved");
    await page.type(".cm-content", "tag ; ");
    await waitForVerdict(page, "invalid");
    await page.reload();
    await expectText(page, ".cm-lintRange-error", ";");
    const otherPage = await openPage();
    await otherPage.type(".cm-content", "// ");
    await waitForVerdict(otherPage, "proved");
    await otherPage.close();
    await page.bringToFront();
    await waitForVerdict(page, "proved");
    expect(await page.evaluate(() => localStorage.length)).toBe(1);
  });

  await test.step("an attack is stepped through and saved as PNG", async () => {
    await clickElement(page, "#show-gallery");
    await page.type("dialog input", "needham-schroeder-public-key");
    await page.keyboard.press("Enter");
    await waitForVerdict(page, "attack");
    for (let step = 0; step < 2; step++) await clickElement(page, '[aria-label="Next step"]');
    await expectText(page, ".cm-line.highlighted", "output socket");
    await page.screenshot({ path: join(directory, "firefox.png") });
    await clickElement(page, '[aria-label="Save as PNG"]');
    const path = join(directory, "needham-schroeder-public-key-attack.png");
    await expect(() => expectLightDiagram(PNG.sync.read(readFileSync(path)), "attack")).toPass({
      timeout: BROWSER_TIMEOUT_MS,
    });
  });

  await test.step("a project with an import is opened and shared", async () => {
    await page.goto(PAGE_URL + LINK_V1);
    await expectText(page, ".cm-content", "Kept since format 1: é 🔑");
    const files = { "common.cry": PUBLIC_KEY, "a.cry": IMPORTER };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
    await (await page.$("input#file-picker"))?.uploadFile(...Object.keys(files).map((name) => join(directory, name)));
    await expectText(page, "#file-tabs button", "a.cry,common.cry");
    await waitForVerdict(page, "attack");
    await clickElement(page, "#share");
    await page.waitForSelector("input.link-field");
    const link = await page.$eval("input.link-field", ({ value }) => value);

    const receiver = await (await browser.createBrowserContext()).newPage();
    await receiver.goto(link);
    await waitForVerdict(receiver, "attack");
    await clickElement(receiver, "#show-reference");
    await expectText(receiver, "dialog h2", "Declarations");
  });

  expect(pageErrors).toEqual([]);
});
