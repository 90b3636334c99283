// The messages between the page and its workers.

import type * as results from "./results.ts";

/** A file with everything that is needed to load it. A worker keeps no state between jobs. */
export interface Input {
  name: string;
  text: string;
  attacker: results.Attacker | null;
  /** The text of each file of the project, by name. */
  files: ReadonlyMap<string, string>;
}

export interface Jobs {
  check: { parameters: { width: number }; result: results.Report };
  honestRun: { parameters: { width: number }; result: results.HonestRun | null };
  explanation: { parameters: { goalIndex: number }; result: results.Explanation | null };
  hover: { parameters: { offset: number }; result: results.Hover | null };
  completion: { parameters: { offset: number }; result: results.Completions };
  definition: { parameters: { offset: number }; result: results.SourceLocation | null };
  format: { parameters: null; result: string | null };
}

export type JobKind = keyof Jobs;
export type Job<Kind extends JobKind = JobKind> = { kind: Kind; input: Input; parameters: Jobs[Kind]["parameters"] };

/** An intermediate result of a `check` job. */
export type JobUpdate = { report: results.Report } | { progress: results.Progress };

export type ToWorker = { module: WebAssembly.Module } | { job: Job } | "cancel";
export type FromWorker =
  "ready" | { update: JobUpdate } | { result: unknown; exceedsMemoryLimit: boolean } | { crash: string };
