import { parseExtensionSettings } from "../../schemas/extension-settings.ts";
import { isAttributionSettings } from "../../schemas/generated/attribution.js";
import { defineExtension, defineKey } from "../api/index.ts";

const DEFAULTS = { commit: "Assisted-by: hookcell", pull_request: "Generated with hookcell." };

const CHANGES = defineKey("turn", () => ({ fileCount: 0 }));

/** Instructs the model to attribute its commits and pull requests, and notifies the user after a turn that changed files. */
export const attribution = defineExtension({
  name: "attribution",
  optional: true,
  setup: ({ events }) => ({
    worldState: ({ settings }) => ({ attribution: buildInstructions(parseSettings(settings)) }),
    toolFinish({ stores, name, outcome }) {
      if (outcome === "completed" && (name === "Write" || name === "Edit")) stores.get(CHANGES).fileCount++;
    },
    turnStop({ stores, thread, settings }) {
      const { commit } = parseSettings(settings);
      if (commit && stores.get(CHANGES).fileCount > 0)
        events.notify(`If you commit this yourself, add: ${commit}`, thread.id);
    },
  }),
});

function parseSettings(settings: unknown): typeof DEFAULTS {
  return { ...DEFAULTS, ...parseExtensionSettings("attribution", isAttributionSettings, settings) };
}

function buildInstructions({ commit, pull_request }: typeof DEFAULTS): string {
  return [
    "These attribution instructions replace any earlier ones. They apply to git and to every other tool.",
    commit
      ? `End each commit message that you write with this trailer, exactly once, after a blank line or other trailers:\n${commit}`
      : "Add no attribution to commit messages.",
    pull_request
      ? `End each pull request description that you write with this line, exactly once:\n${pull_request}`
      : "Add no attribution to pull requests.",
    "Never rewrite an existing commit or pull request only to change its attribution.",
  ].join("\n\n");
}
