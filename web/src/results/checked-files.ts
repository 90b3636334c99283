// Names the files that the verdict is about, in a project with more than one.

import type { Workspace } from "../project/workspace.ts";
import { createButton, getElement, setChildren } from "../ui/dom.ts";
import { showView } from "../ui/views.ts";

export function renderCheckedFiles(workspace: Workspace, importedNames: string[]): void {
  const { project, checkedFile, activeFile } = workspace;
  const createFileLink = (name: string) => {
    const showFile = () => {
      showView("editor");
      workspace.showFile(name);
    };
    return createButton(name, showFile, "link");
  };
  const imports = importedNames.flatMap((name, index) => [
    index === 0 ? ", which imports " : ", ",
    createFileLink(name),
  ]);
  const checkActiveFile = () => workspace.checkFile(activeFile.name);
  const children = [
    "Results of ",
    createFileLink(checkedFile.name),
    ...imports,
    ". ",
    activeFile !== checkedFile && createButton(`Check ${activeFile.name} instead`, checkActiveFile, "link"),
  ];
  setChildren(getElement("checked-files"), ...(project.files.length > 1 ? children : []));
}
