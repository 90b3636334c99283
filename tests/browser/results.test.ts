import { expect } from "@playwright/test";
import { readRepositoryFile } from "../../web/content/repository.ts";
import { type App, test } from "./support/app.ts";
import { generateProtocols, INTRO, LONG_SEARCH, VACUOUS } from "./support/protocols.ts";

test("an attack can be stepped through", async ({ app, page }) => {
  await app.openExample("needham-schroeder-public-key");
  await app.expectVerdict("attack");
  const [steps, highlightedLines, known] = [
    page.locator(".step"),
    page.locator(".cm-line.highlighted"),
    page.locator(".knowledge li"),
  ];
  const stepCount = await steps.count();
  const states = [];
  for (let step = 0; step < stepCount; step++) {
    await app.clickButton("Next step");
    await expect(page.locator(".counter")).toHaveText(`Step ${step + 1} of ${stepCount}`);
    await expect(page.locator(".step.current")).toHaveAttribute("data-step", String(step));
    await expect(page.locator(".step.current")).toBeInViewport();
    states.push({ line: (await highlightedLines.allTextContents()).join(), known: await known.allTextContents() });
  }
  expect(states[0]).toEqual({ line: "  new (na : Private(a, b));", known: ["PrivateKey(Eve)"] });
  // The attacker learns Bob's nonce exactly when Alice encrypts it for Eve.
  expect(states.find((step) => step.known.includes("new nb#2"))?.line).toContain("output socket is {| msg3(nb) |}");

  await page.keyboard.press("ArrowLeft");
  await expect(page.locator(".counter")).toHaveText(`Step ${stepCount - 1} of ${stepCount}`);
  await steps.first().click();
  await expect(highlightedLines).toContainText("new (na");
});

test("an honest run can be stepped through", async ({ app, page }) => {
  await page.getByRole("tab", { name: "Honest run" }).click();
  await app.stepForward(3);
  await expect(page.locator(".sentence")).toContainText("Alice (Sender, run 1) sends message 1 to Bob");
  await expect(page.locator(".cm-line.highlighted")).toContainText("output socket");
});

test("a goal leads to its line, and its proof to the lines that it cites", async ({ app, page }) => {
  await app.openExample("needham-schroeder-lowe");
  await app.goals.filter({ hasText: "end (a confirms" }).click();
  await expect(page.locator(".cm-line.highlighted")).toContainText("end (a confirms");
  const link = page.getByRole("tabpanel", { name: "Proof" }).getByRole("button").first();
  await link.click();
  await expect(link).toHaveText(new RegExp(`line ${await app.getCursorLine()}$`, "i"));
  await app.goalMarkers.first().click();
  await expect(app.goals.first()).toHaveAttribute("aria-pressed", "true");
});

test("an unproved goal shows the case that could not be ruled out", async ({ app, page }) => {
  await app.replaceText(LONG_SEARCH);
  await app.expectVerdict("unproved");
  await expect(app.goalMarkers.last()).toHaveAttribute("title", "unproved");
  await app.goals.filter({ hasText: "no attack with up to" }).first().click();
  const panel = page.getByRole("tabpanel", { name: "Why no proof" });
  await expect(panel).toContainText("Where the proof of");
  await expect(panel.getByRole("listitem").first()).toBeVisible();
});

test("the switch selects the attacker, also after a reload", async ({ app, page }) => {
  await app.openExample("needham-schroeder-public-key");
  await expect(page.getByRole("radio", { name: "insider" })).toBeChecked();
  await page.getByRole("radio", { name: "outsider" }).check();
  await app.expectVerdict("proved");
  await page.reload();
  await expect(app.verdict).toContainText("against an outsider");
  await page.getByRole("radio", { name: "thief" }).check();
  await expect(app.verdict).toContainText("against a thief");
  await app.clickButton("Use the file's");
  await expect(app.verdict).toContainText("against an insider");
  expect(await app.getStoredTexts()).toEqual([]);
});

test("among hundreds of goals, the broken one is rowCount first", async ({ app }) => {
  await app.openFiles({
    "many.cry": `${generateProtocols(2000)}server Leak at Sam is (s : Socket) { new (x : Private); output s is x; }`,
  });
  await app.expectVerdict("attack");
  await expect(app.goals.first()).toContainText("attack");
  const rowCount = await app.goals.count();
  await app.results.getByRole("button", { name: "Show more" }).click();
  expect(await app.goals.count()).toBeGreaterThan(rowCount);
});

/** Three goals with the same text, of which only the last has an attack. */
const SAME_TEXT_GOALS = ["hash(x)", "hash(x)", "x"]
  .map(
    (term, index) =>
      `server R${index} at Sam is (s : Socket) {\n  new (x : Private(Sam));\n  output s is ${term};\n}\n`,
  )
  .join("");

for (const [description, edit, expectedLine] of [
  ["a goal is inserted above it", (app: App) => insertAtStart(app, "private key : SharedKey(Sam);\n"), 11],
  [
    "a goal with its text is inserted above it",
    (app: App) => insertAtStart(app, "client C at Sam is { new (x : Private(Sam)); }\n"),
    11,
  ],
  [
    "the whole text is replaced",
    (app: App) => app.replaceText(`private key : SharedKey(Sam);\n\n${SAME_TEXT_GOALS}`),
    12,
  ],
] as const) {
  test(`a broken goal stays selected when ${description}`, async ({ app, page }) => {
    await app.replaceText(SAME_TEXT_GOALS);
    await app.expectVerdict("attack");
    await app.goals.last().click();
    await edit(app);
    await expect(app.goals).toHaveCount(4);
    await expect(page.locator('.goal[aria-pressed="true"]')).toHaveText(new RegExp(`^attack.*line ${expectedLine}$`));
  });
}

test("a proved goal stays selected through an invalid text, and a fixed goal shows its proof", async ({
  app,
  page,
}) => {
  const selectedGoal = page.locator('.goal[aria-pressed="true"]');
  await app.replaceText(SAME_TEXT_GOALS);
  await app.expectVerdict("attack");
  await app.goals.nth(1).click();
  await insertAtStart(app, "private key : ");
  await app.expectVerdict("invalid");
  await page.keyboard.insertText("SharedKey(Sam);\n");
  await expect(selectedGoal).toHaveText(/^proved.*line 7$/);

  await app.goals.last().click();
  await app.moveCursorAfter("output s is x");
  await page.keyboard.press("Backspace");
  await page.keyboard.insertText("hash(x)");
  await expect(selectedGoal).toHaveText(/^proved.*line 11$/);
  await expect(page.getByRole("tabpanel")).toHaveAccessibleName("Proof");
});

async function insertAtStart(app: App, text: string): Promise<void> {
  await app.editor.press("ControlOrMeta+Home");
  await app.page.keyboard.insertText(text);
}

for (const tab of ["Attack", "Honest run"]) {
  test(`in the tab ${tab}, the step and its highlighted line survive a resize and an edit`, async ({ app, page }) => {
    await app.openExample("needham-schroeder-public-key");
    await page.getByRole("tab", { name: tab }).click();
    await expect(page.getByRole("tabpanel")).toHaveAttribute("aria-busy", "false");
    await app.stepForward(2);
    const expectSecondStep = async () => {
      await app.waitForResults();
      await expect(page.locator(".counter")).toContainText("Step 2 of");
      await expect(page.locator(".step.current")).toHaveAttribute("data-step", "1");
      await expect(app.highlightedLines).toContainText("output socket is {| msg1(");
    };
    await expectSecondStep();

    const svg = page.locator(".scroller svg");
    const oldWidth = await svg.getAttribute("width");
    await page.setViewportSize({ width: 900, height: 900 });
    await expect(svg).not.toHaveAttribute("width", oldWidth ?? "");
    await expectSecondStep();

    await insertAtStart(app, "tag ");
    await app.expectVerdict("invalid");
    await expect(app.highlightedLines).toHaveCount(0);
    await page.keyboard.insertText("unused;\n\n\n");
    await expectSecondStep();
  });
}

test("the highlight of a step is removed when its trace is no longer shown", async ({ app, page }) => {
  await app.openExample("needham-schroeder-public-key");
  await app.stepForward(2);
  await app.goals.last().click();
  await expect(page.locator(".step.current")).toHaveCount(0);
  await expect(app.highlightedLines).toContainText("assert");
  await app.stepForward(2);
  await page.getByRole("radio", { name: "outsider" }).check();
  await app.expectVerdict("proved");
  await expect(app.highlightedLines).toHaveCount(0);
});

test("a vacuous file shows its cause, and its goal is not shown as proved", async ({ app, page }) => {
  await app.replaceText(VACUOUS);
  await app.expectVerdict("vacuous");
  await expect(app.verdict.locator(".badge")).toHaveText("vacuous");
  await expect(app.verdict).toContainText("end (Alice orders item) is never reached");
  await expect(app.goals.last().locator(".badge")).toHaveText("never reached");
  await expect(app.goals.last()).toHaveAttribute("aria-pressed", "true");
  await expect(page.getByRole("tabpanel")).toHaveAccessibleName(/^Problems/);
  await app.clickButton("Explain vacuous-proof", app.results);
  await expect(app.dialog).toContainText("vacuous");
});

test("a goal that is reached only by a host with itself is not shown as proved", async ({ app }) => {
  await app.replaceText(readRepositoryFile("tests/cases/misleading/swapped-key-arguments.cry"));
  await app.expectVerdict("vacuous");
  await expect(app.goals.last().locator(".badge")).toHaveText("only with itself");
  await expect(app.goalMarkers.last()).toHaveAttribute("title", "only with itself");
});

test("the results say which names are compared and which hosts are assumed honest", async ({ app }) => {
  await app.replaceText(INTRO);
  await expect(app.verdict).toContainText("compromise gives the attacker nothing");
  await expect(app.verdict.locator(".assumptions")).toHaveText("The constant hosts Alice and Bob are assumed honest.");
  await expect(app.goals.last()).toContainText("compares Alice, msg and Bob");
  await app.openExample("needham-schroeder-lowe");
  const goal = app.goals.filter({ hasText: "end (a confirms" });
  await expect(goal).toContainText(/unless a is compromised.*assumes b is honest.*compares a, na, nb and b/);
});
