// A draft or link without `selfContained` may import files that it does not hold: other drafts, or the library's.
// They are copied into it once, with a notice, and only where the source is unambiguous.

import { findLibraryFile } from "../help/library.ts";
import { showNotice } from "../ui/notices.ts";
import type { Draft, DraftStore } from "./draft-store.ts";
import { collectImports } from "./imports.ts";
import { findFile, type Project, type SourceFile, withFile } from "./project.ts";
import type { ParsedProject } from "./serialization.ts";

interface Upgrade {
  project: Project;
  /** A sentence for each file that was copied. */
  messages: string[];
  /** Whether any import lay outside the project, copied or not. */
  hadExternalImports: boolean;
}

/** Completes the project of a link. Only the library is searched, since the sender never had the receiver's drafts. */
export function upgradeLink(parsed: ParsedProject): Project {
  const { project, messages } = copyExternalImports(parsed, []);
  reportCopies(messages);
  return project;
}

/** Rewrites each stored draft that imports a file outside itself. */
export function upgradeDrafts(store: DraftStore): void {
  const legacyDrafts = store.listReadable().filter(({ legacy }) => legacy);
  // A draft with several files came from a link, so it has no directory in common with another draft.
  const standaloneDrafts = legacyDrafts.filter(({ project }) => project.files.length === 1);
  const allMessages = legacyDrafts.flatMap((draft) => {
    const isSibling = ({ legacy }: Draft) => legacy?.libraryDirectory === draft.legacy?.libraryDirectory;
    const siblings = standaloneDrafts.includes(draft) ? standaloneDrafts.filter(isSibling) : [];
    const siblingFiles = siblings.map(({ project }) => project.files[0]);
    const { project, messages, hadExternalImports } = copyExternalImports(draft, siblingFiles);
    if (hadExternalImports) store.write({ id: draft.id, editedAt: draft.editedAt, project });
    return messages;
  });
  reportCopies(allMessages);
}

function copyExternalImports({ project, legacy }: ParsedProject, siblingFiles: SourceFile[]): Upgrade {
  const upgrade: Upgrade = { project, messages: [], hadExternalImports: false };
  if (!legacy) return upgrade;
  const [root] = project.files;
  collectImports(root, (name) => {
    const ownFile = findFile(project, name);
    if (ownFile) return ownFile;
    upgrade.hadExternalImports = true;
    const candidates = siblingFiles.filter((file) => file.name === name);
    if (new Set(candidates.map(({ text }) => text)).size > 1) return undefined;
    const file = candidates[0] ?? findLibraryFile(name, legacy.libraryDirectory);
    if (!file) return undefined;
    upgrade.project = withFile(upgrade.project, file);
    const source = candidates.length > 0 ? "your draft" : "the library's";
    upgrade.messages.push(`${root.name} was saved without its import, and now has a copy of ${source} ${name}.`);
    return file;
  });
  return upgrade;
}

function reportCopies(messages: string[]): void {
  if (messages.length > 0) showNotice({ topic: "legacy-imports", text: messages.join(" "), isPersistent: true });
}
