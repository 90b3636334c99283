// The tabs of the project's files, and the field that renames the active one.

import { createElement, getElement, setChildren } from "../ui/dom.ts";
import { showNotice } from "../ui/notices.ts";
import { enableArrowKeys, setTabSelected } from "../ui/tabs.ts";
import { sanitizeFileName } from "./project.ts";
import type { Workspace } from "./workspace.ts";

export class FileBar {
  private readonly tabList = getElement("file-tabs");
  private readonly nameField = getElement("file-name", HTMLInputElement);
  /** Set while a key in the name field is handled, so that the field keeps what was typed. */
  private isRenaming = false;

  constructor(private readonly workspace: Workspace) {
    enableArrowKeys(this.tabList);
    // The name is saved at each key, as the text is.
    this.nameField.oninput = () => this.applyTypedName();
    this.nameField.onchange = () => {
      const typedName = this.nameField.value.trim();
      if (!this.applyTypedName() && typedName) {
        showNotice({ topic: "files", text: `This project already has a file named ${sanitizeFileName(typedName)}.` });
      }
      // The tabs are not rendered again here: this event may come from a click on one, which would then be lost.
      this.resetNameField();
    };
  }

  render(): void {
    const { project, activeFile, checkedFile } = this.workspace;
    document.title = `${checkedFile.name} · Cryptyc`;
    if (!this.isRenaming) this.resetNameField();

    const hadFocus = this.tabList.contains(document.activeElement);
    const tabs = project.files.map((file) => {
      const onclick = () => this.workspace.selectFile(file.name);
      const tab = createElement("button", { role: "tab", onclick }, file.name);
      if (file === checkedFile) Object.assign(tab, { className: "checked", title: "The results are about this file" });
      setTabSelected(tab, file === activeFile);
      return tab;
    });
    this.tabList.hidden = tabs.length === 1;
    setChildren(this.tabList, ...tabs);
    const activeTab = tabs[project.files.indexOf(activeFile)];
    if (hadFocus) activeTab?.focus();
    if (tabs.length > 1) activeTab?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  private resetNameField(): void {
    Object.assign(this.nameField, { value: this.workspace.activeFile.name, ariaInvalid: "false" });
  }

  /** Returns false, and keeps the last valid name, if the typed name is empty or in use. */
  private applyTypedName(): boolean {
    const { value } = this.nameField;
    this.isRenaming = true;
    const isValid = value.trim() !== "" && this.workspace.renameActiveFile(sanitizeFileName(value));
    this.isRenaming = false;
    this.nameField.ariaInvalid = String(!isValid);
    return isValid;
  }
}
