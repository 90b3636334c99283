import { createButton, createElement, getElement } from "./dom.ts";

export interface Notice {
  /** A notice replaces the previous one with the same topic. */
  topic: string;
  text: string;
  /** A persistent notice stays until it is dismissed. Any other is removed after `NOTICE_TIMEOUT_MS`. */
  isPersistent?: boolean;
  action?: { label: string; run: () => void };
}

const NOTICE_TIMEOUT_MS = 8000;
const elementsByTopic = new Map<string, HTMLElement>();

export function showNotice({ topic, text, isPersistent, action }: Notice): void {
  dismissNotice(topic);
  const removeElement = () => element.remove();
  const runAction = () => {
    if (!isPersistent) removeElement();
    action?.run();
  };
  const element = createElement(
    "div",
    { className: isPersistent ? "notice persistent" : "notice" },
    createElement("p", {}, text),
    action && createButton(action.label, runAction),
    Object.assign(createButton("✕", removeElement, "quiet"), { ariaLabel: "Dismiss" }),
  );
  elementsByTopic.set(topic, element);
  getElement(isPersistent ? "notices" : "toasts").append(element);
  if (!isPersistent) setTimeout(removeElement, NOTICE_TIMEOUT_MS);
}

export function dismissNotice(topic: string): void {
  elementsByTopic.get(topic)?.remove();
}
