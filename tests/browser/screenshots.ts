// Takes the README's picture, and others to look over in test-results. It checks nothing.

import { join } from "node:path";
import { REPOSITORY_ROOT } from "../../web/content/repository.ts";
import { App, test } from "./support/app.ts";
import { VACUOUS } from "./support/protocols.ts";

const SCREENS = { desktop: { width: 1440, height: 900 }, phone: { width: 390, height: 800 } };

for (const [screen, viewport] of Object.entries(SCREENS)) {
  for (const colorScheme of ["light", "dark"] as const) {
    test.describe(() => {
      test.use({
        viewport,
        colorScheme,
        hasTouch: screen === "phone",
        deviceScaleFactor: screen === "phone" ? 1.5 : 1,
      });

      test(`${screen}, ${colorScheme}`, async ({ page }) => {
        const app = await App.open(page);
        const takeScreenshot = async (scene: string) => {
          await app.waitForResults();
          await page.locator('#detail[aria-busy="true"]:visible').waitFor({ state: "hidden" });
          const path = join(REPOSITORY_ROOT, `test-results/screenshots/${screen}-${colorScheme}-${scene}.png`);
          await page.screenshot({ path, animations: "disabled" });
        };
        const showView = async (name: string) => {
          if (screen === "phone") await page.locator(`#view-${name}`).click();
        };

        await takeScreenshot("first");
        await app.clickButton("Examples");
        await takeScreenshot("gallery");
        await page.keyboard.press("Escape");

        await app.openExample("needham-schroeder-lowe");
        await showView("results");
        await app.goals.last().click();
        await takeScreenshot("proof");

        await app.openExample("needham-schroeder-public-key");
        await app.stepForward(15);
        await takeScreenshot("attack");
        if (screen === "desktop" && colorScheme === "light")
          await page.screenshot({ path: join(REPOSITORY_ROOT, "docs/editor.png") });

        await app.pickFiles({ "vacuous.cry": VACUOUS });
        await app.expectVerdict("vacuous");
        await takeScreenshot("vacuous");
        await showView("editor");
        await app.clickButton("Reference");
        await app.dialog.getByLabel("Section").selectOption("Declarations");
        await takeScreenshot("reference");
        await page.keyboard.press("Escape");

        await app.openExample("noise-ik");
        await app.selectFile("noise.cry");
        await app.editor.press("ControlOrMeta+f");
        await page.keyboard.type("ck\n\n");
        await takeScreenshot("files");
        await app.replaceText("import tls13;");
        await app.clickButton("Files");
        await takeScreenshot("files-dialog");
        await page.keyboard.press("Escape");

        await app.clickButton("Tour");
        await app.clickButton("Next");
        await takeScreenshot("tour");
        await app.moveCursorAfter("is { order");
        await page.keyboard.type("s");
        await page.keyboard.press("Escape");
        await app.errors.hover();
        await page.locator(".cm-diagnostic").waitFor();
        await takeScreenshot("error");
      });
    });
  }
}
