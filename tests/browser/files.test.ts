import { expect } from "@playwright/test";
import { App, PAGE_URL, test } from "./support/app.ts";
import { encodeFragment, INTRO, LINK_V1, LOWE } from "./support/protocols.ts";

test("a link carries the text, the attacker and the imports to another browser", async ({ app, page, browser }) => {
  const text = `// 🔑 é\nimport keys;\n${INTRO.replace(/^private .*\n/m, "")}`;
  await app.openFiles({ "mine.cry": text, "keys.cry": "private SKey : SharedKey(Alice, Bob);" });
  await page.getByRole("radio", { name: "outsider" }).check();
  await app.expectVerdict("proved");

  const other = await App.open(await browser.newPage(), await app.createShareLink());
  await expect(other.verdict).toContainText("against an outsider");
  expect(await other.downloadText("Download")).toEqual({ name: "mine.cry", text });
  await other.appendText("// added");
  await other.page.reload();
  await expect(other.editor).toContainText("// added");
  await other.expectVerdict("proved");

  await other.selectFile("keys.cry");
  await other.appendText(" tag ;");
  await other.expectVerdict("invalid");
  await other.page.close();
});

test("a link of format 1 still opens, and twice makes one draft", async ({ page }) => {
  const app = await App.open(page, PAGE_URL + LINK_V1);
  await expect(app.editor).toContainText("Kept since format 1: é 🔑");
  await expect(page.getByRole("radio", { name: "thief" })).toBeChecked();
  await expect(app.fileTabs).toHaveText(["kept.cry", "keys.cry"]);
  await app.openExample("intro-insecure");
  await page.goto(PAGE_URL + LINK_V1);
  await expect(app.editor).toContainText("Kept since format 1");
  expect(await app.getStoredTexts()).toHaveLength(1);
});

test("a bad link gets a clear message, and the draft stays", async ({ app }) => {
  await app.appendText("// mine");
  const changed = LINK_V1.slice(0, 60) + (LINK_V1[60] === "A" ? "B" : "A") + LINK_V1.slice(61);
  for (const [link, cause] of [
    [LINK_V1.slice(0, -9), "damaged"],
    [changed, "damaged"],
    ["#v1.", "damaged"],
    ["#v1.%%%", "damaged"],
    ["#anything", "damaged"],
    [encodeFragment("null"), "damaged"],
    [encodeFragment('{"name":"a.cry","text":"","attacker":"martian"}'), "damaged"],
    [LINK_V1.replace("v1", "v2"), "made by a newer Cryptyc"],
    [
      encodeFragment(JSON.stringify({ name: "a.cry", text: "", imports: Array(2000).fill({ name: "", text: "" }) })),
      "more than 1001 files",
    ],
    [encodeFragment(" ".repeat(100 << 20)), "larger than 16 MiB"],
  ] as const) {
    await app.openLink(link);
    await expect(app.notices).toContainText(cause);
    await app.clickButton("Dismiss");
    await expect(app.editor).toContainText("// mine");
  }
});

test("a dropped file is opened, and not pasted into the text", async ({ app, page }) => {
  await app.dropFiles({ "dropped.cry": LOWE });
  await expect(page.getByLabel("File name")).toHaveValue("dropped.cry");
  expect(await app.getStoredTexts()).toEqual([LOWE]);
});

test("a file reads the same in each encoding and with each kind of line break", async ({ app }) => {
  const invalidText = `// é 🔑\n${INTRO.replace("}SKey;", "}SKy;")}`;
  for (const [name, bytes] of Object.entries({
    "crlf.cry": invalidText.replaceAll("\n", "\r\n"),
    "cr.cry": invalidText.replaceAll("\n", "\r"),
    "bom.cry": `\ufeff${invalidText}`,
    "decomposed.cry": invalidText.normalize("NFD"),
    "utf-16.cry": Buffer.from(`\ufeff${invalidText}`, "utf16le"),
    "latin-1.cry": Buffer.from(invalidText.replace("🔑", ""), "latin1"),
  })) {
    await app.openFiles({ [name]: bytes });
    await expect(app.errors, name).toHaveText(["SKy"]);
  }
});

test("the error of a truncated link does not return after a reload", async ({ page }) => {
  const app = await App.open(page, PAGE_URL + LINK_V1.slice(0, -9));
  await expect(app.notices).toContainText("cut short");
  await expect(page).toHaveURL(PAGE_URL);
  await page.reload();
  await app.waitForResults();
  await expect(app.notices).toHaveText("");
});

test("a Latin-1 file keeps its letters and gets a notice, and a UTF-8 file gets none", async ({ app }) => {
  const text = `// Déjà vu, ½ © ß\n${INTRO}`;
  await app.openFiles({ "utf-8.cry": text });
  await expect(app.notices).toHaveText("");
  await app.openFiles({ "latin-1.cry": Buffer.from(text, "latin1") });
  await expect(app.notices).toContainText("latin-1.cry is not valid UTF-8, so it was read as Latin-1");
  expect((await app.downloadText("Download")).text).toBe(text);
});

test("an edit keeps the CRLF line breaks of a file", async ({ app }) => {
  await app.openFiles({ "crlf.cry": "// one\r\n// two" });
  await app.appendText("\n// three");
  expect((await app.downloadText("Download")).text).toBe("// one\r\n// two\r\n// three");
});

test("a carriage return that can hide text is an error, as it is for the command", async ({ app }) => {
  await app.openFiles({ "hidden.cry": `tag hidden;\r// visible\n${INTRO}` });
  await app.expectVerdict("invalid");
  await expect(app.results).toContainText("carriage return");
  await app.results.locator(".actions .small").click();
  await app.expectVerdict("proved");
});
