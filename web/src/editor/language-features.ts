// Hover, completion, go to definition and formatting. Each runs a job of the checker and displays its result.

import { autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import { isolateHistory } from "@codemirror/commands";
import type { Extension } from "@codemirror/state";
import { activateHover, EditorView, hoverTooltip, keymap, type Tooltip } from "@codemirror/view";
import type { Checker } from "../checker/checker.ts";
import type { SourceLocation } from "../checker/results.ts";
import { createElement, renderInlineCode } from "../ui/dom.ts";
import { showNotice } from "../ui/notices.ts";
import { diffTexts } from "./diff.ts";
import { renderHighlightedCode } from "./language.ts";

/** CodeMirror's completion icon for each class of name. */
const COMPLETION_ICONS: Partial<Record<string, string>> = {
  tag: "enum",
  role: "class",
  parameter: "variable",
  socket: "variable",
  word: "text",
  import: "namespace",
};

/** If the checker crashes on this text, the results pane already reports it. */
const ignoreCrash = () => undefined;

export function createLanguageFeatures(checker: Checker, goToLocation: (location: SourceLocation) => void): Extension {
  async function getHover(_view: EditorView, offset: number): Promise<Tooltip | null> {
    const hover = await checker.runJob("hover", { offset }).catch(ignoreCrash);
    if (!hover) return null;
    const signature = createElement("pre", {}, ...renderHighlightedCode(hover.signature));
    const notes = hover.notes.map((note) => createElement("p", {}, ...renderInlineCode(note)));
    const dom = createElement("div", { className: "hover", role: "status" }, signature, ...notes);
    return { pos: hover.location.from, end: hover.location.to, above: true, create: () => ({ dom }) };
  }

  async function getCompletions(context: CompletionContext): Promise<CompletionResult | null> {
    if (!context.explicit && !context.matchBefore(/[\p{L}\p{N}_']+/u)) return null;
    const completions = await checker.runJob("completion", { offset: context.pos }).catch(ignoreCrash);
    if (!completions) return null;
    const options = completions.items.map(({ label, class: kind, detail, note }, index) => {
      const type = COMPLETION_ICONS[kind] ?? kind;
      return { label, detail, info: note ?? undefined, type, boost: -Math.min(index, 99) };
    });
    return { from: completions.location.from, options, validFor: /^[\p{L}\p{N}_']*$/u };
  }

  function goToDefinition(offset: number | null): boolean {
    if (offset === null) return false;
    void checker.runJob("definition", { offset }).then((location) => {
      if (location) goToLocation(location);
    }, ignoreCrash);
    return true;
  }

  const showHover = (view: EditorView) => {
    activateHover(view, view.state.selection.main.head, 1, {
      until: (transaction) => transaction.docChanged || !!transaction.selection,
    });
    return true;
  };
  const startFormatting = (view: EditorView) => {
    void formatDocument(view, checker);
    return true;
  };
  return [
    hoverTooltip(getHover, { hideOnChange: true }),
    autocompletion({ override: [getCompletions] }),
    keymap.of([
      { key: "F12", run: (view) => goToDefinition(view.state.selection.main.head) },
      { key: "Mod-b", run: (view) => goToDefinition(view.state.selection.main.head) },
      { key: "Mod-k", run: showHover },
      { key: "Shift-Alt-f", run: startFormatting },
    ]),
    EditorView.domEventHandlers({
      mousedown: (event, view) => (event.ctrlKey || event.metaKey) && goToDefinition(view.posAtCoords(event)),
    }),
  ];
}

export async function formatDocument(view: EditorView, checker: Checker): Promise<void> {
  const formatted = await checker.runJob("format", null).catch(ignoreCrash);
  if (formatted === null) showNotice({ topic: "format", text: "Fix the syntax errors, and then it can be formatted." });
  if (typeof formatted !== "string") return;
  const changes = diffTexts(view.state.doc.toString(), formatted);
  if (changes.length > 0) view.dispatch({ changes, scrollIntoView: true, annotations: isolateHistory.of("full") });
}
