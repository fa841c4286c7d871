import { join, relative } from "node:path";
import { parseTree } from "jsonc-parser";
import { type FileEdit, readTextFile } from "../../engine/install/files.ts";
import { appendJsonItem, setJsonProperty } from "../../engine/install/jsonc.ts";
import { DIALECTS, getDialectEventName } from "../../schemas/dialects.ts";
import { isRecord } from "../../system/errors.ts";
import { tryStat } from "../../system/stat.ts";
import { renderFile } from "../../templates/render.ts";
import { createInitError, type Destination } from "./destination.ts";
import { renderPluginFiles } from "./plugin-files.ts";
import type { Starter } from "./starters.ts";

/** Returns the edits that create the hook `name`. Only the last edit, to the hooks file, may modify an existing file. */
export function planHookFiles(name: string, starter: Starter, destination: Destination): FileEdit[] {
  const { root, rootVariable, codeDirectory, testDirectory, newPluginName } = destination;
  const hookDirectory = `${codeDirectory}/${name}`;
  const scripts = Object.entries(starter.renderFiles()).map(
    ([path, text]) => [`${hookDirectory}/${path}`, text] as const,
  );
  const files = [
    // The directory can already have a README, a workflow or a marketplace.
    ...Object.entries(newPluginName ? renderPluginFiles(newPluginName) : {}).filter(
      ([path]) => !tryStat(join(root, path)),
    ),
    ...scripts,
    [`${testDirectory}/${name}.cases.json`, renderFile("starters/cases.json")] as const,
  ];
  const existingPath = [hookDirectory, ...files.map(([path]) => path)].find((path) => tryStat(join(root, path)));
  if (existingPath || hookDirectory === testDirectory) {
    const message = `${relative(".", join(root, existingPath ?? testDirectory))} ${existingPath ? "exists already" : "is for cases"}.`;
    throw createInitError(message, "Give the hook another name: hookcell init NAME.");
  }
  return [
    ...files.map(([path, after]) => ({
      path: join(root, path),
      before: null,
      after,
      mode: after.startsWith("#!") ? 0o755 : 0o644,
    })),
    planDeclarationEdit(`${starter.programs[0]} "${rootVariable}/${scripts[0]?.[0]}"`, destination),
  ];
}

function planDeclarationEdit(command: string, { file, document, eventTablePath, dialect }: Destination): FileEdit {
  if (file.endsWith(".toml"))
    throw createInitError(`${file} is not JSON.`, "Move its hooks to hooks/hooks.json first.");
  const before = readTextFile(file);
  const event = getDialectEventName(dialect, "PreToolUse");
  const events = eventTablePath.reduce<unknown>(
    (parent, key) => (isRecord(parent) ? parent[key] : undefined),
    document?.data,
  );
  const groups = isRecord(events) ? events[event] : undefined;
  if ((events != null && !isRecord(events)) || (groups != null && !Array.isArray(groups))) {
    const line = document?.locate([...eventTablePath, event]).line;
    throw createInitError(`${file}:${line}: "hooks" must be an object with a list for each event.`, "Fix the file.");
  }

  // `before` may be empty or contain only comments, in which case an empty object is appended.
  let text = parseTree(before?.replace(/^\ufeff/, "") ?? "") ? (before ?? "") : `${before ? `${before}\n` : ""}{}\n`;
  if (events === null) text = setJsonProperty(text, eventTablePath, {});
  const group = { matcher: DIALECTS[dialect].toolNames.Bash ?? "Bash", hooks: [{ type: "command", command }] };
  const isDeclared = JSON.stringify(groups ?? []).includes(JSON.stringify(command));
  return {
    path: file,
    before,
    after: isDeclared ? before : appendJsonItem(text, [...eventTablePath, event], group),
    mode: 0o644,
  };
}
