// Starts the page and binds its buttons.

import { showGallery } from "./help/gallery.ts";
import { createExampleProject } from "./help/library.ts";
import { listenToManualLinks, showManual } from "./help/manual.ts";
import { Tour } from "./help/tour.ts";
import { showDraftsDialog } from "./project/drafts-dialog.ts";
import { downloadFile, listenToDrops, listenToPicker } from "./project/file-transfer.ts";
import { showFilesDialog } from "./project/files-dialog.ts";
import { upgradeDrafts } from "./project/legacy-imports.ts";
import { warnOfUnreadableDrafts } from "./project/save-state.ts";
import { openLinkInAddressBar, showShareDialog } from "./project/sharing.ts";
import { getElement } from "./ui/dom.ts";
import { initializeViewSwitch } from "./ui/views.ts";
import { Workbench } from "./workbench.ts";

const DEFAULT_EXAMPLE_PATH = "intro-example.cry";

const workbench = new Workbench();
const { workspace, editor } = workbench;
const { session } = workspace;

upgradeDrafts(session.store);
workspace.restoreProject(createExampleProject(DEFAULT_EXAMPLE_PATH));
warnOfUnreadableDrafts(session);
void openLinkInAddressBar(session);
addEventListener("hashchange", () => void openLinkInAddressBar(session));
addEventListener("resize", () => workbench.handleResize());

const picker = getElement("file-picker", HTMLInputElement);
listenToPicker(picker, (files) => workspace.openFiles(files));
listenToDrops((files) => workspace.openFiles(files));
initializeViewSwitch();

const tour = new Tour(session);
const openExample = (path: string) => session.openExample(createExampleProject(path));
listenToManualLinks({ openExample, showGallery: () => showGallery(openExample), startTour: () => tour.start() });

getElement("show-gallery").onclick = () => showGallery(openExample);
getElement("show-drafts").onclick = () => showDraftsDialog(session);
getElement("show-reference").onclick = () => showManual();
getElement("share").onclick = () => showShareDialog(workspace.collectCheckedFiles(), workspace.project.attacker);
getElement("show-files").onclick = () => showFilesDialog(workspace);
getElement("open").onclick = () => picker.click();
getElement("download").onclick = () => downloadFile(workspace.activeFile.name, workspace.activeFile.text);
getElement("format").onclick = () => editor.formatActiveFile();
