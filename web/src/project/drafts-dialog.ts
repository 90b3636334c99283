// The list of drafts. It follows the changes that other tabs make while it is open.

import { showDialog } from "../ui/dialog.ts";
import { createButton, createElement, setChildren } from "../ui/dom.ts";
import type { Draft, UnreadableDraft } from "./draft-store.ts";
import { downloadFile, downloadProject } from "./file-transfer.ts";
import { createProject, DEFAULT_FILE_NAME } from "./project.ts";
import type { ProjectSession } from "./session.ts";

/** A write by another tab during a blocking `confirm` becomes visible only after the event loop has run. */
const STORAGE_SYNC_DELAY_MS = 100;

/** The stored JSON of each draft at the time of its last download from this tab, by id. */
const downloadedVersions = new Map<string, string | null>();

export function formatEditTime({ editedAt }: Draft): string {
  return new Date(editedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function showDraftsDialog(session: ProjectSession): void {
  const { store } = session;
  session.flushEdits();
  const list = createElement("ul", { className: "entries", tabIndex: -1 });
  const status = createElement("p", { role: "status", className: "dialog-warning" });
  const openEmptyProject = () => {
    dialog.close();
    session.openExample(createProject(DEFAULT_FILE_NAME, ""));
  };
  const description = createElement("p", {}, "Whatever you edit or open is kept here, in this browser only.");
  const dialog = showDialog(
    "Drafts",
    createElement("div", { className: "dialog-bar row" }, description, createButton("New protocol", openEmptyProject)),
    createElement("div", { className: "dialog-body" }, status, list),
  );

  async function confirmAndDelete(id: string, name: string): Promise<void> {
    const json = store.readJson(id);
    const isDownloadStale = downloadedVersions.has(id) && downloadedVersions.get(id) !== json;
    const warning = isDownloadStale ? `${name} has changed since you downloaded it. ` : "";
    if (!confirm(`${warning}Delete ${name}? This cannot be undone.`)) return;
    await new Promise((resolve) => setTimeout(resolve, STORAGE_SYNC_DELAY_MS));
    const hasChanged = ![json, null].includes(store.readJson(id));
    status.textContent = hasChanged ? `Another tab has just changed ${name}, so it was not deleted.` : "";
    if (!hasChanged) session.deleteDraft(id);
    list.focus();
  }

  function createActions(id: string, name: string, download: () => void): HTMLElement[] {
    const downloadAndRecord = () => {
      downloadedVersions.set(id, store.readJson(id));
      download();
    };
    return [
      createButton("Download", downloadAndRecord, "quiet"),
      createButton("Delete", () => void confirmAndDelete(id, name), "quiet"),
    ];
  }

  function renderDraft(draft: Draft): HTMLElement {
    const { id, project } = draft;
    const [{ name }, ...otherFiles] = project.files;
    const onclick = () => {
      dialog.close();
      session.openDraft(id);
    };
    const characterCount = project.files.reduce((sum, { text }) => sum + text.length, 0);
    const details = [
      formatEditTime(draft),
      otherFiles.length > 0 &&
        `with ${otherFiles.length > 3 ? `${otherFiles.length} files` : otherFiles.map((file) => file.name).join(", ")}`,
      `${characterCount.toLocaleString()} characters`,
      id === session.draftId && "open",
      store.isUnsaved(id) && "not saved",
    ];
    const caption = createElement("span", {}, details.filter(Boolean).join(" · "));
    const entry = createElement("button", { className: "entry", onclick }, createElement("strong", {}, name), caption);
    const download = () => downloadProject(store.read(id)?.project ?? project);
    return createElement("li", {}, entry, ...createActions(id, name, download));
  }

  function renderUnreadableDraft({ id, cause, json }: UnreadableDraft): HTMLElement {
    const name = "unreadable-draft.json";
    const title = createElement("strong", {}, "A draft that cannot be opened");
    const caption = createElement("span", {}, `It is left as it is, because ${cause}.`);
    const entry = createElement("div", { className: "entry" }, title, caption);
    return createElement("li", {}, entry, ...createActions(id, name, () => downloadFile(name, json)));
  }

  function renderList(): void {
    const hadFocus = list.contains(document.activeElement);
    const entries = [...store.listReadable().map(renderDraft), ...store.listUnreadable().map(renderUnreadableDraft)];
    const placeholder = entries.length === 0 && createElement("li", { className: "empty" }, "There are no drafts yet.");
    setChildren(list, ...entries, placeholder);
    if (hadFocus) list.focus();
  }

  dialog.addEventListener("close", store.subscribe(renderList));
  renderList();
}
