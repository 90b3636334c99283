import { expect } from "@playwright/test";
import { readRepositoryFile } from "../../web/content/repository.ts";
import { App, test } from "./support/app.ts";
import { INTRO, LINK_V1, LOWE } from "./support/protocols.ts";

test("a draft survives a reload straight after a key, and opens in a new tab", async ({ app, page, context }) => {
  await app.appendText("// mine");
  await page.reload();
  await expect(app.editor).toContainText("// mine");
  await page.getByLabel("File name").fill("renamed.cry");
  await page.keyboard.press("Enter");
  await page.close({ runBeforeUnload: true });
  const other = await App.open(await context.newPage());
  await expect(other.page.getByLabel("File name")).toHaveValue("renamed.cry");
  expect(await other.getStoredTexts()).toEqual([`${INTRO}// mine`]);
});

const OPEN_ACTIONS: Record<string, (app: App) => Promise<unknown>> = {
  "another example": (app) => app.openExample("intro-insecure"),
  "the same example": (app) => app.openExample("intro-example"),
  "the tour": (app) => app.clickButton("Tour"),
  "a file of the same name": (app) => app.pickFiles({ "intro-example.cry": LOWE }),
  "a link": ({ page }) => page.goto(page.url() + LINK_V1),
};

for (const [source, open] of Object.entries(OPEN_ACTIONS)) {
  test(`opening ${source} keeps the edited draft`, async ({ app, page }) => {
    await app.appendText("// first");
    await open(app);
    await expect(app.editor).not.toContainText("// first");
    await expect(app.notices).toContainText("Your intro-example.cry is kept under Drafts");
    await app.appendText("// second");
    await page.reload();
    await expect(app.editor).toContainText("// second");
    await app.clickButton("Drafts");
    await expect(app.dialog.locator(".entry")).toHaveCount(2);
    await app.dialog.locator(".entry").last().click();
    expect((await app.downloadText("Download")).text).toBe(`${INTRO}// first`);
  });
}

test("a tab that missed another's change does not write over it", async ({ app }) => {
  await app.appendText("// mine");
  const id = await app.waitForDraftId();
  // A tab receives no event for its own write, as a frozen tab receives none for any.
  await app.writeStoredDraft(id, JSON.stringify({ version: 1, name: "a.cry", text: "// theirs" }));
  await app.appendText("!");
  await expect.poll(async () => (await app.getStoredTexts()).sort()).toEqual([`${INTRO}// mine!`, "// theirs"]);
  await expect(app.notices).toContainText("Another tab changed");
});

test("a draft is deleted only once that is confirmed", async ({ app, page }) => {
  await app.appendText("// mine");
  await app.clickButton("Drafts");
  page.once("dialog", (dialog) => void dialog.dismiss());
  await app.clickButton("Delete");
  expect(await app.getStoredTexts()).toHaveLength(1);
  page.once("dialog", (dialog) => void dialog.accept());
  await app.clickButton("Delete");
  await expect.poll(() => app.getStoredTexts()).toEqual([]);
});

test("a draft of format 1 still opens", async ({ app, context }) => {
  await app.writeStoredDraft("fixture", readRepositoryFile("tests/browser/fixtures/draft-v1.json"));
  app = await App.open(await context.newPage());
  await expect(app.editor).toContainText("Kept since format 1: é 🔑");
  await expect(app.page.getByRole("radio", { name: "thief" })).toBeChecked();
  await expect(app.fileTabs).toHaveText(["kept.cry", "keys.cry"]);
  await app.expectVerdict("proved");
});

for (const [stored, cause] of [
  ['{"version":1,"name":"a.cry","text":"cut sh', "it is damaged"],
  ['{"version":1,"name":"a.cry","text":7}', "it is damaged"],
  ['{"version":2,"files":[]}', "it was made by a newer Cryptyc"],
] as const) {
  test(`the draft ${stored} is reported and left as it is`, async ({ app, page }) => {
    await app.appendText("// mine");
    const id = await app.waitForDraftId();
    await app.writeStoredDraft(id, stored);
    await page.reload();
    await expect(app.notices).toContainText(cause);
    await app.appendText("// later");
    await app.clickButton("Show drafts");
    expect((await app.downloadText("Download", app.dialog.getByRole("listitem").last())).text).toBe(stored);
    expect(await page.evaluate((key) => localStorage.getItem(key), `cryptyc:draft:${id}`)).toBe(stored);
  });
}

test("with full storage the page says so, keeps the work, and saves it once there is space", async ({ app, page }) => {
  await page.evaluate(() => {
    for (let size = 1 << 22, index = 0; size >= 1; index++) {
      try {
        localStorage.setItem(`filler${index}`, "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await app.appendText("// mine");
  await expect(app.notices).toContainText("storage is full");
  await expect(page.locator("#save-state")).toHaveText("Not saved");
  await app.openExample("intro-insecure");
  await app.clickButton("Go back");
  await expect(app.editor).toContainText("// mine");

  await page.evaluate(() => localStorage.clear());
  await app.appendText("!");
  await expect(page.locator("#save-state")).toHaveText("Saved");
  await expect(app.notices).not.toContainText("storage is full");
  expect(await app.getStoredTexts()).toEqual([`${INTRO}// mine!`]);
});

test("with blocked storage the page works, says so, and asks before it is closed", async ({ page }) => {
  await page.addInitScript(() => {
    const get = () => {
      throw new DOMException("Access is denied", "SecurityError");
    };
    Object.defineProperties(window, { localStorage: { get }, sessionStorage: { get } });
  });
  const app = await App.open(page);
  await app.appendText("// mine");
  await expect(app.notices).toContainText("blocks storage");
  await app.openExample("intro-insecure");
  await app.clickButton("Show drafts");
  expect((await app.downloadText("Download", app.dialog)).text).toBe(`${INTRO}// mine`);
  const [question] = await Promise.all([page.waitForEvent("dialog"), page.close({ runBeforeUnload: true })]);
  expect(question.type()).toBe("beforeunload");
  await question.dismiss();
});

test("a name that is typed without Enter is saved", async ({ app, page }) => {
  await app.appendText("// mine");
  await app.fileName.selectText();
  await page.keyboard.type("my draft.cry");
  await expect(app.saveState).toHaveText("Saved");
  await page.reload();
  await expect(app.fileName).toHaveValue("my draft.cry");
  expect(await app.getStoredTexts()).toEqual([`${INTRO}// mine`]);
});

test("an edit to a deleted draft says that it is saved again", async ({ app }) => {
  await app.appendText("// mine");
  await app.clickButton("Drafts");
  await Promise.all([app.answerConfirm("accept"), app.clickButton("Delete")]);
  await expect(app.saveState).toHaveText("Deleted");
  await app.page.reload();
  await expect(app.saveState).toHaveText("Deleted");
  await app.appendText("!");
  await expect(app.notices).toContainText("had been deleted, and is now saved again");
  await expect.poll(() => app.getStoredTexts()).toEqual([`${INTRO}// mine!`]);
});
