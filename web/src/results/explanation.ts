// Renders what `cryptyc why` prints for a goal.

import type { Explanation, Goal, SourceLocation } from "../checker/results.ts";
import { type Child, createElement, renderInlineCode } from "../ui/dom.ts";
import { createLocationLink, type DiagnosticActions } from "./diagnostic.ts";

type GoToLocation = DiagnosticActions["goToLocation"];

export function renderExplanation(
  goal: Goal,
  { proved, reasons }: Explanation,
  goToLocation: GoToLocation,
): HTMLElement {
  const code = createElement("code", {}, goal.text);
  const title = createElement(
    "h3",
    {},
    ...(proved ? ["Why ", code, " holds"] : ["Where the proof of ", code, " stops"]),
  );
  // The open list at each depth. The cases of a split are nested one level deeper.
  const lists = [createElement("ul")];
  const view = createElement("div", { className: "explanation" }, title, lists[0]);
  for (const { depth, text, location } of reasons) {
    lists.splice(depth + 1);
    for (let outer = lists.at(-1); outer && lists.length <= depth; outer = lists.at(-1)) {
      lists.push((outer.lastElementChild ?? outer).appendChild(createElement("ul")));
    }
    lists[depth]?.append(
      createElement("li", {}, createElement("p", {}, ...renderReason(text, location, goToLocation))),
    );
  }
  return view;
}

/** If `text` mentions the line of `location`, those words become the link. Otherwise a link is appended. */
function renderReason(text: string, location: SourceLocation | null, goToLocation: GoToLocation): Child[] {
  if (!location) return renderInlineCode(text);
  const link = createLocationLink(location, goToLocation);
  const [, before, mention, after = ""] =
    new RegExp(`^((?:[^\`]|\`[^\`]*\`)*?)\\b([Ll]ine ${location.line})\\b(.*)$`).exec(text) ?? [];
  if (before === undefined) return [...renderInlineCode(text), " ", link];
  Object.assign(link, { textContent: mention, className: "link" });
  return [...renderInlineCode(before), link, ...renderInlineCode(after)];
}
