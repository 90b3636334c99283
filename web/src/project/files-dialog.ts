// Adds files to the open project and removes them. For a missing import it offers each possible source.

import { findLibraryFile } from "../help/library.ts";
import { showDialog } from "../ui/dialog.ts";
import { createButton, createElement } from "../ui/dom.ts";
import { formatEditTime } from "./drafts-dialog.ts";
import { downloadProject, listenToPicker } from "./file-transfer.ts";
import { DEFAULT_FILE_NAME, findFile, findUnusedName, type SourceFile } from "./project.ts";
import type { Workspace } from "./workspace.ts";

/** The rest are listed once these have been added. */
const MAX_LISTED_IMPORTS = 20;

export function showFilesDialog(workspace: Workspace): void {
  const { project, session } = workspace;
  const otherDrafts = session.store.listReadable().filter(({ id }) => id !== session.draftId);

  function addFiles(files: SourceFile[]): void {
    dialog.close();
    const isAccepted = ({ name, text }: SourceFile) =>
      [undefined, text].includes(findFile(workspace.project, name)?.text) || confirm(`Replace this project's ${name}?`);
    const acceptedFiles = files.filter(isAccepted);
    if (acceptedFiles.length > 0) workspace.addFiles(acceptedFiles);
  }

  function createEmptyFile(preferredName: string): void {
    const name = findUnusedName(preferredName, new Set(workspace.project.files.map((file) => file.name)));
    addFiles([{ name, text: "" }]);
    workspace.showFile(name);
  }

  function renderFile({ name, text }: SourceFile): HTMLElement {
    const onclick = () => {
      dialog.close();
      workspace.selectFile(name);
    };
    const confirmAndRemove = () => {
      if (!confirm(`Remove ${name} from this project? This cannot be undone.`)) return;
      dialog.close();
      workspace.removeFile(name);
    };
    const caption = createElement("span", {}, `${text.length.toLocaleString()} characters`);
    const entry = createElement("button", { className: "entry", onclick }, createElement("strong", {}, name), caption);
    return createElement(
      "li",
      {},
      entry,
      project.files.length > 1 && createButton("Remove", confirmAndRemove, "quiet"),
    );
  }

  function renderMissingImport(name: string): HTMLElement {
    const sources = [
      ...otherDrafts.map((draft) => ({
        label: `Copy from the draft ${draft.project.files[0].name} (${formatEditTime(draft)})`,
        file: findFile(draft.project, name),
      })),
      { label: "Copy from the library", file: findLibraryFile(name) },
    ];
    return createElement(
      "li",
      { className: "missing-import" },
      createElement("p", { className: "dialog-warning" }, `${name} is imported, but is not in this project.`),
      ...sources.map(({ label, file }) => file && createButton(label, () => addFiles([file]), "small")),
      createButton(`Create ${name}`, () => createEmptyFile(name), "small"),
    );
  }

  const picker = createElement("input", { type: "file", multiple: true, hidden: true });
  listenToPicker(picker, addFiles);
  const missingNames = workspace.collectCheckedFiles().missingNames.slice(0, MAX_LISTED_IMPORTS);
  const entries = [...missingNames.map(renderMissingImport), ...project.files.map(renderFile)];
  const dialog = showDialog(
    "Files of this project",
    createElement(
      "div",
      { className: "dialog-bar row" },
      createButton("New file", () => createEmptyFile(DEFAULT_FILE_NAME)),
      createButton("Add files", () => picker.click()),
      project.files.length > 1 && createButton("Download all", () => downloadProject(workspace.project)),
      picker,
    ),
    createElement("div", { className: "dialog-body" }, createElement("ul", { className: "entries" }, ...entries)),
  );
}
