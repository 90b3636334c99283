// The protocols that the tests share. No test defines another whose verdict is `unproved` or whose search is long.

import { deflateSync } from "node:zlib";
import { readRepositoryFile } from "../../../web/content/repository.ts";

export const INTRO = readRepositoryFile("protocols/intro-example.cry");
export const LOWE = readRepositoryFile("protocols/public-key/needham-schroeder-lowe.cry");

/** It is safe but has no proof, so that the search spends its whole budget. */
export const LONG_SEARCH = readRepositoryFile("tests/bench/safe-but-unproved.cry");

export const VACUOUS = readRepositoryFile("tests/cases/misleading/stuck-run.cry");
export const LINK_V1 = readRepositoryFile("tests/browser/fixtures/link-v1.txt").trim();

/** It is proved with `SECRET_KEY` as its common.cry, and has an attack with `PUBLIC_KEY`. */
export const IMPORTER = `import common;\n${INTRO.replace(/^private .*\n/m, "")}`;
export const SECRET_KEY = "private SKey : SharedKey(Alice, Bob);\n";
export const PUBLIC_KEY = "public SKey : Public;\n";

/** Encodes a share link as docs/page.md specifies. */
export function encodeFragment(json: string): string {
  return `#v1.${deflateSync(json).toString("base64url")}`;
}

/** Renamed copies of Lowe's protocol, with at least `lineCount` lines in all. */
export function generateProtocols(lineCount: number): string {
  const [keys = ""] = /^fun .*\n/m.exec(LOWE) ?? [];
  const body = LOWE.replace(keys, "").replaceAll(/^\/\/.*\n/gm, "");
  const copy = (number: number) => body.replaceAll(/\b(msg\d|Initiator|Responder|answers|confirms)\b/g, `$1_${number}`);
  return keys + concatRange(Math.ceil(lineCount / (body.split("\n").length - 1)), copy);
}

/** Concatenates the texts for each number from 1 to `count`. */
export function concatRange(count: number, text: (number: number) => string): string {
  return Array.from({ length: count }, (_, index) => text(index + 1)).join("");
}
