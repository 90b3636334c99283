// The JSON form of a project, which drafts and links share. docs/page.md specifies it.

import { ATTACKERS } from "../checker/results.ts";
import { type Project, renameDuplicates, sanitizeFileName, type SourceFile } from "./project.ts";

/** The version of drafts and links. A release that increases it must still read the earlier ones. */
export const FORMAT_VERSION = 1;

/** The largest file or decompressed link that the page opens. The command reads larger files. */
export const MAX_BYTES = 16 << 20;
export const TOO_LARGE = `it is larger than ${MAX_BYTES >> 20} MiB, the most that this page opens`;
/** The checked file, and `limits::IMPORTS` of the library. */
export const MAX_FILE_COUNT = 1001;
export const TOO_MANY_FILES = `it has more than ${MAX_FILE_COUNT} files, the most that this page opens`;

/** Its message is a clause that can follow "cannot be opened:". */
export class ReadError extends Error {}

export type JsonObject = Partial<Record<string, unknown>>;

export interface ParsedProject {
  project: Project;
  /** Present if the JSON lacks `selfContained`, so that its imports may lie outside it. See legacy-imports.ts. */
  legacy?: { libraryDirectory: string | null };
}

export function serializeProject({ files: [first, ...imports], attacker }: Project): JsonObject {
  return { name: first.name, text: first.text, attacker, imports, selfContained: true };
}

export function areProjectsEqual(left: Project, right: Project): boolean {
  return JSON.stringify(serializeProject(left)) === JSON.stringify(serializeProject(right));
}

export function parseProject(value: unknown): ParsedProject {
  const {
    attacker: attackerName = null,
    folder: libraryDirectory = null,
    imports = [],
    selfContained,
  } = toObject(value);
  const attacker = ATTACKERS.find((name) => name === attackerName) ?? null;
  const isDirectoryValid = libraryDirectory === null || typeof libraryDirectory === "string";
  if (attacker !== attackerName || !isDirectoryValid || !Array.isArray(imports)) throw new ReadError("it is damaged");
  if (imports.length >= MAX_FILE_COUNT) throw new ReadError(TOO_MANY_FILES);
  const first = parseFile(value);
  // Of several imports with one name, the last is the one that is imported.
  const [, ...rest] = renameDuplicates([first, ...imports.map(parseFile).reverse()]);
  const project: Project = { files: [first, ...rest.reverse()], attacker };
  return selfContained === true ? { project } : { project, legacy: { libraryDirectory } };
}

function parseFile(value: unknown): SourceFile {
  const { name, text } = toObject(value);
  if (typeof name !== "string" || typeof text !== "string") throw new ReadError("it is damaged");
  return { name: sanitizeFileName(name), text };
}

export function assertKnownVersion(version: unknown): void {
  if (typeof version === "number" && version > FORMAT_VERSION) {
    throw new ReadError(`it was made by a newer Cryptyc, in format ${version}`);
  }
  if (version !== FORMAT_VERSION) throw new ReadError("it is damaged");
}

/** Returns an empty object if `value` is not an object. */
export function toObject(value: unknown): JsonObject {
  return typeof value === "object" && value !== null ? value : {};
}

/** Returns an empty object if `json` is not a JSON object. */
export function parseJsonObject(json: string): JsonObject {
  try {
    return toObject(JSON.parse(json));
  } catch {
    return {};
  }
}
