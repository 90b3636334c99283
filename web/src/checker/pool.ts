// Assigns jobs to workers. A job supersedes the previous one of its kind and never waits for it: one worker is kept idle.

import type { FromWorker, Job, JobKind, Jobs, JobUpdate, ToWorker } from "./messages.ts";
// The script is inlined in the page's bundle, so that starting a worker needs no network.
import CheckerWorker from "./worker.ts?worker&inline";

/** How long a cancelled job may keep running before its worker is terminated, which costs more than a short wait. */
const CANCEL_TIMEOUT_MS = 100;
const MAX_WORKER_COUNT = 5;

interface JobRequest {
  job: Job;
  onUpdate?: (update: JobUpdate) => void;
  resolve: (result: unknown) => void;
  reject: (error: Error) => void;
}

type WorkerState = "starting" | "idle" | { request: JobRequest };

export class WorkerPool {
  private readonly workers = new Map<Worker, WorkerState>();
  /** The newest request of each kind, until it settles. */
  private readonly pendingRequests = new Map<JobKind, JobRequest>();
  private readonly queue = new Set<JobRequest>();
  private module?: Promise<WebAssembly.Module>;

  constructor(private readonly moduleUrl: string) {}

  /** Resolves to undefined if the job is superseded or cancelled, and rejects if its worker crashes. */
  submitJob<Kind extends JobKind>(
    job: Job<Kind>,
    onUpdate?: (update: JobUpdate) => void,
  ): Promise<Jobs[Kind]["result"] | undefined> {
    this.cancelJob(job.kind);
    return new Promise((resolve, reject) => {
      const request = { job, onUpdate, resolve: resolve as JobRequest["resolve"], reject };
      this.pendingRequests.set(job.kind, request);
      this.queue.add(request);
      this.dispatchQueue();
    });
  }

  cancelJob(kind: JobKind): void {
    const request = this.pendingRequests.get(kind);
    if (!request) return;
    this.removeRequest(request);
    request.resolve(undefined);
    for (const [worker, state] of this.workers) {
      if (typeof state === "string" || state.request !== request) continue;
      postToWorker(worker, "cancel");
      setTimeout(() => {
        if (this.workers.get(worker) !== state) return;
        this.terminateWorker(worker);
        this.dispatchQueue();
      }, CANCEL_TIMEOUT_MS);
    }
  }

  private removeRequest(request: JobRequest): void {
    this.queue.delete(request);
    if (this.isPending(request)) this.pendingRequests.delete(request.job.kind);
  }

  private isPending(request: JobRequest): boolean {
    return this.pendingRequests.get(request.job.kind) === request;
  }

  private dispatchQueue(): void {
    for (const [worker, state] of this.workers) {
      const [request] = this.queue;
      if (state !== "idle" || !request) continue;
      this.queue.delete(request);
      this.workers.set(worker, { request });
      postToWorker(worker, { job: request.job });
    }
    const freeCount = [...this.workers.values()].filter((state) => typeof state === "string").length;
    for (let count = freeCount; count <= this.queue.size && this.workers.size < MAX_WORKER_COUNT; count++) {
      this.startWorker();
    }
  }

  private startWorker(): void {
    const worker = new CheckerWorker();
    this.workers.set(worker, "starting");
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.handleMessage(worker, data);
    worker.onerror = (event) => this.handleMessage(worker, { crash: event.message || "its script did not load" });
    this.module ??= compileModule(this.moduleUrl);
    this.module.then(
      (module) => postToWorker(worker, { module }),
      (error: unknown) => {
        this.module = undefined;
        this.handleMessage(worker, { crash: String(error) });
      },
    );
  }

  private handleMessage(worker: Worker, message: FromWorker): void {
    const state = this.workers.get(worker);
    if (!state) return;
    const request = typeof state === "string" ? undefined : state.request;
    if (message === "ready") {
      this.workers.set(worker, "idle");
    } else if ("update" in message) {
      if (request && this.isPending(request)) request.onUpdate?.(message.update);
      return;
    } else if ("result" in message) {
      this.workers.set(worker, "idle");
      if (message.exceedsMemoryLimit) this.terminateWorker(worker);
      if (request) this.removeRequest(request);
      request?.resolve(message.result);
    } else {
      this.terminateWorker(worker);
      if (!request) {
        // Starting another worker now would fail in the same way, in a loop. The next job retries.
        if (this.workers.size > 0) return;
        this.rejectRequests([...this.queue], `The checker could not start (${message.crash}).`);
        return;
      }
      this.rejectRequests([request], `The checker stopped on this text (${message.crash}).`);
    }
    this.dispatchQueue();
  }

  private rejectRequests(requests: JobRequest[], cause: string): void {
    for (const request of requests) {
      this.removeRequest(request);
      request.reject(new Error(cause));
    }
  }

  private terminateWorker(worker: Worker): void {
    worker.terminate();
    this.workers.delete(worker);
  }
}

function postToWorker(worker: Worker, message: ToWorker): void {
  worker.postMessage(message);
}

/** `compileStreaming` would require a host that serves the right media type. */
async function compileModule(url: string): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}
