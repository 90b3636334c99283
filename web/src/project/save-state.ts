// Shows whether the open project is saved, and warns of storage failures.

import { getElement } from "../ui/dom.ts";
import { dismissNotice, showNotice } from "../ui/notices.ts";
import { showDraftsDialog } from "./drafts-dialog.ts";
import type { ProjectSession, SaveState } from "./session.ts";

const LABELS: Record<SaveState, string> = { example: "", saved: "Saved", unsaved: "Not saved", deleted: "Deleted" };

const WRITE_FAILURES = {
  full: "This browser's storage is full, so your work lasts only as long as this tab. Download it, or delete some drafts.",
  blocked: "This browser blocks storage, so your work lasts only as long as this tab. Download it to keep it.",
};

let hasWarned = false;

export function showSaveState(session: ProjectSession): void {
  const { store, saveState } = session;
  Object.assign(getElement("save-state"), { textContent: LABELS[saveState], className: saveState });

  if (!store.hasUnsavedDrafts()) dismissNotice("storage");
  else if (!hasWarned) showWarning(session, "storage", WRITE_FAILURES[store.writeFailure]);
  hasWarned = store.hasUnsavedDrafts();
}

export function warnOfUnreadableDrafts(session: ProjectSession): void {
  const [draft] = session.store.listUnreadable();
  if (draft) showWarning(session, "unreadable", `A draft cannot be opened: ${draft.cause}. It is left as it is.`);
}

function showWarning(session: ProjectSession, topic: string, text: string): void {
  const run = () => showDraftsDialog(session);
  showNotice({ topic, text, isPersistent: true, action: { label: "Show drafts", run } });
}
