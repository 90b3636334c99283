// Starts `cryptyc lsp`, which implements every feature.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { commands, type ExtensionContext, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

const PATH_SETTING = "cryptyc.path";

let client: LanguageClient | undefined;
/** Serializes restarts, so that two servers never run at once. */
let restartQueue = Promise.resolve();

export function activate(context: ExtensionContext): Promise<void> {
  context.subscriptions.push(
    commands.registerCommand("cryptyc.restart", restartServer),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(PATH_SETTING) && restartServer()),
  );
  return restartServer();
}

export async function deactivate(): Promise<void> {
  const previousClient = client;
  client = undefined;
  await previousClient?.dispose();
}

function restartServer(): Promise<void> {
  restartQueue = restartQueue.then(deactivate).then(startServer, startServer);
  return restartQueue;
}

async function startServer(): Promise<void> {
  const command = workspace.getConfiguration().get<string>(PATH_SETTING)?.trim() || "cryptyc";
  try {
    // Probe the command first: for a missing one, the language client shows three errors and no remedy.
    await promisify(execFile)(command, ["lsp", "--help"], { timeout: 10_000 });
    const documentSelector = [{ language: "cryptyc" }];
    client = new LanguageClient("cryptyc", "Cryptyc", { command, args: ["lsp"] }, { documentSelector });
    await client.start();
  } catch (error) {
    void showStartupError(command, error as NodeJS.ErrnoException);
  }
}

async function showStartupError(command: string, error: NodeJS.ErrnoException): Promise<void> {
  const cause =
    error.code === "ENOENT"
      ? `The command "${command}" was not found.`
      : `The command "${command} lsp" did not start (${error.message.trim()}).`;
  const hint = `Install Cryptyc, or put the full path of its command in the setting ${PATH_SETTING}.`;
  if (await window.showErrorMessage(`${cause} ${hint}`, "Open the setting")) {
    await commands.executeCommand("workbench.action.openSettings", PATH_SETTING);
  }
}
