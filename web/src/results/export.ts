// Saves a trace as SVG, PNG or Mermaid. The result depends on neither the theme nor the size of the window.

import type { Trace } from "../checker/results.ts";
import { downloadFile } from "../project/file-transfer.ts";
import { createElement } from "../ui/dom.ts";
import { showNotice } from "../ui/notices.ts";

export const EXPORT_FORMATS = ["SVG", "PNG", "Mermaid"] as const;

/** Pixels of the PNG for each pixel of the SVG, which is enough for print. */
const PNG_SCALE = 2;

export async function exportTrace({ exports }: Trace, format: (typeof EXPORT_FORMATS)[number], fileStem: string) {
  if (format === "SVG") {
    downloadFile(`${fileStem}.svg`, exports.svg, "image/svg+xml");
  } else if (format === "Mermaid") {
    downloadFile(`${fileStem}.mmd`, exports.mermaid);
  } else {
    // A canvas above the browser's size limit throws in some browsers, and encodes to null in others.
    const png = await rasterizeSvg(exports.svg).catch(() => null);
    if (png) downloadFile(`${fileStem}.png`, png, "image/png");
    else showNotice({ topic: "export", text: "This diagram is too large for a PNG. Save it as SVG." });
  }
}

async function rasterizeSvg(svg: string): Promise<Blob | null> {
  const image = createElement("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const [width, height] = [image.naturalWidth * PNG_SCALE, image.naturalHeight * PNG_SCALE];
  const canvas = createElement("canvas", { width, height });
  canvas.getContext("2d")?.drawImage(image, 0, 0, width, height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
}
