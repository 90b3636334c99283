// The searchable list of the library's examples.

import libraryFiles from "content:library";
import { stripExtension } from "../project/project.ts";
import { showDialog } from "../ui/dialog.ts";
import { createElement, renderInlineCode, setChildren } from "../ui/dom.ts";
import { createBadge } from "../ui/status.ts";
import type { Example } from "./content.ts";
import { getFileName } from "./library.ts";

const examples = libraryFiles.filter((file) => "verdict" in file);

export function showGallery(openExample: (path: string) => void): void {
  const placeholder = `Search ${examples.length} protocols: Lowe, TLS, replay, thief…`;
  const field = createElement("input", {
    type: "search",
    placeholder,
    ariaLabel: "Search the examples",
    autofocus: true,
  });
  const body = createElement("div", { className: "dialog-body gallery" });
  const dialog = showDialog("Examples", createElement("div", { className: "dialog-bar" }, field), body);
  dialog.classList.add("wide");

  function renderCard(example: Example): HTMLElement {
    const onclick = () => {
      dialog.close();
      openExample(example.path);
    };
    const name = createElement("strong", {}, getExampleName(example));
    const summary = createElement("span", { className: "summary" }, ...renderInlineCode(example.summary));
    const card = createElement("button", { className: "card", onclick }, name, createBadge(example.verdict), summary);
    return createElement("li", {}, card);
  }

  function renderMatches(): void {
    const groups = searchExamples(field.value).filter(([, members]) => members.length > 0);
    const sections = groups.flatMap(([title, members]) => [
      createElement("h3", {}, title),
      createElement("ul", {}, ...members.map(renderCard)),
    ]);
    setChildren(
      body,
      ...sections,
      groups.length === 0 && createElement("p", { className: "empty" }, "No example matches."),
    );
  }

  field.oninput = renderMatches;
  field.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    body.querySelector("button")?.click();
  };
  renderMatches();
}

function getExampleName({ path }: Example): string {
  return stripExtension(getFileName(path));
}

/** Lowercases `text` and removes its accents and apostrophes. */
function normalizeForSearch(text: string): string {
  return text
    .normalize("NFKD")
    .replaceAll(/[\p{M}'’]/gu, "")
    .toLowerCase();
}

/** Groups the examples under headings: by subject for an empty query, and otherwise by where the words occur. */
function searchExamples(query: string): [string, Example[]][] {
  // Every kind of dash, and any other punctuation, separates words.
  const words = normalizeForSearch(query).match(/[\p{L}\p{N}]+/gu);
  if (!words) return [...Map.groupBy(examples, ({ subject }) => subject)];
  const containsWords = (...texts: string[]) => {
    const text = normalizeForSearch(texts.join(" "));
    return words.every((word) => text.includes(word));
  };
  const nameMatches = examples.filter(({ path, verdict }) => containsWords(path, verdict));
  // A match in the name alone outranks one that needs the directory or the verdict. Then the shorter name is first.
  const getRank = (example: Example) => Number(!containsWords(getExampleName(example)));
  nameMatches.sort(
    (left, right) => getRank(left) - getRank(right) || getExampleName(left).length - getExampleName(right).length,
  );
  const textMatches = examples.filter(
    (example) => !nameMatches.includes(example) && containsWords(example.path, example.subject, example.text),
  );
  return [
    ["By name", nameMatches],
    ["In the text", textMatches],
  ];
}
