import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import type { EventRunner } from "../../hooks/runtime/event-runner.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { createAgentView } from "./coverage/agent-view.ts";
import type { InstallStatus } from "./install-status.ts";

/**
 * Keeps a user's guards running when managed files arrive, which gives that user no chance to review them first. Applies
 * once for each user and agent, and only to what the agent ran before the managed files were written.
 */
export function takeOverExistingHooks(hooks: EventRunner, status: InstallStatus): void {
  const { agent, exclusive, entryFiles, context } = status;
  const { config } = context;
  const markerPath = join(config.places.state, "gateway", `${agent}.managed`);
  if (!exclusive || existsSync(markerPath) || config.managedConfig.blockingProblems.length > 0) return;

  const installedAt = Math.max(...entryFiles.map((file) => tryStat(file, statSync)?.ctimeMs ?? 0));
  const agentView = createAgentView([status]);
  const isExisting = (hook: Declaration): boolean =>
    hook.owner === agent &&
    (tryStat(hook.file, statSync)?.ctimeMs ?? Number.POSITIVE_INFINITY) <= installedAt &&
    !(config.project.mountable && isWithin(hook.file, config.project.root)) &&
    agentView.wouldRunAlone(hook, config);
  try {
    hooks.approveExistingHooks(isExisting);
    mkdirSync(dirname(markerPath), { recursive: true, mode: 0o700 });
    writeFileSync(markerPath, "");
  } catch {
    // The event reports the hooks as not approved, and the next session tries again.
  }
}
