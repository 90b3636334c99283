import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { listRepositoryFiles, REPOSITORY_ROOT } from "../../web/content/repository.ts";
import { test } from "./support/app.ts";

test("the whole page is under 1,250 KB gzipped", () => {
  const paths = listRepositoryFiles("web/dist", "").map((path) => join(REPOSITORY_ROOT, "web/dist", path));
  const files = paths.filter((path) => statSync(path).isFile());
  const bytes = files.reduce((sum, path) => sum + gzipSync(readFileSync(path)).length, 0);
  console.log(`web/dist is ${bytes} bytes gzipped`);
  expect(files.some((path) => path.endsWith(".wasm"))).toBe(true);
  expect(bytes).toBeLessThan(1_250_000);
});
