import { defineConfig } from "vite";
import { createContentPlugin } from "./content/plugin.ts";

export default defineConfig({
  // Relative URLs let the page be hosted under any path.
  base: "./",
  // A missing file is then an error, as on a static host.
  appType: "mpa",
  plugins: [createContentPlugin()],
  worker: { format: "es" },
  build: { modulePreload: false, assetsInlineLimit: 0, chunkSizeWarningLimit: 800 },
});
