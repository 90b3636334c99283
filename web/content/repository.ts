import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";

export const REPOSITORY_ROOT = join(import.meta.dirname, "../..");

export function readRepositoryFile(path: string): string {
  return readFileSync(join(REPOSITORY_ROOT, path), "utf8").replaceAll("\r\n", "\n");
}

/** Returns the sorted paths, relative to `directory`, of the entries at any depth that end in `extension`. */
export function listRepositoryFiles(directory: string, extension: string): string[] {
  const paths = readdirSync(join(REPOSITORY_ROOT, directory), { recursive: true, encoding: "utf8" });
  return paths
    .filter((path) => path.endsWith(extension))
    .map((path) => path.replaceAll(sep, "/"))
    .sort();
}
