import { readFileSync } from "node:fs";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { AGENTS, DIALECTS } from "../../schemas/dialects.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { renderFile } from "../../templates/render.ts";

const DESCRIPTION = "Refuses a forced git push.";

/** The agents that can load a new plugin. */
const PLUGIN_AGENTS = AGENTS.filter((agent) => AGENT_DEFINITIONS[agent].plugins.readsDefaultDialect);

/**
 * Returns the files of the new plugin `name` besides its hooks, keyed by relative path. The plugin's directory is also
 * a marketplace of the same name, because agents install plugins only from a marketplace.
 */
export function renderPluginFiles(name: string): Record<string, string> {
  const formatJsonFile = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
  const manifestText = formatJsonFile({ name, version: "0.1.0", description: DESCRIPTION });
  const marketplaceText = formatJsonFile({
    name,
    description: DESCRIPTION,
    owner: { name },
    plugins: [{ name, source: "./", description: DESCRIPTION }],
  });
  const formats = PLUGIN_AGENTS.map((agent) => AGENT_DEFINITIONS[agent].plugins);
  const installation = listInstallCommands(name, "./")
    .map(([title, commands]) => `${title}:\n\n\`\`\`sh\n${commands.join("\n")}\n\`\`\``)
    .join("\n\n");
  return {
    ...Object.fromEntries(formats.map(({ manifest }) => [manifest, manifestText])),
    ...Object.fromEntries(
      formats.flatMap(({ marketplace }) => (marketplace ? [[marketplace.file, marketplaceText]] : [])),
    ),
    "README.md": renderFile("starters/readme.md", { name, description: DESCRIPTION, installation }),
    // The workflow's expressions have the syntax of a template's placeholders, so it is not rendered.
    ".github/workflows/hookcell.yml": readFileSync(resolvePackagePath("templates/starters/workflow.yml"), "utf8"),
  };
}

/** Returns each agent's commands that install the plugin `name` from its marketplace in `directory`. */
export function listInstallCommands(name: string, directory: string): [title: string, commands: string[]][] {
  return PLUGIN_AGENTS.flatMap((agent) => {
    const { marketplace } = AGENT_DEFINITIONS[agent].plugins;
    if (!marketplace) return [];
    const commands = [
      `${marketplace.addCommand} ${quoteShellWord(directory)}`,
      `${marketplace.installCommand} ${name}@${name}`,
    ];
    return [[DIALECTS[agent].title, commands]];
  });
}
