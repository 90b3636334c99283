// Renders one diagnostic, for the list of problems and for the editor's tooltip.

import type { Diagnostic, Fix, SourceLocation } from "../checker/results.ts";
import { showDiagnosticPage } from "../help/manual.ts";
import { createButton, createElement, renderInlineCode } from "../ui/dom.ts";

export interface DiagnosticActions {
  /** Shows the file of `location` and puts the cursor there. */
  goToLocation: (location: SourceLocation) => void;
  applyFix: (fix: Fix) => void;
  showFilesDialog: () => void;
}

export function formatLocation({ file, isImported, line }: SourceLocation): string {
  return isImported ? `${file}:${line}` : `line ${line}`;
}

export function createLocationLink(location: SourceLocation, goToLocation: DiagnosticActions["goToLocation"]) {
  return createButton(formatLocation(location), () => goToLocation(location), "link location");
}

export function renderDiagnostic(diagnostic: Diagnostic, actions: DiagnosticActions): HTMLElement {
  const { message, notes, related, help, fix, code } = diagnostic;
  const renderNote = (text: string, link?: HTMLElement) =>
    createElement("p", { className: "note" }, ...renderInlineCode(text), " ", link);
  const fixLabel = fix && createElement("span", {}, ...renderInlineCode(fix.title));
  return createElement(
    "div",
    { className: "diagnostic" },
    createElement("p", { className: "message" }, ...renderInlineCode(message)),
    ...related.map((other) => renderNote(other.message, createLocationLink(other.location, actions.goToLocation))),
    ...notes.map((text) => renderNote(text)),
    help !== null &&
      createElement("p", { className: "help" }, createElement("b", {}, "Help: "), ...renderInlineCode(help)),
    createElement(
      "p",
      { className: "actions" },
      fix && createButton(fixLabel, () => actions.applyFix(fix), "small"),
      code === "import-not-found" && createButton("Add the file", actions.showFilesDialog, "small"),
      createButton(`Explain ${code}`, () => showDiagnosticPage(code), "link"),
    ),
  );
}
