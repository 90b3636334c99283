import { basename } from "node:path";
import { expect } from "@playwright/test";
import { listRepositoryFiles, readRepositoryFile } from "../../web/content/repository.ts";
import { test } from "./support/app.ts";
import { runCryptyc } from "./support/programs.ts";

interface CommandReport {
  file: string;
  verdict: string;
  goals: { text: string; line: number; verdict: string; reached: boolean | null; needs_equal_hosts: boolean }[];
  diagnostics: { code: string; message: string }[];
}

function checkWithCommand(): CommandReport[] {
  return runCryptyc("check", "--format", "json", "protocols")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line) as CommandReport);
}

test("the page and the command agree on every file of the library", async ({ app, page }) => {
  test.setTimeout(900_000);
  const reports = checkWithCommand();
  expect(reports).toHaveLength(listRepositoryFiles("protocols", ".cry").length);

  await app.clickButton("Examples");
  const inGallery = await app.dialog.locator(".card strong").allTextContents();
  await app.clickButton("Close");
  for (const { file, verdict, goals, diagnostics } of reports) {
    const name = basename(file, ".cry");
    // A file with no goal is there only to be imported.
    expect(inGallery.includes(name), file).toBe(goals.length > 0);
    if (goals.length > 0) await app.openExample(name);
    else await app.openFiles({ [`${name}.cry`]: readRepositoryFile(file) });
    await app.expectVerdict(verdict);

    const actual = await app.goals.evaluateAll((rows) =>
      rows.map((row) => [".badge", "code", ".location"].map((part) => row.querySelector(part)?.textContent).join(" ")),
    );
    const expected = goals.map((goal) => {
      const provedStatus =
        goal.reached === false ? "never reached" : goal.needs_equal_hosts ? "only with itself" : "proved";
      const status = goal.verdict === "proved" ? provedStatus : goal.verdict;
      return `${status} ${goal.text} line ${goal.line}`;
    });
    expect(actual, file).toEqual(expected);

    const problems = diagnostics.filter(({ code }) => code !== "attack-found");
    const tab = page.getByRole("tab", { name: "Problems" });
    await expect(tab, file).toHaveText(problems.length > 0 ? [`Problems (${problems.length})`] : []);
    if (problems.length === 0) continue;
    await tab.click();
    const first = problems.slice(0, 10).map(({ message }) => message.replaceAll("`", ""));
    await expect(page.locator(".problem .message"), file).toHaveText(first);
  }
});
