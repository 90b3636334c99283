// The external programs that the tests run.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { REPOSITORY_ROOT } from "../../../web/content/repository.ts";

/** Returns the path in the environment variable `variable`, or else that of the first of `names` on PATH. */
export function findProgram(variable: string, names: string[]): string {
  const directories = (process.env.PATH ?? "").split(delimiter);
  const candidates = names.flatMap((name) => directories.map((directory) => join(directory, name)));
  const path = process.env[variable] ?? candidates.find((path) => existsSync(path));
  if (!path) throw new Error(`The browser tests need ${names.join(" or ")} on PATH, or its path in ${variable}.`);
  return path;
}

/** Returns the standard output, and throws if it is empty. The exit status is ignored, since an attack makes it 1. */
export function runProgram(program: string, args: string[], input?: string): Buffer {
  const { stdout, stderr, error } = spawnSync(program, args, { cwd: REPOSITORY_ROOT, input, maxBuffer: 1 << 28 });
  if (error) throw error;
  if (stdout.length === 0) throw new Error(`${program} printed nothing: ${stderr.toString()}`);
  return stdout;
}

/** Runs the command that `CRYPTYC` names, or else builds and runs the repository's. */
export function runCryptyc(...args: string[]): string {
  const { CRYPTYC } = process.env;
  const output = CRYPTYC
    ? runProgram(CRYPTYC, args)
    : runProgram("cargo", ["run", "--quiet", "--locked", "--", ...args]);
  return output.toString();
}
