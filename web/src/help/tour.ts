// Shows the tutorial one section at a time, with that section's example in the editor.

import steps from "content:tour";
import { createProject } from "../project/project.ts";
import type { ProjectSession } from "../project/session.ts";
import { readTabState, writeTabState } from "../project/tab-storage.ts";
import { createElement, getElement, setChildren } from "../ui/dom.ts";
import type { TourStep } from "./content.ts";
import { renderManualHtml } from "./manual.ts";

export class Tour {
  private readonly panel = getElement("tour");
  private readonly toggleButton = getElement("show-tour");
  private readonly restoreButton = getElement("tour-restore");
  private readonly menu = getElement("tour-steps", HTMLSelectElement);

  constructor(private readonly session: ProjectSession) {
    const { menu } = this;
    setChildren(menu, ...steps.map(({ title }, index) => createElement("option", {}, `${index + 1}. ${title}`)));
    menu.onchange = () => this.goToStep(menu.selectedIndex);
    this.toggleButton.onclick = () => (this.panel.hidden ? this.start() : this.close());
    this.restoreButton.onclick = () => this.restoreExample();
    getElement("tour-back").onclick = () => this.goToStep(menu.selectedIndex - 1);
    getElement("tour-next").onclick = () =>
      menu.selectedIndex < steps.length - 1 ? this.goToStep(menu.selectedIndex + 1) : this.close();
    getElement("tour-close").onclick = () => this.close();
    session.store.subscribe(() => this.updateRestoreButton());

    const { stepIndex } = readTabState("tour");
    if (typeof stepIndex === "number") this.renderStep(stepIndex);
  }

  start(): void {
    this.goToStep(this.menu.selectedIndex);
  }

  private close(): void {
    this.renderStep(-1);
    this.toggleButton.focus();
  }

  /** Opens the user's edit of the step's example if there is one, and otherwise the example itself. */
  private goToStep(index: number): void {
    const step = steps[index];
    if (!step) return;
    this.session.flushEdits();
    const [draft] = this.listEdits(step);
    if (draft) {
      this.session.openDraft(draft.id);
    } else {
      const words = step.title.toLowerCase().replaceAll(/['’]/g, "").match(/\w+/g) ?? [];
      this.session.openExample(createProject(`${words.join("-")}.cry`, step.text), step.title);
    }
    this.renderStep(index);
  }

  /** Detaches the user's edits from the current step, which keeps them as ordinary drafts, and reopens the step. */
  private restoreExample(): void {
    const step = steps[this.menu.selectedIndex];
    if (!step) return;
    this.session.flushEdits();
    for (const draft of this.listEdits(step)) this.session.store.write({ ...draft, tourStep: undefined });
    this.start();
    this.menu.focus();
  }

  private listEdits({ title }: TourStep) {
    return this.session.store.listReadable().filter(({ tourStep }) => tourStep === title);
  }

  /** An index with no step hides the tour. */
  private renderStep(index: number): void {
    const step = steps[index];
    this.panel.hidden = !step;
    this.toggleButton.ariaExpanded = String(Boolean(step));
    writeTabState("tour", { stepIndex: index });
    if (!step) return;
    this.menu.selectedIndex = index;
    getElement("tour-title").textContent = step.title;
    renderManualHtml(getElement("tour-text"), step.html);
    getElement("tour-text").scrollTop = 0;
    getElement("tour-back").ariaDisabled = String(index === 0);
    getElement("tour-next").textContent = index === steps.length - 1 ? "Finish" : "Next";
    this.updateRestoreButton();
  }

  private updateRestoreButton(): void {
    const step = steps[this.menu.selectedIndex];
    if (step && !this.panel.hidden) this.restoreButton.hidden = this.listEdits(step).length === 0;
  }
}
