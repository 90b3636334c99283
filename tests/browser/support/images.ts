// Renders diagrams outside a browser, and inspects their pixels.

import { expect } from "@playwright/test";
import { PNG } from "pngjs";
import { findProgram, runProgram } from "./programs.ts";

export const COLORS = {
  background: 0xffffff,
  text: 0x1f2328,
  honestFill: 0xeef3fa,
  honestStroke: 0x3d5a80,
  attackerFill: 0xfff5e0,
  failureFill: 0xffebe9,
};

/** Renders with librsvg at twice the nominal size, so that thin strokes have pixels of their exact color. */
export function rasterizeSvg(svg: string): PNG {
  return PNG.sync.read(runProgram(findProgram("RSVG_CONVERT", ["rsvg-convert"]), ["--zoom", "2"], svg));
}

/** Returns the fraction of the pixels that are opaque and have `color`. */
export function measureCoverage({ data, width, height }: PNG, color: number): number {
  let pixelCount = 0;
  for (let offset = 0; offset < data.length; offset += 4) {
    if (data.readUInt32BE(offset) === color * 0x100 + 0xff) pixelCount++;
  }
  return pixelCount / (width * height);
}

/** Asserts that the image is mostly white, with dark text, and with filled and outlined boxes. */
export function expectLightDiagram(image: PNG, kind: "attack" | "honest run"): void {
  expect(measureCoverage(image, COLORS.background)).toBeGreaterThan(0.5);
  expect(measureCoverage(image, 0x000000)).toBe(0);
  expect(measureCoverage(image, COLORS.text)).toBeGreaterThan(0.002);
  expect(measureCoverage(image, COLORS.honestFill)).toBeGreaterThan(0.01);
  expect(measureCoverage(image, COLORS.honestStroke)).toBeGreaterThan(0.001);
  for (const color of [COLORS.attackerFill, COLORS.failureFill]) {
    expect(measureCoverage(image, color) > 0.002, `color ${color.toString(16)}`).toBe(kind === "attack");
  }
}
