// Encodes a project in a URL's fragment, which a browser sends to no server.

import type { Project } from "./project.ts";
import { assertKnownVersion, FORMAT_VERSION, MAX_BYTES, type ParsedProject } from "./serialization.ts";
import { parseJsonObject, parseProject, ReadError, serializeProject, TOO_LARGE } from "./serialization.ts";

const DAMAGED = "it is damaged or was cut short";

export async function encodeFragment(project: Project): Promise<string> {
  const json = new Blob([JSON.stringify(serializeProject(project))]);
  if (json.size > MAX_BYTES) throw new ReadError(TOO_LARGE);
  const stream = json.stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `#v${FORMAT_VERSION}.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

export async function decodeFragment(fragment: string): Promise<ParsedProject> {
  const [, version, base64] = /^#v(\d{1,6})\.(.*)$/s.exec(fragment) ?? [];
  if (base64 === undefined) throw new ReadError(DAMAGED);
  assertKnownVersion(Number(version));
  try {
    const binary = atob(decodeURIComponent(base64).replaceAll("-", "+").replaceAll("_", "/"));
    const json = await inflateText(Uint8Array.from(binary, (character) => character.charCodeAt(0)));
    return parseProject(parseJsonObject(json));
  } catch (error) {
    throw error instanceof ReadError ? error : new ReadError(DAMAGED);
  }
}

/** Stops after `MAX_BYTES`, since a short link can decompress to gigabytes. */
async function inflateText(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).getReader();
  const chunks = [];
  for (let byteCount = 0; byteCount <= MAX_BYTES;) {
    const { done, value } = await reader.read();
    if (done) return new Blob(chunks).text();
    chunks.push(value);
    byteCount += value.length;
  }
  await reader.cancel();
  throw new ReadError(TOO_LARGE);
}
