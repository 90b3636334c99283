// Two browser tabs that have the same draft open.

import { expect } from "@playwright/test";
import { App, test as base } from "./support/app.ts";
import { IMPORTER, INTRO, PUBLIC_KEY, SECRET_KEY } from "./support/protocols.ts";

const SHARED_TEXT = `${INTRO}// both`;

const test = base.extend<{ other: App }>({
  other: async ({ app, context }, use) => {
    await app.appendText("// both");
    await app.waitForDraftId();
    await use(await App.open(await context.newPage()));
  },
});

test("a tab with no edits of its own follows the other, and creates no second draft", async ({ app, other }) => {
  await app.moveCursorAfter("output socket");
  const cursorLine = await app.getCursorLine();
  await other.appendText(", edited");
  await expect(app.editor).toContainText("// both, edited");
  expect(await app.getCursorLine()).toBe(cursorLine);
  await app.appendText(" twice");
  await expect(other.editor).toContainText("// both, edited twice");
  await Promise.all([app.page.reload(), other.page.reload()]);
  expect(await app.getStoredTexts()).toEqual([`${SHARED_TEXT}, edited twice`]);
});

test("a tab follows an edit to an import that it is not showing, and checks again", async ({ app, context }) => {
  await app.openFiles({ "a.cry": IMPORTER, "common.cry": SECRET_KEY });
  await app.selectFile("common.cry");
  await app.selectFile("a.cry");
  await app.expectVerdict("proved");
  const other = await App.open(await context.newPage());
  await other.selectFile("common.cry");
  await other.replaceText(PUBLIC_KEY);
  await app.expectVerdict("attack");
  await app.selectFile("common.cry");
  await expect(app.editor).toHaveText(PUBLIC_KEY);
});

test("concurrent edits become two drafts, with a notice", async ({ app, other }) => {
  // The first tab's edit stays unsaved until the second tab's arrives.
  await app.page.evaluate(() => {
    const original = setTimeout;
    Object.assign(window, {
      setTimeout: (run: () => void, delay: number) => original(run, delay === 200 ? 1e6 : delay),
    });
  });
  await app.appendText(", first");
  await other.appendText(", second");
  await expect(app.notices).toContainText("Another tab changed");
  await Promise.all([app.page.reload(), other.page.reload()]);
  await expect(app.editor).toContainText("// both, first");
  await expect(other.editor).toContainText("// both, second");
  expect((await app.getStoredTexts()).sort()).toEqual([`${SHARED_TEXT}, first`, `${SHARED_TEXT}, second`]);
});

test("an open Drafts dialog lists and downloads the other tab's changes", async ({ app, other }) => {
  await app.clickButton("Drafts");
  await other.replaceText("// short");
  await expect(app.dialog).toContainText("8 characters");
  expect((await app.downloadText("Download", app.dialog)).text).toBe("// short");
  await other.openFiles({ "new.cry": "// new" });
  await expect(app.dialog.locator(".entry strong")).toHaveText(["new.cry", "intro-example.cry"]);
});

test("Delete warns of an edit that was made after the download", async ({ app, other }) => {
  await app.clickButton("Drafts");
  await app.downloadText("Download", app.dialog);
  const [plainMessage] = await Promise.all([app.answerConfirm("dismiss"), app.clickButton("Delete")]);
  expect(plainMessage).not.toContain("has changed");
  await other.replaceText("// short");
  await expect(app.dialog).toContainText("8 characters");
  const [message] = await Promise.all([app.answerConfirm("dismiss"), app.clickButton("Delete")]);
  expect(message).toContain("has changed since you downloaded it");
});

test("a draft that changes while Delete asks for confirmation is kept", async ({ app }) => {
  await app.appendText("// mine");
  const id = await app.waitForDraftId();
  await app.page.evaluate((key) => {
    window.confirm = () => {
      localStorage.setItem(key, JSON.stringify({ version: 1, name: "a.cry", text: "// theirs" }));
      return true;
    };
  }, `cryptyc:draft:${id}`);
  await app.clickButton("Drafts");
  await app.clickButton("Delete");
  await expect(app.dialog).toContainText("so it was not deleted");
  expect(await app.getStoredTexts()).toEqual(["// theirs"]);
});

test("a draft that one tab deletes stays deleted until the other saves it again", async ({ app, other }) => {
  await app.clickButton("Drafts");
  await Promise.all([app.answerConfirm("accept"), app.clickButton("Delete")]);
  await expect(other.notices).toContainText("Another tab deleted intro-example.cry");
  await expect(other.saveState).toHaveText("Deleted");
  await expect(other.editor).toContainText("// both");
  expect(await other.getStoredTexts()).toEqual([]);
  await other.clickButton("Save again");
  await expect(app.dialog.locator(".entry")).toHaveCount(1);
  expect(await app.getStoredTexts()).toEqual([SHARED_TEXT]);
});
