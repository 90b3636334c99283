// Shows pages of the manual, as the build rendered them. They are the only HTML that the page takes from a string.

import explanations from "content:explanations";
import manualPages from "content:manual";
import { renderHighlightedCode } from "../editor/language.ts";
import { showDialog } from "../ui/dialog.ts";
import { createElement, setChildren } from "../ui/dom.ts";

const REFERENCE_PAGE = "language";

/** The scroll position at which the language reference was last closed. */
let referenceScrollTop = 0;

export function renderManualHtml(element: HTMLElement, html: string): void {
  element.innerHTML = html;
  for (const block of element.querySelectorAll("code.language-cry")) {
    setChildren(block, ...renderHighlightedCode(block.textContent));
  }
}

/** Shows what `cryptyc explain CODE` prints. */
export function showDiagnosticPage(code: string): void {
  showDialog(explanations[code]?.title ?? code, createBody(explanations[code]?.html)).classList.add("wide");
}

/** Shows docs/`name`.md, at the heading with `anchor` if one is given. It opens above a page that is already shown. */
export function showManual(name = REFERENCE_PAGE, anchor?: string): void {
  const page = manualPages[name];
  if (!page) throw new Error(`the page bundles no docs/${name}.md`);
  const body = createBody(page.html);
  const sections = [...body.querySelectorAll<HTMLElement>("h2")];
  const options = sections.map(({ textContent, dataset }) =>
    createElement("option", { value: dataset.anchor }, textContent),
  );
  const prompt = createElement("option", { value: "", hidden: true }, "Go to a section");
  const menu = createElement("select", { ariaLabel: "Section" }, prompt, ...options);
  menu.onchange = () => scrollToAnchor(body, menu.value);
  const toolbar = sections.length > 0 && createElement("div", { className: "dialog-bar" }, menu);
  showDialog(page.title, toolbar, body).classList.add("wide");
  body.focus();

  if (name === REFERENCE_PAGE) {
    body.scrollTop = referenceScrollTop;
    body.onscroll = () => (referenceScrollTop = body.scrollTop);
  }
  if (anchor) scrollToAnchor(body, anchor);
}

export interface ManualLinkActions {
  openExample: (path: string) => void;
  showGallery: () => void;
  startTour: () => void;
}

/** Handles the links that web/content/manual.ts renders, wherever in the page they are shown. */
export function listenToManualLinks({ openExample, showGallery, startTour }: ManualLinkActions): void {
  document.addEventListener("click", ({ target }) => {
    const link = target instanceof Element ? target.closest<HTMLElement>(".prose button.link") : null;
    const body = link?.closest<HTMLElement>(".prose");
    if (!link || !body) return;
    const { page, section, example } = link.dataset;
    if (page === "") {
      scrollToAnchor(body, section ?? "");
    } else if (page !== undefined && page !== "tutorial") {
      showManual(page, section);
    } else {
      for (const dialog of document.querySelectorAll("dialog")) dialog.close();
      if (example === undefined) startTour();
      else if (example === "") showGallery();
      else openExample(example);
    }
  });
}

function createBody(html = ""): HTMLElement {
  const body = createElement("div", { className: "dialog-body prose", tabIndex: 0 });
  renderManualHtml(body, html);
  return body;
}

function scrollToAnchor(body: HTMLElement, anchor: string): void {
  body.querySelector(`[data-anchor="${CSS.escape(anchor)}"]`)?.scrollIntoView({ block: "start" });
}
