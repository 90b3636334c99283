// The types of what web/content reads from the repository when the page is built.

import type { Verdict } from "../checker/results.ts";

export interface LibraryFile {
  /** Relative to protocols/. */
  path: string;
  text: string;
}

/** A library file with a verdict, as opposed to one that is only imported. */
export interface Example extends LibraryFile {
  subject: string;
  verdict: Verdict;
  summary: string;
}

export interface TourStep {
  title: string;
  html: string;
  text: string;
}

export interface ManualPage {
  title: string;
  /** Each heading has its anchor in `data-anchor`. */
  html: string;
}
