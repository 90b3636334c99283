// Each status has its own label and icon shape, so that no two differ by color alone.

import type { Goal, Verdict } from "../checker/results.ts";
import { createElement } from "./dom.ts";

export type Status = Verdict | "unreached" | "equal-hosts" | "searching" | "warning" | "unchecked";

const LABELS: Record<Status, string> = {
  proved: "proved",
  attack: "attack",
  unproved: "unproved",
  vacuous: "vacuous",
  invalid: "invalid",
  unreached: "never reached",
  "equal-hosts": "only with itself",
  searching: "searching",
  warning: "warning",
  unchecked: "not checked",
};

export function getGoalStatus(goal: Goal, isSearching: boolean): Status {
  if (goal.verdict === "unproved" && isSearching) return "searching";
  if (goal.verdict !== "proved") return goal.verdict;
  if (goal.reached === false) return "unreached";
  return goal.needsEqualHosts ? "equal-hosts" : "proved";
}

/** The shape is drawn by styles/status.css. */
export function createIcon(status: Status): HTMLElement {
  return createElement("span", { className: `icon ${status}`, role: "img", ariaLabel: LABELS[status] });
}

export function createBadge(status: Status): HTMLElement {
  return createElement(
    "span",
    { className: `badge ${status}` },
    createElement("span", { className: `icon ${status}` }),
    LABELS[status],
  );
}
