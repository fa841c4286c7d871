import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getOptionVariable } from "../../agents/claude/plugins.ts";
import type { Plugin } from "../../agents/plugins.ts";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import { isProblem } from "../../system/config-file.ts";
import { parseFrontMatter, readFrontMatter } from "../../system/front-matter.ts";

/** Matches a skill name that can be a file name. The plugin chooses the name. */
const FILE_NAME_PATTERN = /^[^/\0]+$/;
const MAX_NAME_BYTES = 200;

/**
 * Returns, by path, a command without hooks for the plugin skill of each of `hooks`. Claude Code registers a plugin
 * skill's hooks whatever a mod or a flag does, so the mod removes the skill, and `--add-dir directory` loads the
 * command under the skill's name.
 */
export function buildSkillCopies(directory: string, hooks: readonly Declaration[]): Map<string, string> {
  const copies = new Map<string, string>();
  for (const { file, plugin, activation } of hooks) {
    if (!plugin || !activation) continue;
    for (const name of [activation.name, ...(activation.aliases ?? [])])
      if (FILE_NAME_PATTERN.test(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES)
        copies.getOrInsertComputed(join(directory, ".claude/commands", `${name}.md`), () => renderCopy(file, plugin));
  }
  return copies;
}

/** Returns a command whose prompt equals that of the skill in `file`. */
function renderCopy(file: string, plugin: Plugin): string {
  const document = parseFrontMatter(file, readFrontMatter(file, Number.POSITIVE_INFINITY) ?? "");
  const { hooks, name, ...fields } = isProblem(document) ? {} : document.data;
  const expandText = (text: string): string => expandVariables(text, file, plugin);
  const expandValue = (_key: string, value: unknown) => (typeof value === "string" ? expandText(value) : value);
  // JSON is valid YAML. A value must not contain the delimiter of the front matter.
  const frontMatter = JSON.stringify(fields, expandValue).replaceAll("--", "-\\u002d");
  const body = readFileSync(file, "utf8").replace(/^.*?\n---[^\n]*\s*/s, "");
  return `---\n${frontMatter}\n---\nBase directory for this skill: ${dirname(file)}\n\n${expandText(body)}`;
}

/** Claude Code expands these variables only in a plugin's own files. */
function expandVariables(text: string, file: string, { root, data, variables = {} }: Plugin): string {
  const values = new Map([
    ["CLAUDE_PLUGIN_ROOT", root],
    ["CLAUDE_PLUGIN_DATA", data],
    ["CLAUDE_SKILL_DIR", dirname(file)],
  ]);
  return text.replace(
    /\$\{(user_config\.)?([^{}]+)\}/g,
    (reference, isOption, name) => (isOption ? variables[getOptionVariable(name)] : values.get(name)) ?? reference,
  );
}
