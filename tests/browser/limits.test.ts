// Each extreme input gets a verdict or a clear error, and leaves the page working.

import { createHash } from "node:crypto";
import { expect } from "@playwright/test";
import { test } from "./support/app.ts";
import { INTRO, concatRange } from "./support/protocols.ts";

const HUGE = 200_000;
const nestText = (open: string, inside: string, close: string, depth: number) =>
  open.repeat(depth) + inside + close.repeat(depth);
const buildRole = (statements: string, declarations = "") =>
  `${declarations}\nserver R (a : Host, b : Host) at a is (s : Socket) {\nnew (x : Private);\n${statements}\n}\n`;
const buildOutputRole = (term: string) => buildRole(`output s is ${term};`);
/** Repeats `template` with `#` replaced by each number from 1 to `count`, and `@` by its predecessor. */
const expandTemplate = (count: number, template: string) =>
  concatRange(count, (number) => `${template.replaceAll("#", String(number)).replaceAll("@", String(number - 1))}\n`);
const buildLetChain = (count: number, link: string, first = "x") =>
  `let y0 = ${first}; ${expandTemplate(count, `let y# = ${link};`)}`;
const buildTermChain = (count: number, body: string) =>
  buildRole(`output s is hash(t${count}(x));`, `term t0 (y) = y; ${expandTemplate(count, `term t# (y) = ${body};`)}`);
const RANDOM_BYTES = createHash("shake256", { outputLength: 1 << 20 })
  .update("seed")
  .digest();

const INVALID_INPUTS: Record<string, string | Buffer> = {
  "nested brackets": buildOutputRole(nestText("(", "x", ")", HUGE)),
  "unclosed brackets": buildOutputRole(nestText("(", "x", "", HUGE)),
  "nested keys": buildOutputRole(nestText("{x}", "x", "", HUGE)),
  "tuple fields": buildOutputRole(`(${"x, ".repeat(HUGE)}x)`),
  "nested ifs": buildRole(nestText("if a is b {\n", "", "}\n", 50_000)),
  "doubling patterns": buildRole(
    "input s is P80;",
    `pattern P0 = (y : Private); ${expandTemplate(80, "pattern P# = (P@, P@);")}`,
  ),
  "a long chain of terms": buildTermChain(2000, "t@(y)"),
  "a chain of deep hashes": buildTermChain(80, nestText("hash(", "t@(y)", ")", 150)),
  "a chain of deep ciphertexts": buildTermChain(80, nestText("{", "t@(y)", "}y", 150)),
  "a long chain of types": buildRole("new (n : T2000);", `type T0 = Un; ${expandTemplate(2000, "type T# = T@;")}`),
  "syntax errors": "tag ;\n".repeat(HUGE),
  "random bytes": RANDOM_BYTES,
};

/** With their verdicts. The first few lie just within the limits of depth, where the browser's stack is deepest. */
const VALID_INPUTS: Record<string, [string, string]> = {
  "the deepest brackets": [buildOutputRole(nestText("hash(", "x", ")", 197)), "proved"],
  "the deepest pattern": [buildRole(`input s is ${nestText("{", "y : Un", "}a", 196)}; output s is x;`), "attack"],
  "the deepest ifs": [buildRole(nestText("if a is b {\n", "output s is x;", "}\n", 196)), "attack"],
  "the deepest secret": [buildRole(`${buildLetChain(590, "hash(y@)")} output s is y590;`), "proved"],
  "the deepest leak": [buildRole(`${buildLetChain(590, "{y@}a")} output s is y590;`), "attack"],
  "the deepest forgery": [
    buildRole(`${buildLetChain(590, "hash(y@)", "b")} input s is y590; output s is x;`),
    "attack",
  ],
  "the longest tuple": [buildOutputRole(`(${"a, ".repeat(498)}x)`), "attack"],
  "doubling lets": [buildRole(`${buildLetChain(80, "(y@, y@)")} output s is y80;`), "attack"],
  "doubling terms": [buildTermChain(80, "(t@(y), t@(y))"), "proved"],
  "a transcript of 250 hashes": [buildTermChain(250, "hash(t@(y), y)"), "proved"],
  "64 hosts": [
    buildRole(`input s is (a${expandTemplate(64, ", h# : Host")}); new (n : Private(a${expandTemplate(64, ", h#")}));`),
    "proved",
  ],
  "300 ends": [buildRole("begin (a pays x);\n".repeat(300) + "end (a pays x);\n".repeat(300)), "proved"],
  "an import of itself": [`import hostile;\n${INTRO}`, "proved"],
};

const CASES = [
  ...Object.entries(INVALID_INPUTS).map(([name, text]) => [name, [text, "invalid"]] as const),
  ...Object.entries(VALID_INPUTS),
];

for (const [name, [text, verdict]] of CASES) {
  test(`${name}: ${verdict}`, async ({ app, page }) => {
    await app.openFiles({ "hostile.cry": text });
    await app.expectVerdict(verdict);
    for (const tab of await app.results.getByRole("tab").all()) {
      await tab.click();
      await expect(page.getByRole("tabpanel")).toHaveAttribute("aria-busy", "false");
      await expect(page.getByRole("tabpanel")).not.toContainText("The checker stopped");
    }
    await app.openExample("intro-insecure");
    await app.expectVerdict("attack");
  });
}

test("a file past the page's limit is refused, and the open one stays", async ({ app }) => {
  await app.pickFiles({ "huge.cry": Buffer.alloc(17 << 20, " ") });
  await expect(app.notices).toContainText("huge.cry cannot be opened: it is larger than 16 MiB");
  await expect(app.editor).toContainText("Alice sends Bob");
});
