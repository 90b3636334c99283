// Renders the tutorial, the language reference and the pages of the diagnostics as HTML.

import { Marked } from "marked";
import type { ManualPage, TourStep } from "../src/help/content.ts";
import { listRepositoryFiles, readRepositoryFile } from "./repository.ts";

/** The language reference and the pages that it links to. The tutorial is not among them, since it is the tour. */
const BUNDLED_PAGES = new Set([
  "language",
  ...Array.from(readRepositoryFile("docs/language.md").matchAll(/\]\(([\w-]+)\.md/g), ([, name = ""]) => name),
]).difference(new Set(["tutorial"]));

const markdown = new Marked({
  renderer: {
    heading({ depth, text, tokens }) {
      const anchor = text
        .toLowerCase()
        .replaceAll(/[^\w -]/g, "")
        .replaceAll(" ", "-");
      return `<h${depth} data-anchor="${anchor}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
    },
    // A link becomes a button, since the URL's fragment is reserved for share links. src/help/manual.ts handles it.
    link({ href, tokens }) {
      const text = this.parser.parseInline(tokens);
      const example = /protocols\/(.*\.cry|README\.md|)$/.exec(href)?.[1]?.replace("README.md", "");
      if (example !== undefined) return `<button class="link" data-example="${example}">${text}</button>`;
      const [match, page = "", section = ""] = /^(?:([\w-]+)\.md)?(?:#([\w-]+))?$/.exec(href) ?? [];
      const isReachable = match && (page === "" || page === "tutorial" || BUNDLED_PAGES.has(page));
      return isReachable ? `<button class="link" data-page="${page}" data-section="${section}">${text}</button>` : text;
    },
  },
});

const renderMarkdown = (text: string) => markdown.parse(text, { async: false });

function readPage(path: string): ManualPage {
  const [, title, body] = /^# (.*?)\n(.*)$/s.exec(readRepositoryFile(path)) ?? [];
  if (title === undefined || body === undefined) throw new Error(`${path} must start with a level-1 heading`);
  return { title: title.replaceAll("`", ""), html: renderMarkdown(body) };
}

/** Returns one step for each section of the tutorial: its `cry` block for the editor, and the rest as HTML. */
export function readTour(): TourStep[] {
  const [, ...sections] = readRepositoryFile("docs/tutorial.md").split(/^## /m);
  return sections.map((section) => {
    const [title = "", ...lines] = section.split("\n");
    const [before = "", text, after = "", ...rest] = lines.join("\n").split(/^```cry\n(.*?)^```$/ms);
    if (text === undefined || rest.length > 0) throw new Error(`"${title}" in docs/tutorial.md needs one cry block`);
    return { title, text, html: renderMarkdown(before + after) };
  });
}

export function readManual(): Record<string, ManualPage> {
  return Object.fromEntries(Array.from(BUNDLED_PAGES, (name) => [name, readPage(`docs/${name}.md`)]));
}

export function readExplanations(): Record<string, ManualPage> {
  const fileNames = listRepositoryFiles("core/explain", ".md");
  return Object.fromEntries(fileNames.map((name) => [name.replace(".md", ""), readPage(`core/explain/${name}`)]));
}
