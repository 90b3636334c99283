import { expect, type Locator } from "@playwright/test";
import { test } from "./support/app.ts";

test("it works by keyboard alone", async ({ app, page }) => {
  const tabToElement = async (target: Locator) => {
    for (let pressCount = 0; pressCount < 60; pressCount++) {
      if (await target.evaluate((element) => element === document.activeElement)) return;
      await page.keyboard.press("Tab");
    }
    throw new Error(`Tab never reaches ${String(target)}`);
  };
  await tabToElement(page.getByRole("button", { name: "Examples" }));
  await page.keyboard.press("Enter");
  await page.keyboard.type("intro-insecure\n");
  await app.expectVerdict("attack");
  await tabToElement(app.editor);
  await page.keyboard.type("// by keyboard\n");
  await app.waitForResults();
  await tabToElement(app.goals.first());
  await page.keyboard.press("Enter");
  await tabToElement(page.getByRole("tab", { name: "Attack" }));
  await page.keyboard.press("ArrowRight");
  await expect(page.getByRole("tabpanel")).toHaveAccessibleName("Why no proof");
  await page.keyboard.press("ArrowLeft");
  await tabToElement(page.getByRole("button", { name: "Next step" }));
  await page.keyboard.press("Space");
  await page.keyboard.press("ArrowRight");
  await expect(page.locator(".counter")).toContainText("Step 2 of");
});

test("no two verdicts differ by color alone", async ({ page, app }) => {
  await app.waitForResults();
  const shapes = await page.evaluate(() =>
    ["proved", "attack", "unproved", "vacuous", "invalid", "searching"].map((status) => {
      const icon = Object.assign(document.createElement("span"), { className: `icon ${status}` });
      return getComputedStyle(document.body.appendChild(icon)).maskImage;
    }),
  );
  expect(new Set([...shapes, "none"]).size).toBe(7);
});

test("it follows the system's light or dark theme", async ({ app, page }) => {
  await app.waitForResults();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(255, 255, 255)");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(13, 17, 23)");
  await expect(page.locator(".diagram .background")).toHaveCSS("fill", "rgb(13, 17, 23)");
});

test.describe("on a small phone", () => {
  test.use({ viewport: { width: 320, height: 600 }, hasTouch: true, isMobile: true });

  test("each view fits the screen, and leads to the other", async ({ app, page }) => {
    const expectToFit = async () => expect(await page.evaluate(() => document.body.scrollWidth)).toBe(320);
    await expect(page.getByRole("button", { name: "Format" })).toBeInViewport({ ratio: 1 });
    await app.openExample("needham-schroeder-public-key");
    await expectToFit();
    await page.getByRole("button", { name: "Results attack" }).tap();
    await page.getByRole("button", { name: "Next step" }).tap();
    await expect(page.locator(".statement")).toBeInViewport();
    await expect(page.getByRole("button", { name: "Save as Mermaid" })).toBeInViewport({ ratio: 1 });
    await expectToFit();
    await page.locator(".statement").getByRole("button").tap();
    await expect(page.locator(".cm-line.highlighted")).toBeInViewport();
  });
});
