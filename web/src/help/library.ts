// The protocols of the library. Opening one copies it and its imports, so that no edit affects another example.

import libraryFiles from "content:library";
import { collectImports } from "../project/imports.ts";
import type { Project, SourceFile } from "../project/project.ts";

export function getFileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

function readLibraryFile(path: string): SourceFile | undefined {
  const file = libraryFiles.find((file) => file.path === path);
  return file && { name: getFileName(path), text: file.text };
}

/** Looks in `preferredDirectory`, such as `showcase/`, and then in the whole library. */
export function findLibraryFile(name: string, preferredDirectory: string | null = null): SourceFile | undefined {
  const anyPath = libraryFiles.find(({ path }) => getFileName(path) === name)?.path;
  return readLibraryFile(`${preferredDirectory ?? ""}${name}`) ?? readLibraryFile(anyPath ?? name);
}

export function createExampleProject(path: string): Project {
  const root = readLibraryFile(path);
  if (!root) throw new Error(`the library has no ${path}`);
  const directory = path.slice(0, -root.name.length);
  return { files: collectImports(root, (name) => readLibraryFile(directory + name)).files, attacker: null };
}
