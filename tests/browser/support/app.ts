// The page object: the actions that a user takes, and the elements that tests inspect.

import { readFile } from "node:fs/promises";
import { test as base, expect, type Locator, type Page } from "@playwright/test";

export const PAGE_URL = process.env.PAGE_URL ?? "";

export class App {
  readonly editor: Locator;
  readonly results: Locator;
  readonly verdict: Locator;
  readonly goals: Locator;
  readonly goalMarkers: Locator;
  readonly errors: Locator;
  readonly notices: Locator;
  readonly dialog: Locator;
  readonly fileName: Locator;
  readonly fileTabs: Locator;
  readonly highlightedLines: Locator;
  readonly saveState: Locator;

  constructor(readonly page: Page) {
    this.editor = page.getByRole("textbox", { name: "Protocol" });
    this.results = page.locator("#results");
    this.verdict = page.locator("#verdict");
    this.goals = page.locator("#goals .goal");
    this.goalMarkers = page.locator(".goal-gutter .icon");
    this.errors = page.locator(".cm-lintRange-error");
    this.notices = page.locator("#notices");
    this.dialog = page.getByRole("dialog").last();
    this.fileName = page.getByLabel("File name");
    this.fileTabs = page.getByRole("tablist", { name: "Files" }).getByRole("tab");
    this.highlightedLines = page.locator(".cm-line.highlighted");
    this.saveState = page.locator("#save-state");
  }

  static async open(page: Page, url = PAGE_URL): Promise<App> {
    const app = new App(page);
    await page.goto(url);
    await app.waitForResults();
    return app;
  }

  async waitForResults(): Promise<void> {
    await this.page.locator('#results[data-state="done"]').waitFor({ state: "attached", timeout: 120_000 });
  }

  async expectVerdict(verdict: string): Promise<void> {
    await this.waitForResults();
    await expect(this.results).toHaveAttribute("data-verdict", verdict);
  }

  async clickButton(name: string, within: Locator | Page = this.page): Promise<void> {
    await within.getByRole("button", { name, exact: true }).click();
  }

  async replaceText(text: string): Promise<void> {
    await this.editor.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(text);
  }

  async appendText(text: string): Promise<void> {
    await this.editor.press("ControlOrMeta+End");
    await this.page.keyboard.insertText(text);
  }

  /** Puts the cursor just after the first `words` on the first line that has them. */
  async moveCursorAfter(words: string): Promise<void> {
    const { x, y } = await this.getPointAfter(words);
    await this.page.mouse.click(x, y);
  }

  async getPointAfter(words: string): Promise<{ x: number; y: number }> {
    const line = this.page.locator(".cm-line", { hasText: words }).first();
    await line.scrollIntoViewIfNeeded();
    return line.evaluate((element, words) => {
      let rest = element.textContent.indexOf(words) + words.length;
      const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
      while (walker.nextNode() && rest > (walker.currentNode as Text).length)
        rest -= (walker.currentNode as Text).length;
      const range = new Range();
      range.setStart(walker.currentNode, rest - 1);
      range.setEnd(walker.currentNode, rest);
      const { right, top, height } = range.getBoundingClientRect();
      return { x: right - 2, y: top + height / 2 };
    }, words);
  }

  async getCursorLine(): Promise<number> {
    return Number(await this.page.locator(".cm-lineNumbers .cm-activeLineGutter").textContent());
  }

  async pickFiles(files: Record<string, string | Buffer>): Promise<void> {
    const payloads = Object.entries(files).map(([name, bytes]) => ({
      name,
      mimeType: "text/plain",
      buffer: Buffer.from(bytes),
    }));
    await this.page.locator("#file-picker").setInputFiles(payloads);
  }

  /** Waits until the first of `files` is shown. */
  async openFiles(files: Record<string, string | Buffer>): Promise<void> {
    await this.pickFiles(files);
    await expect(this.fileName).toHaveValue(Object.keys(files)[0] ?? "");
  }

  async dropFiles(files: Record<string, string>): Promise<void> {
    const dataTransfer = await this.page.evaluateHandle((files) => {
      const transfer = new DataTransfer();
      for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
      return transfer;
    }, files);
    await this.editor.dispatchEvent("drop", { dataTransfer });
  }

  /** Waits until the page has read the link, which it shows by removing the fragment. */
  async openLink(fragment: string): Promise<void> {
    await this.page.goto(PAGE_URL + fragment);
    await expect(this.page).toHaveURL(PAGE_URL);
  }

  async selectFile(name: string): Promise<void> {
    await this.fileTabs.getByText(name, { exact: true }).click();
    await expect(this.fileName).toHaveValue(name);
  }

  async openDraft(name: string): Promise<void> {
    await this.clickButton("Drafts");
    await this.dialog.locator(".entry strong").getByText(name, { exact: true }).click();
    await expect(this.fileName).toHaveValue(name);
  }

  async stepForward(stepCount: number): Promise<void> {
    for (let step = 0; step < stepCount; step++) await this.clickButton("Next step");
  }

  /** Answers the next `confirm`, and resolves to its message. */
  async answerConfirm(answer: "accept" | "dismiss"): Promise<string> {
    const dialog = await this.page.waitForEvent("dialog");
    await dialog[answer]();
    return dialog.message();
  }

  async writeStoredDraft(id: string, json: string): Promise<void> {
    await this.page.evaluate(([key, json]) => localStorage.setItem(key, json), [`cryptyc:draft:${id}`, json] as const);
  }

  /** Waits until exactly one draft is stored, and returns its id. */
  async waitForDraftId(): Promise<string> {
    await expect.poll(() => this.getStoredTexts()).toHaveLength(1);
    return this.page.evaluate(() => localStorage.key(0)?.replace("cryptyc:draft:", "") ?? "");
  }

  async openExample(name: string): Promise<void> {
    await this.clickButton("Examples");
    await this.dialog.getByRole("searchbox").fill(name);
    await this.dialog.getByText(name, { exact: true }).click();
    await this.waitForResults();
  }

  async downloadBytes(label: string, within: Locator | Page = this.page): Promise<{ name: string; bytes: Buffer }> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.clickButton(label, within)]);
    return { name: download.suggestedFilename(), bytes: await readFile(await download.path()) };
  }

  async downloadText(label: string, within: Locator | Page = this.page): Promise<{ name: string; text: string }> {
    const { name, bytes } = await this.downloadBytes(label, within);
    return { name, text: bytes.toString() };
  }

  async createShareLink(): Promise<string> {
    await this.clickButton("Share");
    const link = await this.dialog.getByLabel("Link").inputValue();
    await this.page.keyboard.press("Escape");
    return link;
  }

  /** The text of each draft in storage. */
  getStoredTexts(): Promise<string[]> {
    return this.page.evaluate(() =>
      Object.values<string>(localStorage).map((json) => (JSON.parse(json) as { text: string }).text),
    );
  }
}

/** Every test also fails on an uncaught error, a content security policy violation, or a request outside the page. */
export const test = base.extend<{ app: App }>({
  context: async ({ context }, use) => {
    const violations: string[] = [];
    context.on("weberror", (error) => violations.push(String(error.error())));
    context.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) violations.push(message.text());
    });
    context.on("request", (request) => {
      if (!request.url().startsWith(PAGE_URL) && !/^(blob|data):/.test(request.url())) violations.push(request.url());
    });
    await use(context);
    expect(violations).toEqual([]);
  },
  app: async ({ page }, use) => use(await App.open(page)),
});
