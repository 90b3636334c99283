// One CodeMirror view, and for each file of the project a buffer with its own undo history, selection and scroll position.

import { acceptCompletion, closeBrackets, closeBracketsKeymap, closeCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { nextDiagnostic, previousDiagnostic, setDiagnostics } from "@codemirror/lint";
import { Annotation, type ChangeDesc, EditorState, type Extension, type StateEffect } from "@codemirror/state";
import { drawSelection, EditorView, highlightActiveLineGutter, highlightSpecialChars } from "@codemirror/view";
import { keymap, lineNumbers, placeholder, rectangularSelection } from "@codemirror/view";
import type { Checker } from "../checker/checker.ts";
import type { Diagnostic, Fix, Report, SourceLocation } from "../checker/results.ts";
import type { SourceFile } from "../project/project.ts";
import { type DiagnosticActions, renderDiagnostic } from "../results/diagnostic.ts";
import { createDecorations, createHighlightEffect, createMarkersEffect } from "./decorations.ts";
import { diffTexts } from "./diff.ts";
import { createLanguageFeatures, formatDocument } from "./language-features.ts";
import { cryLanguage } from "./language.ts";
import { createSearch } from "./search.ts";

/** Characters that can hide or reorder text, and that CodeMirror does not display by default. */
const HIDDEN_CHARACTERS = /[\u061c\u200c\u202a-\u202e\u2060-\u2069]/;
const SCROLL_MARGIN = 80;

/** Marks a transaction that copies a change from the project, which must not be reported back as an edit. */
const fromProject = Annotation.define<true>();

export interface EditorEvents extends DiagnosticActions {
  /** The user has edited the active file. */
  onEdit: (text: string) => void;
  /** A file's text has changed, by an edit or by `syncFiles`. */
  onOffsetsChange: (fileName: string, changes: ChangeDesc) => void;
  onGutterClick: (fileName: string, line: number) => void;
}

interface Buffer {
  state: EditorState;
  scrollPosition: StateEffect<unknown>;
}

export class Editor {
  private readonly view: EditorView;
  private readonly extensions: Extension;
  private activeName?: string;
  /** The files that have been shown and are not shown now, by name. */
  private readonly inactiveBuffers = new Map<string, Buffer>();
  /** Undefined once any file has changed, since its locations are then wrong. */
  private report?: Pick<Report, "goals" | "diagnostics"> & { isSearching: boolean };
  private highlight: SourceLocation | null = null;

  constructor(
    parent: HTMLElement,
    private readonly checker: Checker,
    private readonly events: EditorEvents,
  ) {
    this.view = new EditorView({ parent });
    this.extensions = [
      cryLanguage,
      lineNumbers(),
      createDecorations((line) => events.onGutterClick(this.activeName ?? "", line)),
      highlightActiveLineGutter(),
      highlightSpecialChars({ addSpecialChars: HIDDEN_CHARACTERS }),
      drawSelection(),
      EditorState.allowMultipleSelections.of(true),
      // The default, Ctrl+click, goes to a definition.
      EditorView.clickAddsSelectionRange.of((event) => event.altKey && !event.shiftKey),
      rectangularSelection({ eventFilter: (event) => event.altKey && event.shiftKey }),
      history(),
      indentOnInput(),
      bracketMatching(),
      closeBrackets(),
      createLanguageFeatures(checker, events.goToLocation),
      createSearch(),
      placeholder("Write a protocol, drop a file here, or pick one of the examples."),
      // Tab only accepts a completion, so that it never traps the keyboard focus in the editor.
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        { key: "F8", run: nextDiagnostic, shift: previousDiagnostic },
        ...closeBracketsKeymap,
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Protocol" }),
      EditorView.updateListener.of(({ docChanged, changes, state, transactions }) => {
        if (!docChanged) return;
        events.onOffsetsChange(this.activeName ?? "", changes);
        if (!transactions.some((transaction) => transaction.annotation(fromProject)))
          events.onEdit(state.doc.toString());
      }),
    ];
  }

  /** Discards every buffer, so that undo does not reach into the previous project. */
  closeFiles(): void {
    this.activeName = undefined;
    this.inactiveBuffers.clear();
  }

  renameActiveFile(name: string): void {
    this.activeName = name;
  }

  /** Updates each buffer to its text in `files` by an undoable change, and shows `activeFile`. */
  syncFiles(files: readonly SourceFile[], activeFile: SourceFile): void {
    if (activeFile.name !== this.activeName) this.switchBuffer(activeFile);
    const activeUpdate = createSyncTransaction(this.view.state, activeFile);
    if (activeUpdate.docChanged) this.view.dispatch(activeUpdate);
    for (const [name, buffer] of this.inactiveBuffers) {
      const file = files.find((file) => file.name === name);
      if (!file) {
        this.inactiveBuffers.delete(name);
        continue;
      }
      const { state, changes } = createSyncTransaction(buffer.state, file);
      this.inactiveBuffers.set(name, {
        state,
        scrollPosition: buffer.scrollPosition.map(changes) ?? buffer.scrollPosition,
      });
      this.events.onOffsetsChange(name, changes);
    }
  }

  /** The underlines and markers stay until the next report, so that they do not flicker. */
  invalidateReport(): void {
    this.report = undefined;
    this.highlight = null;
  }

  showReport({ goals, diagnostics }: Pick<Report, "goals" | "diagnostics">, isSearching: boolean): void {
    this.report = { goals, diagnostics, isSearching };
    this.renderReport();
  }

  /** Replaces the highlight. It is visible whenever the file of `location` is shown. */
  highlightLocation(location: SourceLocation | null): void {
    this.highlight = location;
    this.view.dispatch({ effects: this.createHighlightEffect() });
  }

  scrollToLocation(location: SourceLocation): void {
    if (!this.isInActiveFile(location)) return;
    this.view.dispatch({ effects: EditorView.scrollIntoView(location.from, { yMargin: SCROLL_MARGIN }) });
  }

  moveCursor({ file, from }: SourceLocation): void {
    if (file !== this.activeName) return;
    const anchor = Math.min(from, this.view.state.doc.length);
    this.view.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { yMargin: SCROLL_MARGIN }),
    });
  }

  focus(): void {
    this.view.focus();
  }

  applyFix({ location, replacement }: Fix): void {
    if (!this.report || !this.isInActiveFile(location)) return;
    const { from, to } = location;
    const selection = { anchor: from + replacement.length };
    this.view.dispatch({ changes: { from, to, insert: replacement }, selection, scrollIntoView: true });
    this.focus();
  }

  formatActiveFile(): Promise<void> {
    return formatDocument(this.view, this.checker);
  }

  private switchBuffer({ name, text }: SourceFile): void {
    if (this.activeName !== undefined) {
      closeCompletion(this.view);
      this.inactiveBuffers.set(this.activeName, { state: this.view.state, scrollPosition: this.view.scrollSnapshot() });
    }
    const buffer = this.inactiveBuffers.get(name);
    this.inactiveBuffers.delete(name);
    this.activeName = name;
    this.view.setState(buffer?.state ?? EditorState.create({ doc: text, extensions: this.extensions }));
    this.view.dispatch({
      effects: buffer?.scrollPosition ?? EditorView.scrollIntoView(0, { y: "start", yMargin: SCROLL_MARGIN }),
    });
    this.renderReport();
  }

  private renderReport(): void {
    const { state } = this.view;
    const { goals = [], diagnostics = [], isSearching = false } = this.report ?? {};
    const isVisible = ({ location }: { location: SourceLocation }) => this.isInActiveFile(location);
    const underlines = diagnostics.filter(isVisible).map((diagnostic) => this.createUnderline(diagnostic));
    const effects = [
      createMarkersEffect(state.doc, goals.filter(isVisible), isSearching),
      this.createHighlightEffect(),
    ];
    this.view.dispatch(setDiagnostics(state, underlines), { effects });
  }

  private createHighlightEffect(): StateEffect<unknown> {
    const isVisible = this.report && this.highlight && this.isInActiveFile(this.highlight);
    return createHighlightEffect(this.view.state.doc, isVisible ? this.highlight : null);
  }

  private isInActiveFile({ file, to }: SourceLocation): boolean {
    return file === this.activeName && to <= this.view.state.doc.length;
  }

  private createUnderline(diagnostic: Diagnostic) {
    const { location, severity, message } = diagnostic;
    const renderMessage = () => renderDiagnostic(diagnostic, this.events);
    return { from: location.from, to: location.to, severity, message, renderMessage };
  }
}

function createSyncTransaction(state: EditorState, file: SourceFile) {
  const [oldText, newText] = [state.doc.toString(), state.toText(file.text).toString()];
  if (oldText === newText) return state.update();
  const annotations = [fromProject.of(true), isolateHistory.of("full")];
  return state.update({ changes: diffTexts(oldText, newText), annotations });
}
