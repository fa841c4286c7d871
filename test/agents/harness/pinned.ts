import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import type { Agent } from "../../../schemas/dialects.ts";

const PINNED_PACKAGES: Record<Agent, { name: string; version: string }> = {
  codex: { name: "@openai/codex", version: "0.182.0" },
  claude: { name: "@anthropic-ai/claude-code", version: "2.1.361" },
  gemini: { name: "@google/gemini-cli", version: "0.72.0" },
  copilot: { name: "@github/copilot", version: "1.0.102" },
  qwen: { name: "@qwen-code/qwen-code", version: "0.35.1" },
};

/** Installs the pinned agents once, outside the repository because of their size, and returns the install directory. */
export async function installPinnedAgents(): Promise<string> {
  const cacheDirectory = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "hookcell-agents");
  const versionLabels = Object.entries(PINNED_PACKAGES).map(([agent, { version }]) => `${agent}-${version}`);
  const installDirectory = join(cacheDirectory, versionLabels.join("+"));
  if (existsSync(installDirectory)) return installDirectory;

  mkdirSync(cacheDirectory, { recursive: true });
  const temporaryDirectory = mkdtempSync(`${installDirectory}.partial-`);
  try {
    writeFileSync(join(temporaryDirectory, "package.json"), '{ "private": true }');
    const packages = Object.values(PINNED_PACKAGES).map(({ name, version }) => `${name}@${version}`);
    await execa("npm", ["install", "--no-audit", "--no-fund", "--save-exact", ...packages], {
      cwd: temporaryDirectory,
    });
    // Another test worker may have finished first.
    if (!existsSync(installDirectory)) renameSync(temporaryDirectory, installDirectory);
  } finally {
    rmSync(temporaryDirectory, { recursive: true, force: true });
  }
  return installDirectory;
}
