// Prints the times from a key to its marks, as a table for docs/speed.md.

import type { Page } from "@playwright/test";
import { readRepositoryFile } from "../../web/content/repository.ts";
import { test } from "./support/app.ts";
import { LOWE, generateProtocols } from "./support/protocols.ts";

const ROUNDS = 30;
const WARM_UP = 3;
/** A brisk typist. */
const BETWEEN_KEYS_MS = 150;

const FILES: [name: string, text: string, goal: "proved" | "attack"][] = [
  ["Needham-Schroeder-Lowe", LOWE, "proved"],
  ["Needham-Schroeder", readRepositoryFile("protocols/public-key/needham-schroeder-public-key.cry"), "attack"],
  ["TLS 1.3", readRepositoryFile("protocols/web/tls13.cry"), "proved"],
  ["Copies of Needham-Schroeder-Lowe", generateProtocols(2000), "proved"],
];

/** From the browser's stamp on the key until something that matches is in the page. */
async function measureKeyLatency(page: Page, key: string, selector: string): Promise<number> {
  const observerHandle = await page.evaluateHandle((selector) => {
    let pressed = NaN;
    addEventListener("keydown", (event) => (pressed = event.timeStamp), { once: true, capture: true });
    const elapsed = new Promise<number>((resolve) => {
      new MutationObserver((_, observer) => {
        if (!document.querySelector(selector)) return;
        resolve(performance.now() - pressed);
        observer.disconnect();
      }).observe(document.body, { childList: true, subtree: true, attributes: true });
    });
    return { elapsed };
  }, selector);
  await page.keyboard.press(key);
  await page.waitForTimeout(BETWEEN_KEYS_MS);
  return observerHandle.evaluate(({ elapsed }) => elapsed);
}

function summarizeTimes(times: number[]): string {
  const sorted = times.slice(WARM_UP).sort((left, right) => left - right);
  const getQuantile = (fraction: number) => (sorted[Math.floor(fraction * sorted.length)] ?? NaN).toFixed(1);
  return `${getQuantile(0.5)} (${getQuantile(0.9)})`;
}

test("keystroke to mark", async ({ app, page }) => {
  const rows = [
    "| File | Lines | A fault to its underline, ms | Its repair to the goals' marks, ms |",
    "|---|---|---|---|",
  ];
  for (const [index, [name, text, verdict]] of FILES.entries()) {
    await app.openFiles({ [`${index}.cry`]: text });
    await app.expectVerdict(verdict);
    await app.moveCursorAfter("  output socket");
    const [errorTimes, fixTimes] = [[] as number[], [] as number[]];
    for (let round = 0; round < WARM_UP + ROUNDS; round++) {
      errorTimes.push(
        await measureKeyLatency(page, "x", ".cm-editor:not(:has(.goal-gutter .icon)) .cm-lintRange-error"),
      );
      fixTimes.push(await measureKeyLatency(page, "Backspace", `.goal-gutter .${verdict}`));
      await app.waitForResults();
    }
    rows.push(
      `| ${name} | ${text.split("\n").length - 1} | ${summarizeTimes(errorTimes)} | ${summarizeTimes(fixTimes)} |`,
    );
  }
  console.log(`The median of ${ROUNDS} keys, with the 90th percentile in brackets.\n\n${rows.join("\n")}\n`);
});
