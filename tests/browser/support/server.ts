import { join } from "node:path";
import { preview } from "vite";
import { REPOSITORY_ROOT } from "../../../web/content/repository.ts";

/** Serves web/dist on a free port of this machine, and not at the root, since it must work from any path. */
export default async function startServer(): Promise<() => Promise<void>> {
  const options = { host: "127.0.0.1", port: 0 };
  const server = await preview({ root: join(REPOSITORY_ROOT, "web"), base: "/courses/security/", preview: options });
  process.env.PAGE_URL = server.resolvedUrls?.local[0];
  return () => server.close();
}
