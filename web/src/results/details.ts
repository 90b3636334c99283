// The tabs under the goals: the attack on the selected goal, its proof, an honest run, and the errors and warnings.

import type { Checker } from "../checker/checker.ts";
import type { Goal, Report, SourceLocation } from "../checker/results.ts";
import { createElement, getElement, getErrorMessage, setChildren } from "../ui/dom.ts";
import { enableArrowKeys, setTabSelected } from "../ui/tabs.ts";
import { renderExplanation } from "./explanation.ts";
import { renderProblems } from "./lists.ts";
import { type TraceActions, TraceView } from "./trace-view.ts";

const TABS = ["attack", "explanation", "honestRun", "problems"] as const;
type Tab = (typeof TABS)[number];

export interface DetailsActions extends TraceActions {
  /** As `revealLocation`, but changes neither the editor's file nor its scroll position. */
  highlightLocation: (location: SourceLocation | null) => void;
  /** Returns the name of the checked file without its extension. */
  getFileStem: () => string;
}

export class Details {
  private readonly panel = getElement("detail");
  private readonly tabButtons = new Map(TABS.map((tab) => [tab, this.createTabButton(tab)]));
  private readonly attackView: TraceView;
  private readonly honestRunView: TraceView;
  private preferredTab?: Tab;
  private subject?: { report: Report; goalIndex: number };
  /** Increases at each render, so that a late result for an earlier one is dropped. */
  private renderVersion = 0;
  /** Whether the editor's highlight is that of a trace step, and not that of a goal. */
  private isStepHighlighted = false;

  constructor(
    private readonly checker: Checker,
    private readonly actions: DetailsActions,
    private readonly getDiagramWidth: () => number,
  ) {
    const revealLocation = (location: SourceLocation | null) => {
      this.isStepHighlighted = true;
      actions.revealLocation(location);
    };
    this.attackView = new TraceView({ ...actions, revealLocation });
    this.honestRunView = new TraceView({ ...actions, revealLocation });
    setChildren(getElement("tabs"), ...this.tabButtons.values());
    enableArrowKeys(getElement("tabs"));
  }

  /** Leaves any trace that is being stepped through. With no `preferredTab`, the most urgent tab is shown next. */
  reset(preferredTab?: Tab): void {
    this.preferredTab = preferredTab;
    this.attackView.resetStep();
    this.honestRunView.resetStep();
    this.syncHighlight();
  }

  hide(): void {
    this.renderVersion++;
    this.subject = undefined;
    getElement("details").hidden = true;
  }

  render(report: Report, goalIndex: number): void {
    const goal = report.goals[goalIndex];
    const attackIndex = goal?.attack ?? -1;
    const attack = report.attacks[attackIndex];
    this.subject = { report, goalIndex };
    getElement("details").hidden = false;

    // An attack is already shown by its goal's row and its diagram.
    const problems = report.diagnostics.filter(({ code }) => code !== "attack-found");
    const labels = {
      attack: attack && "Attack",
      explanation: goal && (goal.verdict === "proved" ? "Proof" : "Why no proof"),
      honestRun: report.verdict === "invalid" ? undefined : "Honest run",
      problems: problems.length > 0 ? `Problems (${problems.length})` : undefined,
    };
    // When the selected attack is fixed, the goal's proof replaces it.
    const fallbackTab = this.preferredTab === "attack" ? "explanation" : undefined;
    const candidates = [this.preferredTab, fallbackTab, "attack", "problems"] as const;
    const currentTab = candidates.find((tab) => tab && labels[tab]) ?? "honestRun";
    for (const [tab, button] of this.tabButtons) {
      Object.assign(button, { hidden: !labels[tab], textContent: labels[tab] ?? "" });
      setTabSelected(button, tab === currentTab);
    }
    this.panel.ariaLabel = labels[currentTab] ?? "";

    if (currentTab === "attack" && attack) {
      // The number is the one that the command's `--nth` takes.
      const suffix = report.attacks.length > 1 ? `-${attackIndex + 1}` : "";
      this.attackView.setTrace(attack, `${this.actions.getFileStem()}-attack${suffix}`);
      void this.showContent([this.attackView.element]);
    } else if (currentTab === "problems") {
      void this.showContent([renderProblems(problems, this.actions)]);
    } else if (currentTab === "explanation" && goal) {
      void this.showContent(this.loadExplanation(goal, goalIndex));
    } else {
      void this.showContent(this.loadHonestRun());
    }
  }

  private createTabButton(tab: Tab): HTMLElement {
    const onclick = () => {
      this.preferredTab = tab;
      this.actions.highlightLocation(null);
      if (this.subject) this.render(this.subject.report, this.subject.goalIndex);
    };
    return createElement("button", { role: "tab", onclick });
  }

  /** Content that resolves to undefined belongs to a cancelled job, and another render will follow. */
  private async showContent(pendingContent: HTMLElement[] | Promise<HTMLElement[] | undefined>): Promise<void> {
    const version = ++this.renderVersion;
    this.panel.ariaBusy = "true";
    const content = await Promise.resolve(pendingContent).catch((error: unknown) => [
      renderMessage(getErrorMessage(error)),
    ]);
    if (version !== this.renderVersion || !content) return;
    this.panel.ariaBusy = "false";
    // Reinserting a diagram would reset its scroll position and lose the focus.
    const isShown = content.length === this.panel.children.length && content.every((element) => element.isConnected);
    if (!isShown) setChildren(this.panel, ...content);
    this.syncHighlight();
  }

  /** Highlights the statement of the step that is shown, or removes the highlight of a step that no longer is. */
  private syncHighlight(): void {
    const location = [this.attackView, this.honestRunView].find(({ element }) => element.isConnected)?.stepLocation;
    if (location !== undefined || this.isStepHighlighted) this.actions.highlightLocation(location ?? null);
    this.isStepHighlighted = location !== undefined;
  }

  private async loadExplanation(goal: Goal, goalIndex: number): Promise<HTMLElement[] | undefined> {
    const explanation = await this.checker.runJob("explanation", { goalIndex });
    return explanation ? [renderExplanation(goal, explanation, this.actions.goToLocation)] : undefined;
  }

  private async loadHonestRun(): Promise<HTMLElement[] | undefined> {
    const run = await this.checker.runJob("honestRun", { width: this.getDiagramWidth() });
    if (run === undefined) return undefined;
    if (!run?.trace.steps.length) return [renderMessage("There is no honest run to show.")];
    const { element } = this.honestRunView;
    this.honestRunView.setTrace(run.trace, `${this.actions.getFileStem()}-honest-run`);
    return run.warnings.length === 0 ? [element] : [renderProblems(run.warnings, this.actions), element];
  }
}

function renderMessage(text: string): HTMLElement {
  return createElement("p", { className: "empty" }, text);
}
