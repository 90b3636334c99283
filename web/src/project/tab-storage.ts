// The state that this browser tab restores after a reload. It holds no edits, so a failure needs no message.

import { FORMAT_VERSION, type JsonObject, parseJsonObject } from "./serialization.ts";

type TabStateKey = "open" | "selection" | "tour";

export function writeTabState(key: TabStateKey, fields: object): void {
  try {
    sessionStorage.setItem(`cryptyc:${key}`, JSON.stringify({ version: FORMAT_VERSION, ...fields }));
  } catch {
    // After a reload the tab starts as a new one does.
  }
}

export function readTabState(key: TabStateKey): JsonObject {
  try {
    const fields = parseJsonObject(sessionStorage.getItem(`cryptyc:${key}`) ?? "");
    return fields.version === FORMAT_VERSION ? fields : {};
  } catch {
    return {};
  }
}
