// The list of goals and the list of problems.

import type { Diagnostic, Goal } from "../checker/results.ts";
import { createButton, createElement, setChildren } from "../ui/dom.ts";
import { createBadge, createIcon, getGoalStatus } from "../ui/status.ts";
import { createLocationLink, type DiagnosticActions, formatLocation, renderDiagnostic } from "./diagnostic.ts";

/** The lists are paginated, because rendering thousands of rows at each key would delay typing. */
const GOAL_PAGE_SIZE = 40;
const PROBLEM_PAGE_SIZE = 10;

export interface GoalListOptions {
  goals: Goal[];
  selectedIndex: number;
  isSearching: boolean;
  onSelect: (goalIndex: number) => void;
}

/** If the goals exceed one page, those that are not proved come first. */
export function renderGoals(list: HTMLElement, { goals, selectedIndex, isSearching, onSelect }: GoalListOptions): void {
  const entries = goals.map((goal, index) => ({ goal, index }));
  if (goals.length > GOAL_PAGE_SIZE) {
    entries.sort((left, right) => Number(left.goal.verdict === "proved") - Number(right.goal.verdict === "proved"));
  }
  renderPaginated(list, entries, GOAL_PAGE_SIZE, ({ goal, index }) => {
    // A new report may replace the row between mousedown and mouseup, and then no click event follows.
    const onclick = () => onSelect(index);
    const description = [createElement("code", {}, goal.text), " ", createElement("small", {}, goal.remark)];
    const row = createElement(
      "button",
      { className: "goal", value: String(index), onclick, onmousedown: onclick },
      createBadge(getGoalStatus(goal, isSearching)),
      createElement("span", { className: "description" }, ...description),
      createElement("span", { className: "location" }, formatLocation(goal.location)),
    );
    return createElement("li", {}, row);
  });
  markSelectedGoal(list, selectedIndex);
}

export function markSelectedGoal(list: HTMLElement, selectedIndex: number): void {
  for (const row of list.querySelectorAll<HTMLButtonElement>(".goal")) {
    row.ariaPressed = String(row.value === String(selectedIndex));
  }
  // `scrollIntoView` would also scroll the pane away from the diagram, at each key.
  const row = list.querySelector<HTMLElement>('[aria-pressed="true"]');
  const top = row && row.offsetTop - list.scrollTop;
  if (row && top !== null && (top < 0 || top + row.offsetHeight > list.clientHeight)) {
    list.scrollTop = row.offsetTop - (list.clientHeight - row.offsetHeight) / 2;
  }
}

export function renderProblems(diagnostics: Diagnostic[], actions: DiagnosticActions): HTMLElement {
  const list = createElement("ul", { className: "problems" });
  renderPaginated(list, diagnostics, PROBLEM_PAGE_SIZE, (diagnostic) => {
    const icon = createIcon(diagnostic.severity === "error" ? "invalid" : "warning");
    icon.ariaLabel = diagnostic.severity;
    const link = createLocationLink(diagnostic.location, actions.goToLocation);
    return createElement("li", { className: "problem" }, icon, renderDiagnostic(diagnostic, actions), link);
  });
  return list;
}

function renderPaginated<Item>(
  list: HTMLElement,
  items: Item[],
  rowCount: number,
  renderRow: (item: Item) => HTMLElement,
) {
  const showMore = () => {
    renderPaginated(list, items, rowCount * 5, renderRow);
    list.children[rowCount]?.querySelector("button")?.focus();
  };
  const label = `Show more (${(items.length - rowCount).toLocaleString("en")} to go)`;
  const moreRow =
    items.length > rowCount && createElement("li", { className: "more" }, createButton(label, showMore, "link"));
  setChildren(list, ...items.slice(0, rowCount).map(renderRow), moreRow);
}
