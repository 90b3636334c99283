import { expect } from "@playwright/test";
import { strFromU8, unzipSync } from "fflate";
import { test } from "./support/app.ts";
import { concatRange, IMPORTER, INTRO, PUBLIC_KEY, SECRET_KEY } from "./support/protocols.ts";

test("each file keeps its own undo history, cursor and scroll position", async ({ app, page }) => {
  const comments = concatRange(200, (number) => `// line ${number}\n`);
  const [mainText, commonText] = [comments + IMPORTER, SECRET_KEY + comments];
  const getScrollTop = () => page.locator(".cm-scroller").evaluate((scroller) => Math.round(scroller.scrollTop));
  await app.openFiles({ "a.cry": mainText, "common.cry": commonText });
  await app.appendText("// main edit");
  await app.moveCursorAfter("MTag(msg) }SK");
  const [cursorLine, scrollTop] = [await app.getCursorLine(), await getScrollTop()];
  expect(scrollTop).toBeGreaterThan(1000);

  await page.keyboard.press("F12");
  await expect(app.fileName).toHaveValue("common.cry");
  await expect.poll(getScrollTop).toBe(0);
  await page.keyboard.insertText("Edited");

  await app.selectFile("a.cry");
  await expect.poll(async () => Math.abs((await getScrollTop()) - scrollTop)).toBeLessThan(3);
  expect(await app.getCursorLine()).toBe(cursorLine);
  await app.editor.press("ControlOrMeta+z");
  expect(await app.downloadText("Download")).toEqual({ name: "a.cry", text: mainText });

  await app.selectFile("common.cry");
  await expect(app.editor).toContainText("EditedSKey");
  await app.editor.press("ControlOrMeta+z");
  expect(await app.downloadText("Download")).toEqual({ name: "common.cry", text: commonText });
});

test("an example's import opens in a tab, keeps the example's results, and creates no draft", async ({ app, page }) => {
  await app.openExample("noise-ik");
  const verdict = await app.verdict.textContent();
  await app.moveCursorAfter("= MixHa");
  await page.keyboard.press("F12");
  await expect(app.fileName).toHaveValue("noise.cry");
  await page.reload();
  await expect(app.fileName).toHaveValue("noise.cry");
  await expect(app.verdict).toHaveText(verdict ?? "");
  await expect(app.results).toContainText("Results of noise-ik.cry, which imports noise.cry");
  await app.fileTabs.last().press("ArrowLeft");
  await expect(app.editor).toContainText("Noise IK");
  await expect(app.fileTabs.first()).toBeFocused();
  expect(await app.getStoredTexts()).toEqual([]);
});

test("a file that is not imported is checked when it is selected, and an import on request", async ({ app }) => {
  await app.openFiles({ "a.cry": IMPORTER, "common.cry": PUBLIC_KEY, "b.cry": INTRO });
  await app.expectVerdict("attack");
  await app.selectFile("b.cry");
  await app.expectVerdict("proved");
  await app.selectFile("a.cry");
  await app.selectFile("common.cry");
  await app.expectVerdict("attack");
  await app.clickButton("Check common.cry instead");
  await expect(app.results).toContainText("Results of common.cry");
  await expect(app.goals).toHaveCount(0);
});

test("a step, a marker, a hover and a fix work in an import", async ({ app, page }) => {
  await app.openFiles({ "a.cry": "import roles;", "roles.cry": INTRO });
  await app.expectVerdict("proved");
  await expect(app.goalMarkers).toHaveCount(0);
  await app.stepForward(3);
  await expect(app.fileName).toHaveValue("roles.cry");
  await expect(app.highlightedLines).toContainText("output socket");
  await expect(app.goalMarkers).toHaveCount(await app.goals.count());
  await app.moveCursorAfter("MTag(msg) }SK");
  await page.keyboard.press("ControlOrMeta+k");
  await expect(page.locator(".hover pre")).toContainText("private SKey");

  await app.replaceText(INTRO.replace("}SKey;", "}SKy;"));
  await app.selectFile("a.cry");
  await app.clickButton("Change to SKey", app.results);
  await app.expectVerdict("proved");
  expect(await app.downloadText("Download")).toEqual({ name: "roles.cry", text: INTRO });
});

test("files can be created, renamed and removed", async ({ app, page }) => {
  await app.replaceText(IMPORTER);
  await app.clickButton("Files");
  await app.clickButton("New file");
  await expect(app.fileName).toHaveValue("untitled.cry");
  await app.appendText(PUBLIC_KEY);
  await app.fileName.fill("intro-example.cry");
  await page.keyboard.press("Enter");
  await expect(app.notices).toContainText("already has a file named intro-example.cry");
  await expect(app.fileName).toHaveValue("untitled.cry");
  await app.fileName.fill("common.cry");
  await expect(app.fileTabs).toHaveText(["intro-example.cry", "common.cry"]);
  await app.expectVerdict("attack");
  await app.selectFile("intro-example.cry");
  await app.selectFile("common.cry");
  await app.editor.press("ControlOrMeta+z");
  await app.expectVerdict("invalid");

  await app.clickButton("Files");
  await Promise.all([app.answerConfirm("accept"), app.clickButton("Remove", app.dialog.getByRole("listitem").last())]);
  await expect(app.fileTabs).toHaveCount(0);
  expect(await app.downloadText("Download")).toEqual({ name: "intro-example.cry", text: IMPORTER });
});

test("an added file replaces one of its name only after confirmation", async ({ app }) => {
  await app.openFiles({ "a.cry": IMPORTER, "common.cry": SECRET_KEY });
  const file = { name: "common.cry", mimeType: "text/plain", buffer: Buffer.from(PUBLIC_KEY) };
  for (const [answer, verdict] of [
    ["dismiss", "proved"],
    ["accept", "attack"],
  ] as const) {
    await app.clickButton("Files");
    await Promise.all([app.answerConfirm(answer), app.dialog.locator("input").setInputFiles(file)]);
    await app.expectVerdict(verdict);
  }
});

test("the download of a draft with several files holds them all", async ({ app }) => {
  const files = { "a.cry": `// é 🔑\n${IMPORTER}`, "common.cry": SECRET_KEY };
  await app.openFiles(files);
  await app.clickButton("Drafts");
  const { name, bytes } = await app.downloadBytes("Download", app.dialog);
  expect(name).toBe("a.zip");
  const entries = Object.entries(unzipSync(bytes)).map(([name, data]) => [name, strFromU8(data)]);
  expect(Object.fromEntries(entries)).toEqual(files);
});
