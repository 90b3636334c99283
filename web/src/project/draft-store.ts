// The drafts in `localStorage`. Each has its own key, so that tabs that edit different drafts never conflict.

import { getErrorMessage } from "../ui/dom.ts";
import { assertKnownVersion, FORMAT_VERSION, type ParsedProject, parseJsonObject } from "./serialization.ts";
import { parseProject, serializeProject } from "./serialization.ts";

const KEY_PREFIX = "cryptyc:draft:";

export interface Draft extends ParsedProject {
  id: string;
  /** In milliseconds since 1970. */
  editedAt: number;
  /** The title of the tour step whose example this draft is an edit of. */
  tourStep?: string;
}

/** It is never modified, so that a newer release can open it or its owner can repair it. */
export interface UnreadableDraft {
  id: string;
  json: string;
  cause: string;
}

export interface DraftChange {
  /** Undefined if another tab cleared the storage. */
  id?: string;
  isFromOtherTab: boolean;
  /** The new id of this tab's unsaved version of the draft, if it had one. */
  forkId?: string;
}

export class DraftStore {
  /** Why the last write failed. */
  writeFailure: "full" | "blocked" = "full";
  /** The drafts whose write failed. They last only as long as this tab. */
  private readonly unsavedDrafts = new Map<string, Draft>();
  private readonly listeners = new Set<(change: DraftChange) => void>();

  constructor() {
    addEventListener("storage", ({ key }) => {
      if (key !== null && !key.startsWith(KEY_PREFIX)) return;
      const id = key?.slice(KEY_PREFIX.length);
      this.emitChange({ id, isFromOtherTab: true, forkId: id && this.forkUnsavedDraft(id) });
    });
  }

  /** Calls `listener` after each change by any tab. Returns a function that unsubscribes it. */
  subscribe(listener: (change: DraftChange) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Returns the most recently edited first. */
  listReadable(): Draft[] {
    return this.listAll()
      .filter((draft) => "project" in draft)
      .sort((left, right) => right.editedAt - left.editedAt);
  }

  listUnreadable(): UnreadableDraft[] {
    return this.listAll().filter((draft) => "cause" in draft);
  }

  /** Returns undefined if the draft is absent or unreadable. */
  read(id: string): Draft | undefined {
    const draft = this.readEntry(id);
    return draft && "project" in draft ? draft : undefined;
  }

  readJson(id: string): string | null {
    return getLocalStorage()?.getItem(KEY_PREFIX + id) ?? null;
  }

  write(draft: Draft): void {
    const { id, editedAt, tourStep, project } = draft;
    try {
      const fields = { version: FORMAT_VERSION, edited: editedAt, tourStep, ...serializeProject(project) };
      localStorage.setItem(KEY_PREFIX + id, JSON.stringify(fields));
      this.unsavedDrafts.delete(id);
    } catch (error) {
      this.writeFailure = error instanceof DOMException && error.name === "QuotaExceededError" ? "full" : "blocked";
      this.unsavedDrafts.set(id, draft);
    }
    this.emitChange({ id, isFromOtherTab: false });
  }

  /** Also retries the unsaved drafts, which may now fit. */
  remove(id: string): void {
    this.unsavedDrafts.delete(id);
    getLocalStorage()?.removeItem(KEY_PREFIX + id);
    for (const draft of [...this.unsavedDrafts.values()]) this.write(draft);
    this.emitChange({ id, isFromOtherTab: false });
  }

  isUnsaved(id: string): boolean {
    return this.unsavedDrafts.has(id);
  }

  hasUnsavedDrafts(): boolean {
    return this.unsavedDrafts.size > 0;
  }

  /** Gives an unsaved version a new id, so that it neither shadows nor overwrites what another tab has stored. */
  private forkUnsavedDraft(id: string): string | undefined {
    const draft = this.unsavedDrafts.get(id);
    if (!draft) return undefined;
    this.unsavedDrafts.delete(id);
    const forkId = generateDraftId();
    this.write({ ...draft, id: forkId });
    return forkId;
  }

  private readEntry(id: string): Draft | UnreadableDraft | undefined {
    const json = this.readJson(id);
    return this.unsavedDrafts.get(id) ?? (json === null ? undefined : parseDraft(id, json));
  }

  private listAll(): (Draft | UnreadableDraft)[] {
    const keys = Object.keys(getLocalStorage() ?? {}).filter((key) => key.startsWith(KEY_PREFIX));
    const ids = new Set([...keys.map((key) => key.slice(KEY_PREFIX.length)), ...this.unsavedDrafts.keys()]);
    return [...ids].flatMap((id) => this.readEntry(id) ?? []);
  }

  private emitChange(change: DraftChange): void {
    for (const listener of this.listeners) listener(change);
  }
}

/** `crypto.randomUUID` would require HTTPS. */
export function generateDraftId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(2)), (word) => word.toString(36)).join("");
}

/** Reading the property `localStorage` throws if site data is blocked. */
function getLocalStorage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

function parseDraft(id: string, json: string): Draft | UnreadableDraft {
  try {
    const fields = parseJsonObject(json);
    assertKnownVersion(fields.version);
    const editedAt = typeof fields.edited === "number" ? fields.edited : 0;
    const tourStep = typeof fields.tourStep === "string" ? fields.tourStep : undefined;
    return { id, editedAt, tourStep, ...parseProject(fields) };
  } catch (error) {
    return { id, json, cause: getErrorMessage(error) };
  }
}
