// The switch that overrides the file's attacker, as `--attacker` does.

import { type Attacker, ATTACKERS } from "../checker/results.ts";
import { createButton, getElement, setChildren, createElement } from "../ui/dom.ts";

const DESCRIPTIONS: Record<Attacker, string> = {
  outsider: "Owns the network, but no host.",
  insider: "Owns the network and any hosts it likes.",
  thief: "Has also stolen keys that honest runs still use.",
};

export class AttackerSwitch {
  private readonly radios;
  private readonly description = createElement("span", { className: "description" });
  private readonly resetButton;

  constructor(onSelect: (attacker: Attacker | null) => void) {
    this.radios = ATTACKERS.map((value) => {
      const onchange = () => onSelect(value);
      return createElement("input", { type: "radio", name: "attacker", value, onchange });
    });
    const clearOverride = () => {
      this.radios.find((radio) => radio.checked)?.focus();
      onSelect(null);
    };
    this.resetButton = Object.assign(createButton("Use the file's", clearOverride, "link"), { hidden: true });
    const options = this.radios.map((radio) => createElement("label", {}, radio, radio.value));
    const choices = createElement("span", { className: "switch" }, ...options);
    setChildren(
      getElement("attackers"),
      createElement("span", { className: "label" }, "Attacker"),
      choices,
      this.description,
      this.resetButton,
    );
  }

  /** `effective` is null for an invalid file, which leaves the switch unchanged. */
  render(override: Attacker | null, effective: Attacker | null): void {
    this.resetButton.hidden = override === null;
    const attacker = override ?? effective;
    if (attacker === null) return;
    for (const radio of this.radios) radio.checked = radio.value === attacker;
    this.description.textContent = DESCRIPTIONS[attacker];
  }
}
