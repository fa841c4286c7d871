import { basename } from "node:path";
import type { ConfigFile } from "../../system/config-file.ts";
import type { Component, ComponentReader, ComponentRoot } from "../components.ts";
import { toRecord } from "../plugins.ts";
import { HOOKS_KEY, listComponentFiles, qualifyName, selectRoots } from "./component-files.ts";

/** In descending precedence. Within the project, the directory nearest to the working directory takes precedence. */
const LEVELS = ["managed", "flag", "project", "added", "user", "plugin"] as const;

interface SubagentEntry {
  file: string;
  declaredName: unknown;
  /** Unset if the subagent has no hooks. */
  document: ConfigFile | undefined;
}

export function listSubagents<Root extends ComponentRoot>(
  roots: readonly Root[],
  reader: ComponentReader,
): Component<Root>[] {
  const filesByName = new Map<string, string>();
  return selectRoots(roots.toReversed(), LEVELS).flatMap((root) => {
    const entries = root.definitions ? splitDefinitions(root.definitions) : readEntries(root, reader);
    return entries.flatMap(({ file, declaredName, document }) => {
      const name = qualifyName(root, String(declaredName ?? basename(file, ".md")));
      const effectiveFile = declaredName === undefined ? file : filesByName.getOrInsert(name, file);
      const ignoredReason = [
        root.plugin && "Claude Code ignores the hooks of a plugin's subagent",
        declaredName === undefined && 'its subagent has no "name"',
        effectiveFile !== file && `${effectiveFile} has the same name`,
      ].find((reason) => typeof reason === "string");
      return document ? { root, document, activation: { kind: "subagent", name } as const, ignoredReason } : [];
    });
  });
}

function readEntries(root: ComponentRoot, reader: ComponentReader): SubagentEntry[] {
  return listComponentFiles(root, "agents", reader.stamps).map(({ file }) => {
    const text = reader.readText(file) ?? "";
    const document = HOOKS_KEY.test(text) ? reader.parseText(file, text) : undefined;
    return { file, document, declaredName: document?.data.name ?? /^name:[ \t]*["']?([^\s"']+)/m.exec(text)?.[1] };
  });
}

function splitDefinitions(definitions: ConfigFile): SubagentEntry[] {
  return Object.entries(definitions.data).map(([name, value]) => {
    const data = toRecord(value);
    const locate: ConfigFile["locate"] = (path) => definitions.locate([name, ...path]);
    const document = data.hooks ? { ...definitions, data, locate } : undefined;
    return { file: definitions.file, declaredName: name, document };
  });
}
