// Identifies the goal that the user selected across edits. Several goals can have the same text, and an edit can
// change a goal's index, so the goal is tracked by its source range.

import type { ChangeDesc } from "@codemirror/state";
import type { Goal } from "../checker/results.ts";

interface TrackedGoal {
  file: string;
  from: number;
  to: number;
  text: string;
  verdict: Goal["verdict"];
  /** Whether no other goal had the same text. */
  isTextUnique: boolean;
}

export class GoalSelection {
  private tracked?: TrackedGoal;
  /** The changes since the report that `tracked` refers to, in order. */
  private pendingChanges: { file: string; changes: ChangeDesc }[] = [];

  clear(): void {
    this.tracked = undefined;
  }

  /** `goals` must be those of the last call of `resolveIndex`. */
  selectGoal(goals: Goal[], { location, text, verdict }: Goal): void {
    const isTextUnique = goals.filter((other) => other.text === text).length === 1;
    this.tracked = { file: location.file, from: location.from, to: location.to, text, verdict, isTextUnique };
  }

  recordChanges(file: string, changes: ChangeDesc): void {
    if (!changes.empty) this.pendingChanges.push({ file, changes });
  }

  renameFile(oldName: string, newName: string): void {
    for (const entry of [this.tracked, ...this.pendingChanges]) {
      if (entry?.file === oldName) entry.file = newName;
    }
  }

  /** Returns the index of the selected goal among those of a new report, or else that of the most urgent goal. */
  resolveIndex(goals: Goal[]): number {
    this.applyPendingChanges();
    const trackedGoal = this.findTrackedGoal(goals);
    if (trackedGoal) this.selectGoal(goals, trackedGoal);
    const findByVerdict = (verdict: Goal["verdict"]) => goals.find((goal) => goal.verdict === verdict);
    const findUnreached = () => goals.find(({ reached, needsEqualHosts }) => reached === false || needsEqualHosts);
    const goal = trackedGoal ?? findByVerdict("attack") ?? findByVerdict("unproved") ?? findUnreached();
    return goal ? goals.indexOf(goal) : 0;
  }

  private applyPendingChanges(): void {
    const { tracked } = this;
    for (const { file, changes } of this.pendingChanges.splice(0)) {
      if (tracked?.file !== file || tracked.from >= tracked.to || tracked.to > changes.length) continue;
      // The range shrinks to the characters that remain of it, and is empty if none does.
      const isReplaced = changes.touchesRange(tracked.from + 1, tracked.to - 1) === "cover";
      tracked.from = changes.mapPos(tracked.from, 1);
      tracked.to = isReplaced ? tracked.from : changes.mapPos(tracked.to, -1);
    }
  }

  private findTrackedGoal(goals: Goal[]): Goal | undefined {
    if (!this.tracked) return undefined;
    const { file, from, to, text, verdict, isTextUnique } = this.tracked;
    const overlapping = goals.filter(
      ({ location }) => location.file === file && Math.max(location.from, from) < Math.min(location.to, to),
    );
    const sameText = goals.filter((goal) => goal.text === text);
    return (
      overlapping.find((goal) => goal.text === text) ??
      overlapping[0] ??
      // The range is gone, as after a paste over the whole file.
      sameText.find((goal) => goal.verdict === verdict) ??
      (isTextUnique && sameText.length === 1 ? sameText[0] : undefined)
    );
  }
}
