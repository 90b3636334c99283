// Reads local files that are picked or dropped, and downloads files.

import { strToU8, zipSync } from "fflate";
import { createElement, getErrorMessage } from "../ui/dom.ts";
import { showNotice } from "../ui/notices.ts";
import { type Project, renameDuplicates, sanitizeFileName, type SourceFile, stripExtension } from "./project.ts";
import { MAX_BYTES, MAX_FILE_COUNT, ReadError, TOO_LARGE, TOO_MANY_FILES } from "./serialization.ts";

const OBJECT_URL_LIFETIME_MS = 60_000;

export function downloadFile(name: string, content: BlobPart, type = "application/octet-stream"): void {
  const href = URL.createObjectURL(new Blob([content], { type }));
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

/** Several files go into one ZIP archive, because a browser renames downloads and that would break their imports. */
export function downloadProject({ files }: Project): void {
  const [{ name, text }] = files;
  if (files.length === 1) {
    downloadFile(name, text);
    return;
  }
  const archive = zipSync(Object.fromEntries(files.map((file) => [file.name, strToU8(file.text)])));
  downloadFile(`${stripExtension(name)}.zip`, archive, "application/zip");
}

type FilesListener = (files: SourceFile[]) => void;

export function listenToPicker(picker: HTMLInputElement, onFiles: FilesListener): void {
  picker.onchange = () => {
    void readFiles([...(picker.files ?? [])]).then(onFiles);
    picker.value = "";
  };
}

export function listenToDrops(onFiles: FilesListener): void {
  const handleDrag = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // By default the browser would navigate to the file, and the editor would paste it into the open text.
    event.preventDefault();
    event.stopPropagation();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") void readFiles([...event.dataTransfer.files]).then(onFiles);
  };
  for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, handleDrag, { capture: true });
}

/** Shows a notice for each file that cannot be read, and returns the others. */
async function readFiles(files: File[]): Promise<SourceFile[]> {
  if (files.length > MAX_FILE_COUNT) {
    showNotice({ topic: "files", isPersistent: true, text: `This selection cannot be opened: ${TOO_MANY_FILES}.` });
    return [];
  }
  const sourceFiles = [];
  for (const file of files) {
    const name = sanitizeFileName(file.name);
    const warn = (text: string) => showNotice({ topic: `file ${name}`, isPersistent: true, text: `${name} ${text}` });
    try {
      const { text, conversion } = decodeText(await readBytes(file));
      if (conversion) warn(`${conversion}. Check its accented letters. A download of it is UTF-8.`);
      sourceFiles.push({ name, text });
    } catch (error) {
      warn(`cannot be opened: ${getErrorMessage(error)}.`);
    }
  }
  return renameDuplicates(sourceFiles);
}

async function readBytes(file: File): Promise<Uint8Array> {
  if (file.size > MAX_BYTES) throw new ReadError(TOO_LARGE);
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new ReadError("it is a directory, or the browser may not read it");
  }
}

/** Decodes UTF-8, or UTF-16 with a byte-order mark. `conversion` describes any other result than the file's own UTF-8. */
function decodeText(bytes: Uint8Array): { text: string; conversion?: string } {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  if (encoding) return { text: new TextDecoder(encoding).decode(bytes), conversion: "was converted from UTF-16" };
  try {
    return { text: new TextDecoder("utf-8", { fatal: true }).decode(bytes) };
  } catch {
    // Every byte has a character in this encoding, so nothing is replaced by U+FFFD.
    const text = new TextDecoder("windows-1252").decode(bytes);
    return { text, conversion: "is not valid UTF-8, so it was read as Latin-1" };
  }
}
