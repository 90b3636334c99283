import { type Child, createButton, createElement } from "./dom.ts";

/** Shows a modal dialog, which is removed from the document when it closes. */
export function showDialog(title: string, ...content: Child[]): HTMLDialogElement {
  const closeButton = createButton("✕", () => dialog.close(), "quiet");
  closeButton.ariaLabel = "Close";
  const header = createElement("header", {}, createElement("h2", {}, title), closeButton);
  const dialog = createElement("dialog", { ariaLabel: title }, header, ...content);
  dialog.setAttribute("closedby", "any");
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
