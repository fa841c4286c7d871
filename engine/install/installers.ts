import type { AgentDefinition } from "../../agents/definition.ts";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { getNestedValue } from "../../system/json.ts";
import { codexInstaller } from "./codex-installer.ts";
import type { Installer } from "./installer.ts";
import { setJsonProperty } from "./jsonc.ts";
import { createSettingsEdit, parseJsonc, replaceHandlers } from "./settings.ts";

const INSTALLERS: Readonly<Record<AgentDefinition["installer"], Installer>> = {
  // The agent runs whatever its settings file declares, so editing the files is enough.
  "settings-json": {
    keepsPositions: false,
    planInstall({ agentFiles }, { edit, listMovedEntries }) {
      const otherEdits = agentFiles.slice(1).flatMap((file) => {
        const entries = listMovedEntries(file);
        const text = entries.length > 0 && replaceHandlers(file.text, entries, []);
        // A file that only declares hooks is invalid without the key.
        return text
          ? createSettingsEdit(
              file,
              getNestedValue(parseJsonc(text), ["hooks"]) ? text : setJsonProperty(text, ["hooks"], {}),
            )
          : [];
      });
      return {
        notes: otherEdits.map(({ path }) => `The moved hooks are removed from ${path}.`),
        apply(transaction) {
          for (const fileEdit of [edit, ...otherEdits]) transaction.apply(fileEdit);
        },
      };
    },
    planUninstall: (_state, { edit, restoresOriginals }) => ({
      notes: [],
      apply(transaction) {
        if (!restoresOriginals) transaction.apply(edit);
      },
    }),
  },
  "codex-app-server": codexInstaller,
};

export function getInstaller(agent: Agent): Installer {
  return INSTALLERS[AGENT_DEFINITIONS[agent].installer];
}
