// A narrow screen shows either the editor or the results. A wide one shows both, whichever view is selected.

import { getElement } from "./dom.ts";

const VIEWS = ["editor", "results"] as const;

export function showView(view: (typeof VIEWS)[number]): void {
  document.body.dataset.view = view;
  for (const other of VIEWS) getElement(`view-${other}`).ariaPressed = String(other === view);
}

export function initializeViewSwitch(): void {
  for (const view of VIEWS) {
    getElement(`view-${view}`).onclick = () => showView(view);
  }
}
