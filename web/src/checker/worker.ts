// Runs one job at a time on its own instance of the WebAssembly module.

import instantiateModule, { File } from "../../generated/cryptyc.js";
import type { Job, JobKind, Jobs, ToWorker } from "./messages.ts";
import { postToPage } from "./post.ts";
import type { Report } from "./results.ts";

/** Nearly every search ends within this timeout. One that does not is restarted after `DEBOUNCE_MS` with no edit. */
const FIRST_SEARCH_TIMEOUT_MS = 40;
const DEBOUNCE_MS = 150;
/** WebAssembly memory never shrinks, so a worker that has grown past this is replaced. */
const MAX_IDLE_MEMORY_BYTES = 256 << 20;

let memory: WebAssembly.Memory;
let cancelDebounce: () => void = () => undefined;

type Handlers = { [Kind in JobKind]: (file: File, parameters: Jobs[Kind]["parameters"]) => string | Promise<string> };

const HANDLERS: Handlers = {
  check: (file, { width }) => checkFile(file, width),
  honestRun: (file, { width }) => file.findHonestRun(width),
  explanation: (file, { goalIndex }) => file.explainGoal(goalIndex),
  hover: (file, { offset }) => file.getHover(offset),
  completion: (file, { offset }) => file.getCompletions(offset),
  definition: (file, { offset }) => file.findDefinition(offset),
  format: (file) => file.format(),
};

async function checkFile(file: File, width: number): Promise<string> {
  const check = file.prove();
  const postReport = () => postToPage({ update: { report: JSON.parse(check.getReport(width)) as Report } });
  if (check.isValid()) postReport();
  if (!check.search(FIRST_SEARCH_TIMEOUT_MS)) {
    postReport();
    if (await waitForDebounce()) check.search(Infinity);
  }
  const report = check.getReport(width);
  check.free();
  return report;
}

/** Resolves to false if the job is cancelled within `DEBOUNCE_MS`. */
function waitForDebounce(): Promise<boolean> {
  return new Promise((resolve) => {
    setTimeout(resolve, DEBOUNCE_MS, true);
    cancelDebounce = () => resolve(false);
  });
}

async function runJob<Kind extends JobKind>({ kind, input, parameters }: Job<Kind>): Promise<void> {
  const file = new File(input.name, input.text, input.attacker, input.files);
  const result: unknown = JSON.parse(await HANDLERS[kind](file, parameters));
  file.free();
  postToPage({ result, exceedsMemoryLimit: memory.buffer.byteLength > MAX_IDLE_MEMORY_BYTES });
}

async function handleMessage(message: ToWorker): Promise<void> {
  if (message === "cancel") {
    cancelDebounce();
  } else if ("job" in message) {
    await runJob(message.job);
  } else {
    ({ memory } = await instantiateModule({ module_or_path: message.module }));
    postToPage("ready");
  }
}

onmessage = ({ data }: MessageEvent<ToWorker>) => {
  // After a trap the instance is unusable, so nothing is freed: the page terminates this worker.
  handleMessage(data).catch((error: unknown) => postToPage({ crash: String(error) }));
};
