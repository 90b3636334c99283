// Creates and opens share links.

import type { Attacker } from "../checker/results.ts";
import { showDialog } from "../ui/dialog.ts";
import { createButton, createElement, getErrorMessage } from "../ui/dom.ts";
import { dismissNotice, showNotice } from "../ui/notices.ts";
import type { ImportClosure } from "./imports.ts";
import { upgradeLink } from "./legacy-imports.ts";
import { decodeFragment, encodeFragment } from "./link.ts";
import { ReadError } from "./serialization.ts";
import type { ProjectSession } from "./session.ts";

/** Mail and chat programs may truncate a longer link. */
const SAFE_LINK_LENGTH = 8000;
/** Chromium's limit on the length of a URL. */
const MAX_LINK_LENGTH = 2 << 20;

export async function openLinkInAddressBar(session: ProjectSession): Promise<void> {
  const fragment = location.hash;
  if (fragment.length <= 1) return;
  try {
    session.openAsDraft(upgradeLink(await decodeFragment(fragment)));
    dismissNotice("link");
  } catch (error) {
    const text = `This link cannot be opened: ${getErrorMessage(error)}. Ask its sender for it again, or for the file.`;
    showNotice({ topic: "link", isPersistent: true, text });
  }
  // A reload must show the open project, and repeat neither the link nor its error.
  if (location.hash === fragment) history.replaceState(null, "", location.pathname + location.search);
}

export async function showShareDialog({ files, missingNames }: ImportClosure, attacker: Attacker | null) {
  const fragment = await encodeFragment({ files, attacker }).catch((error: unknown) => {
    if (!(error instanceof ReadError)) throw error;
  });
  const link = fragment && new URL(fragment, location.href).href;
  if (!link || link.length > MAX_LINK_LENGTH) {
    showNotice({
      topic: "link",
      isPersistent: true,
      text: "This protocol is too large for a link. Download it instead.",
    });
    return;
  }
  const field = createElement("input", { value: link, readOnly: true, ariaLabel: "Link", className: "link-field" });
  const status = createElement("p", { role: "status" });
  const copyLink = async () => {
    field.select();
    try {
      await navigator.clipboard.writeText(link);
      status.textContent = "The link is on your clipboard.";
    } catch {
      status.textContent = "The browser denied access to the clipboard. Copy the link yourself.";
    }
  };
  const contents = new Intl.ListFormat("en-GB").format([...files.map(({ name }) => name), "the attacker"]);
  const createWarning = (text: string) => createElement("p", { className: "dialog-warning" }, text);
  const copyButton = createButton("Copy", () => void copyLink(), "primary");
  showDialog(
    "Share",
    createElement(
      "div",
      { className: "dialog-body" },
      createElement("p", {}, `The link holds ${contents}, as they are now. Nothing is uploaded.`),
      missingNames.length > 0 &&
        createWarning(`It lacks ${missingNames.join(", ")}, which this project does not have.`),
      link.length > SAFE_LINK_LENGTH &&
        createWarning("It is long, and some programs will cut it. A download is safer."),
      createElement("div", { className: "row" }, field, copyButton),
      status,
    ),
  );
  await copyLink();
}
