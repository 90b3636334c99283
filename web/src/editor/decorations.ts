// The gutter marker of each goal, and the highlight on the statement that the results pane refers to.

import { type Extension, RangeSet, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, gutter, GutterMarker } from "@codemirror/view";
import type { Goal, SourceLocation } from "../checker/results.ts";
import { createIcon, getGoalStatus, type Status } from "../ui/status.ts";

/** A line with several goals is marked with the status that comes first here. */
const STATUS_PRIORITY: Status[] = ["attack", "unproved", "searching", "unreached", "equal-hosts", "proved"];

class GoalMarker extends GutterMarker {
  constructor(readonly status: Status) {
    super();
  }

  override eq(other: GoalMarker): boolean {
    return other.status === this.status;
  }

  override toDOM(): Node {
    const icon = createIcon(this.status);
    return Object.assign(icon, { title: icon.ariaLabel });
  }
}

const setMarkers = StateEffect.define<RangeSet<GoalMarker>>();
const setHighlight = StateEffect.define<DecorationSet>();

const markersField = StateField.define<RangeSet<GoalMarker>>({
  create: () => RangeSet.empty as RangeSet<GoalMarker>,
  update: (markers, { effects, changes }) =>
    effects.find((effect) => effect.is(setMarkers))?.value ?? markers.map(changes),
});

const highlightField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (lines, { effects, docChanged }) =>
    effects.find((effect) => effect.is(setHighlight))?.value ?? (docChanged ? Decoration.none : lines),
  provide: (field) => EditorView.decorations.from(field),
});

/** Every goal must lie in `doc`. */
export function createMarkersEffect(doc: Text, goals: Goal[], isSearching: boolean): StateEffect<unknown> {
  const statusByLineStart = new Map<number, Status>();
  for (const goal of goals) {
    const [lineStart, status] = [doc.lineAt(goal.location.from).from, getGoalStatus(goal, isSearching)];
    const previous = statusByLineStart.get(lineStart) ?? "proved";
    if (STATUS_PRIORITY.indexOf(status) <= STATUS_PRIORITY.indexOf(previous)) statusByLineStart.set(lineStart, status);
  }
  const ranges = Array.from(statusByLineStart, ([lineStart, status]) => new GoalMarker(status).range(lineStart));
  return setMarkers.of(RangeSet.of(ranges, true));
}

/** Highlights the lines of `location`, and no others. */
export function createHighlightEffect(doc: Text, location: SourceLocation | null): StateEffect<unknown> {
  const decorations = [];
  const lastLine = location ? doc.lineAt(location.to).number : -1;
  for (let line = location ? doc.lineAt(location.from).number : 0; line <= lastLine; line++) {
    decorations.push(Decoration.line({ class: "highlighted" }).range(doc.line(line).from));
  }
  return setHighlight.of(Decoration.set(decorations));
}

export function createDecorations(onGutterClick: (line: number) => void): Extension {
  const click = (view: EditorView, { from }: { from: number }) => {
    onGutterClick(view.state.doc.lineAt(from).number);
    return true;
  };
  const markers = (view: EditorView) => view.state.field(markersField);
  return [markersField, highlightField, gutter({ class: "goal-gutter", markers, domEventHandlers: { click } })];
}
