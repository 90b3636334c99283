// CodeMirror's search panel, extended with the number of matches and the index of the selected one.

import { getSearchQuery, search, searchKeymap, searchPanelOpen } from "@codemirror/search";
import type { EditorState, Extension } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { createElement } from "../ui/dom.ts";

/** Counting stops here, since it is repeated at each key while the panel is open. */
const MAX_MATCH_COUNT = 9999;

function describeMatches(state: EditorState): string {
  const query = getSearchQuery(state);
  if (!query.valid) return query.search ? "Invalid pattern" : "";
  const { from, to } = state.selection.main;
  const cursor = query.getCursor(state);
  let [matchCount, selectedNumber] = [0, 0];
  for (let match = cursor.next(); !match.done && matchCount <= MAX_MATCH_COUNT; match = cursor.next()) {
    matchCount++;
    if (match.value.from === from && match.value.to === to) selectedNumber = matchCount;
  }
  const total = matchCount > MAX_MATCH_COUNT ? `${MAX_MATCH_COUNT}+` : String(matchCount);
  if (selectedNumber > 0) return `${selectedNumber} of ${total}`;
  return matchCount === 1 ? "1 match" : `${total} matches`;
}

export function createSearch(): Extension {
  const counter = createElement("output", { className: "match-count" });
  const updateCounter = EditorView.updateListener.of(({ view, state, startState, docChanged, selectionSet }) => {
    if (!searchPanelOpen(state)) return;
    const field = view.dom.querySelector(".cm-search [main-field]");
    const isAttached = field?.nextSibling === counter;
    if (isAttached && !docChanged && !selectionSet && getSearchQuery(state) === getSearchQuery(startState)) return;
    if (!isAttached) field?.after(counter);
    counter.value = describeMatches(state);
  });
  return [search({ top: true }), keymap.of(searchKeymap), updateCounter];
}
