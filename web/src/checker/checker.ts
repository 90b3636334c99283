import moduleUrl from "../../generated/cryptyc_bg.wasm?url";
import type { Input, JobKind, Jobs, JobUpdate } from "./messages.ts";
import { WorkerPool } from "./pool.ts";

/** Runs jobs on the open project. */
export class Checker {
  private readonly pool = new WorkerPool(moduleUrl);

  constructor(private readonly getInput: (kind: JobKind) => Input) {}

  /** Resolves to undefined if the job is cancelled, or superseded by another of its kind. */
  runJob<Kind extends JobKind>(
    kind: Kind,
    parameters: Jobs[Kind]["parameters"],
    onUpdate?: (update: JobUpdate) => void,
  ) {
    return this.pool.submitJob({ kind, input: this.getInput(kind), parameters }, onUpdate);
  }

  /** Must be called when the input of these kinds of job changes, so that no stale result is shown. */
  cancelJobs(kinds: readonly JobKind[]): void {
    for (const kind of kinds) this.pool.cancelJob(kind);
  }
}

/** The jobs whose input is the checked file. */
export const VERIFICATION_JOBS: readonly JobKind[] = ["check", "honestRun", "explanation"];
/** The jobs whose input is the file in the editor. */
export const EDITOR_JOBS: readonly JobKind[] = ["hover", "completion", "definition", "format"];
