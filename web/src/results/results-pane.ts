// The results pane: the verdict, the list of goals, and the details of the selected goal.

import type { Checker } from "../checker/checker.ts";
import type { Report, SourceLocation } from "../checker/results.ts";
import { getElement } from "../ui/dom.ts";
import { Details, type DetailsActions } from "./details.ts";
import { GoalSelection } from "./goal-selection.ts";
import { markSelectedGoal, renderGoals } from "./lists.ts";
import { showFailure, showVerdict } from "./verdict.ts";

const SCROLLBAR_WIDTH = 16;

export interface ResultsActions extends DetailsActions {
  /** Moves the editor's cursor without moving the focus. */
  moveCursor: (location: SourceLocation) => void;
}

export class ResultsPane {
  readonly selection = new GoalSelection();
  private readonly element = getElement("results");
  private readonly details: Details;
  private report?: Report;
  private isStale = false;
  private hadAttack = false;

  constructor(
    checker: Checker,
    private readonly actions: ResultsActions,
  ) {
    this.details = new Details(checker, actions, () => this.diagramWidth);
  }

  /** On a narrow screen the pane may be hidden, and is as wide as the page when it is shown. */
  get diagramWidth(): number {
    return Math.max(0, (this.element.clientWidth || document.body.clientWidth) - SCROLLBAR_WIDTH);
  }

  /** Marks the displayed report as that of an earlier text. */
  markStale(): void {
    this.element.dataset.state = "checking";
    this.isStale = true;
  }

  resetSelection(): void {
    this.selection.clear();
    this.details.reset();
    getElement("findings").scrollTop = 0;
  }

  showReport(report: Report, isSearching: boolean): void {
    // A new attack overrides the user's selection.
    if (report.verdict === "attack" && !this.hadAttack) this.resetSelection();
    if (report.verdict === "attack") this.hadAttack = true;
    else if (!isSearching && report.verdict !== "invalid") this.hadAttack = false;
    this.report = report;
    this.isStale = false;
    Object.assign(this.element.dataset, { state: isSearching ? "searching" : "done", verdict: report.verdict });
    showVerdict(report, isSearching);
    const selectedIndex = this.selection.resolveIndex(report.goals);
    const onSelect = (index: number) => this.selectGoal(index);
    renderGoals(getElement("goals"), { goals: report.goals, selectedIndex, isSearching, onSelect });
    this.details.render(report, selectedIndex);
  }

  showFailure(cause: string): void {
    Object.assign(this.element.dataset, { state: "done", verdict: "unchecked" });
    this.report = undefined;
    showFailure(cause);
    for (const id of ["goals", "checked-files"]) getElement(id).replaceChildren();
    this.details.hide();
  }

  /** Of several goals on the line, selects the first that is not proved. */
  selectGoalOnLine(fileName: string, line: number): void {
    const goals = this.report?.goals ?? [];
    const candidates = goals.filter(({ location }) => location.file === fileName && location.line === line);
    const goal = candidates.find(({ verdict }) => verdict !== "proved") ?? candidates[0];
    if (goal) this.selectGoal(goals.indexOf(goal));
  }

  private selectGoal(index: number): void {
    const goal = this.report?.goals[index];
    if (!this.report || !goal) return;
    this.selection.selectGoal(this.report.goals, goal);
    markSelectedGoal(getElement("goals"), index);
    this.details.reset(goal.attack === null ? "explanation" : "attack");
    // The locations of a stale report are wrong, so the selection takes effect with the next one.
    if (this.isStale) return;
    this.details.render(this.report, index);
    this.actions.revealLocation(goal.location);
    this.actions.moveCursor(goal.location);
  }
}
