// Shows the checker's SVG in a scrolling pane, with the lane headers pinned at the top.

import { createElement } from "../ui/dom.ts";

/** Keeps the image's 13 px text at 12 px or more. A diagram that is still too wide scrolls horizontally. */
const MIN_SCALE = 0.93;
/** Above and below the headers, in pixels. */
const HEADER_MARGIN = 4;

export class Diagram {
  readonly element: HTMLElement;
  private readonly steps: SVGGElement[];

  constructor(svgSource: string, onStepClick: (stepIndex: number) => void) {
    // The library has escaped the protocol's text, and the content security policy blocks inline scripts.
    const svg = new DOMParser().parseFromString(svgSource, "image/svg+xml").documentElement;
    const width = Number(svg.getAttribute("width"));
    const { headers, top } = cloneHeaders(svg, width);
    const scroller = createElement(
      "div",
      { className: "scroller", tabIndex: 0, role: "group", ariaLabel: "Diagram" },
      svg,
    );
    const pinnedHeaders = createElement("div", { className: "pinned-headers" }, headers);
    this.element = createElement("div", { className: "diagram" }, pinnedHeaders, scroller);
    this.element.style.cssText = `--max-width: ${width}px; --min-width: ${width * MIN_SCALE}px; --headers-top: ${top / width}`;
    scroller.onscroll = () => {
      headers.style.translate = `${-scroller.scrollLeft}px`;
    };
    this.steps = [...svg.querySelectorAll<SVGGElement>(".step")];
    for (const [index, step] of this.steps.entries()) {
      step.onclick = () => onStepClick(index);
    }
  }

  /** Highlights one step and dims the later ones. With null, no step is highlighted or dimmed. */
  markStep(currentIndex: number | null): void {
    for (const [index, step] of this.steps.entries()) {
      step.classList.toggle("current", index === currentIndex);
      step.classList.toggle("future", currentIndex !== null && index > currentIndex);
    }
  }

  scrollToStep(index: number): void {
    this.steps[index]?.lastElementChild?.scrollIntoView({ block: "center", inline: "nearest" });
  }
}

/** Returns a copy of the image that is cropped to its lane headers, and the y coordinate of the crop. */
function cloneHeaders(svg: Element, width: number): { headers: SVGElement; top: number } {
  const headers = svg.cloneNode() as SVGElement;
  headers.append(...Array.from(svg.querySelectorAll(".header"), (header) => header.cloneNode(true)));
  const box = svg.querySelector(".header rect");
  const top = Number(box?.getAttribute("y") ?? 0) - HEADER_MARGIN;
  const height = Number(box?.getAttribute("height") ?? 0) + 2 * HEADER_MARGIN;
  headers.setAttribute("viewBox", [0, top, width, height].join(" "));
  headers.removeAttribute("height");
  headers.ariaHidden = "true";
  return { headers, top };
}
