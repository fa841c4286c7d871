import { computeApprovalHash, toSnakeCase } from "../../agents/codex/approval-hash.ts";
import type { HandlerEntry } from "../../agents/settings.ts";
import { getErrorCode } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import { migrateCodexApprovals } from "./codex-migration.ts";
import type { Installer } from "./installer.ts";
import { isChange } from "./plan.ts";
import { ensureJsonRoot, parseJsonc, replaceHandlers, type SettingsFile } from "./settings.ts";
import type { InstallState } from "./state.ts";

/** Codex runs only the hooks that config.toml approves, so each edit also moves approvals through its app server. */
export const codexInstaller: Installer = {
  keepsPositions: true,
  describeApproval: (entry) => ({ event: toSnakeCase(entry.event), hash: computeApprovalHash(entry) }),

  planInstall(state, { edit, getCombinedText, listMovedEntries, isGatewaySkipped }) {
    const config = getConfigToml(state);
    const movedEntries = listMovedEntries(config);
    return {
      notes: [
        ...(isChange(edit) || isGatewaySkipped
          ? [`Codex is asked to record its approval of the gateway in ${config.path}.`]
          : []),
        ...(movedEntries.length > 0 ? [`Codex is asked to remove the hooks that move from ${config.path}.`] : []),
      ],
      apply: (transaction) =>
        migrateCodexApprovals(
          {
            env: state.env,
            hooks: edit,
            combinedText: ensureJsonRoot(getCombinedText()),
            needsApproval: (entry) => entry.isGateway,
            config: config.path,
            configEdits: buildRemovalEdits(config, movedEntries),
          },
          transaction,
        ),
    };
  },

  planUninstall(state, { edit, getCombinedText, isRestored, restoresHandlers, restoresOriginals }) {
    const config = getConfigToml(state).path;
    return {
      notes:
        !restoresOriginals && isChange(edit)
          ? [`Codex is asked to move its approval from the gateway to these hooks in ${config}.`]
          : [],
      async apply(transaction) {
        const combinedText = ensureJsonRoot(getCombinedText());
        try {
          await migrateCodexApprovals(
            { env: state.env, hooks: edit, combinedText, needsApproval: isRestored, config, configEdits: new Map() },
            transaction,
          );
        } catch (error) {
          // The original config.toml has the original approvals, so restoring it works after Codex has been removed.
          if (getErrorCode(error) !== "codex-missing" || (!restoresOriginals && restoresHandlers)) throw error;
          transaction.apply(edit);
        }
      },
    };
  },
};

/** config.toml is the last of Codex's user files. It holds the approvals, and can declare hooks. */
function getConfigToml({ agentFiles, settings }: InstallState): SettingsFile {
  return agentFiles.at(-1) ?? settings;
}

/** Returns the hook lists of config.toml without `entries`, by the key that Codex's API takes. */
function buildRemovalEdits({ data }: SettingsFile, entries: readonly HandlerEntry[]): Map<string, unknown> {
  const text = replaceHandlers(JSON.stringify({ hooks: data.hooks }), entries, [], { keepPositions: true });
  const remaining = parseJsonc(text);
  return new Map(
    entries.map(({ path: [, key] }) => [`hooks.${key}`, getNestedValue(remaining, ["hooks", key]) ?? null]),
  );
}
