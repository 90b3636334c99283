// The open project, its autosave, and its synchronization with other browser tabs.
// An example becomes a draft at its first edit. No rule here discards text that exists nowhere else.

import { dismissNotice, showNotice } from "../ui/notices.ts";
import { type DraftChange, DraftStore, generateDraftId } from "./draft-store.ts";
import { createProject, DEFAULT_FILE_NAME, type Project } from "./project.ts";
import { areProjectsEqual, parseProject, ReadError, serializeProject } from "./serialization.ts";
import { readTabState, writeTabState } from "./tab-storage.ts";

const SAVE_DELAY_MS = 200;

export type SaveState = "example" | "saved" | "unsaved" | "deleted";

export interface SessionEvents {
  /** Another project has been opened. */
  onOpen: () => void;
  /** Another tab has edited the open project. */
  onExternalEdit: () => void;
  onSaveStateChange: () => void;
}

interface DraftBinding {
  id: string;
  /** What storage held when this tab last read or wrote the draft. */
  lastSeenJson: string | null;
}

export class ProjectSession {
  readonly store = new DraftStore();
  project = createProject(DEFAULT_FILE_NAME, "");
  /** The draft in which the project is saved. */
  private binding?: DraftBinding;
  /** Whether the project is a draft that has been deleted since it was opened. */
  private isDeleted = false;
  private tourStep?: string;
  /** Set while there are edits that have not been written. */
  private saveTimer?: ReturnType<typeof setTimeout>;

  constructor(private readonly events: SessionEvents) {
    this.store.subscribe((change) => {
      if (change.isFromOtherTab) this.handleExternalChange(change);
      events.onSaveStateChange();
    });
    addEventListener("pagehide", () => this.flushEdits());
    document.addEventListener("visibilitychange", () => {
      this.flushEdits();
      // A frozen tab receives no storage events.
      if (!document.hidden) this.syncWithStorage();
    });
    addEventListener("beforeunload", (event) => {
      this.flushEdits();
      if (this.store.hasUnsavedDrafts()) event.preventDefault();
    });
  }

  get draftId(): string | undefined {
    return this.binding?.id;
  }

  get saveState(): SaveState {
    if (!this.binding) return this.isDeleted ? "deleted" : "example";
    return this.store.isUnsaved(this.binding.id) ? "unsaved" : "saved";
  }

  /** Opens what this tab had before a reload, or else the newest draft, or else `defaultProject`. */
  restoreProject(defaultProject: Project): void {
    const { draft: id, project: fields, tourStep, isDeleted } = readTabState("open");
    const project = tryParseProject(fields);
    if (project) {
      this.openProject(project, undefined, typeof tourStep === "string" ? tourStep : undefined, isDeleted === true);
      return;
    }
    const draft = (typeof id === "string" ? this.store.read(id) : undefined) ?? this.store.listReadable()[0];
    if (draft) this.openDraft(draft.id);
    else this.openExample(defaultProject);
  }

  openExample(project: Project, tourStep?: string): void {
    this.openProject(project, undefined, tourStep);
  }

  openDraft(id: string): void {
    this.flushEdits();
    const draft = this.store.read(id);
    if (draft) this.openProject(draft.project, { id, lastSeenJson: this.store.readJson(id) }, draft.tourStep);
    else showNotice({ topic: "sync", text: "That draft has been deleted." });
  }

  /** Saves files or a link as a draft and opens it. A draft whose files are all identical is reused. */
  openAsDraft(project: Project): void {
    this.flushEdits();
    const existing = this.store.listReadable().find((draft) => areProjectsEqual(draft.project, project));
    const id = existing?.id ?? generateDraftId();
    this.store.write({ id, project, editedAt: Date.now(), tourStep: existing?.tourStep });
    this.openDraft(id);
  }

  editProject(project: Project): void {
    this.project = project;
    if (this.isDeleted) this.reportRestoredDraft();
    this.isDeleted = false;
    this.binding ??= { id: generateDraftId(), lastSeenJson: null };
    this.saveTimer ??= setTimeout(() => this.flushEdits(), SAVE_DELAY_MS);
  }

  /** Choosing an attacker does not turn an example into a draft. */
  setAttacker(attacker: Project["attacker"]): void {
    this.project = { ...this.project, attacker };
    if (this.binding) this.editProject(this.project);
    else this.saveTabState();
  }

  /** If it is the open draft, its text stays in the editor. */
  deleteDraft(id: string): void {
    this.flushEdits();
    if (id === this.binding?.id) this.markDeleted();
    this.store.remove(id);
  }

  flushEdits(): void {
    if (this.saveTimer === undefined) return;
    clearTimeout(this.saveTimer);
    this.saveTimer = undefined;
    this.saveProject();
  }

  private openProject(project: Project, binding?: DraftBinding, tourStep?: string, isDeleted = false): void {
    this.flushEdits();
    const previous = this.binding && this.binding.id !== binding?.id ? this.store.read(this.binding.id) : undefined;
    this.project = project;
    this.binding = binding;
    this.tourStep = tourStep;
    this.isDeleted = isDeleted;
    this.saveTabState();
    dismissNotice("deleted");
    dismissNotice("previous-draft");
    this.events.onOpen();
    this.events.onSaveStateChange();
    if (!previous) return;
    showNotice({
      topic: "previous-draft",
      text: `Your ${previous.project.files[0].name} is kept under Drafts.`,
      action: { label: "Go back", run: () => this.openDraft(previous.id) },
    });
  }

  private saveProject(): void {
    if (!this.binding) return;
    const { id, lastSeenJson } = this.binding;
    const [json, stored] = [this.store.readJson(id), this.store.read(id)];
    if (json === null && lastSeenJson !== null) {
      this.reportRestoredDraft();
    } else if (json !== lastSeenJson && !(stored && areProjectsEqual(stored.project, this.project))) {
      this.binding.id = generateDraftId();
      this.reportConflict();
    }
    this.store.write({ id: this.binding.id, editedAt: Date.now(), project: this.project, tourStep: this.tourStep });
    this.bindDraft(this.binding.id);
  }

  private handleExternalChange({ id, forkId }: DraftChange): void {
    if (forkId !== undefined && id === this.binding?.id) {
      this.bindDraft(forkId);
      this.reportConflict();
    } else if (id === undefined || id === this.binding?.id) {
      this.syncWithStorage();
    }
  }

  /** Follows another tab's edit or deletion, unless this tab has edits of its own that storage lacks. */
  private syncWithStorage(): void {
    if (!this.binding) return;
    const { id, lastSeenJson } = this.binding;
    const [json, stored] = [this.store.readJson(id), this.store.read(id)];
    if (json === lastSeenJson || this.store.isUnsaved(id)) return;
    if (this.saveTimer !== undefined) {
      this.flushEdits();
    } else if (json === null) {
      this.markDeleted();
      showNotice({
        topic: "deleted",
        text: `Another tab deleted ${this.project.files[0].name}. Its text stays here until you open something else.`,
        isPersistent: true,
        action: { label: "Save again", run: () => this.editProject(this.project) },
      });
    } else if (stored) {
      this.binding.lastSeenJson = json;
      this.tourStep = stored.tourStep;
      if (areProjectsEqual(stored.project, this.project)) return;
      this.project = stored.project;
      this.events.onExternalEdit();
    } else {
      // The stored version is damaged or from a newer release, so this tab's is saved beside it.
      this.saveProject();
    }
  }

  private bindDraft(id: string): void {
    this.binding = { id, lastSeenJson: this.store.readJson(id) };
    this.saveTabState();
  }

  private markDeleted(): void {
    this.binding = undefined;
    this.isDeleted = true;
    this.saveTabState();
    this.events.onSaveStateChange();
  }

  private reportConflict(): void {
    const text = `Another tab changed ${this.project.files[0].name}, so this tab's version is now a draft of its own.`;
    showNotice({ topic: "conflict", text, isPersistent: true });
  }

  private reportRestoredDraft(): void {
    dismissNotice("deleted");
    showNotice({ topic: "sync", text: `${this.project.files[0].name} had been deleted, and is now saved again.` });
  }

  private saveTabState(): void {
    const { binding, project, tourStep, isDeleted } = this;
    writeTabState(
      "open",
      binding ? { draft: binding.id } : { project: serializeProject(project), tourStep, isDeleted },
    );
  }
}

function tryParseProject(fields: unknown): Project | undefined {
  try {
    return parseProject(fields).project;
  } catch (error) {
    if (error instanceof ReadError) return undefined;
    throw error;
  }
}
