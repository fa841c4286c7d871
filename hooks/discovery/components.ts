import type { Activation, Component, ComponentFormat, ComponentReader } from "../../agents/components.ts";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { ConfigOwner } from "../../agents/locations.ts";
import { AGENTS, type Agent } from "../../schemas/dialects.ts";
import { type ConfigFile, isProblem } from "../../system/config-file.ts";
import { getErrorMessage, isRecord } from "../../system/errors.ts";
import { parseFrontMatter, readFrontMatter } from "../../system/front-matter.ts";
import { sha256 } from "../../system/hash.ts";
import { type LevelRoot, listComponentRoots, type RootContext } from "./component-roots.ts";
import { getValueAtPath, parseDeclarations } from "./declarations.ts";
import type { Discovery } from "./discovery.ts";
import { findNonRootWritablePath } from "./ownership.ts";

/** A plugin's root. */
export type OriginRoot = Omit<LevelRoot, "level">;

interface SearchContext extends RootContext {
  /** The programs whose config directories are searched. */
  owners: readonly ConfigOwner[];
  pluginRoots: readonly OriginRoot[];
  maxBytes: number;
}

/** Adds the hooks in the front matter of skills and subagents to `discovery`. */
export function addComponentHooks(discovery: Discovery, context: SearchContext): void {
  const reader = createReader(discovery, context.maxBytes);
  for (const agent of AGENTS) {
    const format = AGENT_DEFINITIONS[agent].components;
    if (!format) continue;
    for (const { root, document, activation, ignoredReason } of format.list(listRoots(agent, context), reader))
      for (const part of splitByActivation(document, activation, format))
        addDeclarations(discovery, { root, ...part, ignoredReason });
  }
}

function listRoots(agent: Agent, context: SearchContext): LevelRoot[] {
  const pluginRoots = context.pluginRoots.filter(({ origin }) => origin.dialect === agent);
  return [
    ...(context.owners.includes(agent) ? listComponentRoots(agent, context) : []),
    ...pluginRoots.map((root): LevelRoot => ({ ...root, level: "plugin" })),
  ];
}

function addDeclarations(
  discovery: Discovery,
  { root, document, activation, ignoredReason }: Component<LevelRoot>,
): void {
  const { file } = document;
  const { kind, subdirectory, mainEvent } = activation;
  // `subdirectory` depends on the working directory, which must not change the id.
  const name = activation.name.slice(subdirectory ? subdirectory.length + 1 : 0);
  // A managed hook needs no approval, so only root may be able to write its file.
  const source = root.level === "managed" && findNonRootWritablePath(file) ? "project" : root.origin.source;
  const { declarations, problems } = parseDeclarations(document, { ...root.origin, source, file });
  discovery.problems.push(...problems);
  for (const declaration of declarations) {
    const isOnce = kind === "skill" && getValueAtPath(document, [...declaration.keyPath, "once"]) === true;
    discovery.declarations.push({
      ...declaration,
      // Without the component in the id, a hook in a skill would share its approval with one that always runs.
      id: sha256(JSON.stringify([declaration.id, kind, name, mainEvent])).slice(0, 12),
      activation: { ...activation, once: isOnce || undefined },
      ignoredReason: ignoredReason ?? declaration.ignoredReason,
    });
  }
}

function createReader({ stamps, componentStamps, problems }: Discovery, maxBytes: number): ComponentReader {
  return {
    stamps: componentStamps,
    readText(file) {
      try {
        return readFrontMatter(file, maxBytes);
      } catch (error) {
        const message = `The file cannot be read: ${getErrorMessage(error)}. Hooks in its front matter do not run.`;
        problems.push({ code: "config-unreadable", file, line: null, message, severity: "warning" });
        return undefined;
      }
    },
    parseText(file, text) {
      stamps.has(file);
      const result = parseFrontMatter(file, text);
      if (!isProblem(result)) return result;
      problems.push(result);
      return undefined;
    },
  };
}

/** Separates a subagent's Stop hooks from its other hooks, and declares them on the event that ends a subagent. */
function splitByActivation(
  document: ConfigFile,
  activation: Activation,
  { subagentStopEvents: { declared, actual } }: ComponentFormat,
): { document: ConfigFile; activation: Activation }[] {
  const { hooks } = document.data;
  if (activation.kind === "skill" || !isRecord(hooks))
    return [{ document: { ...document, data: { hooks } }, activation }];
  const { [declared]: stopGroups = [], ...otherHooks } = hooks;
  const locate: ConfigFile["locate"] = (path) => document.locate(path.map((key) => (key === actual ? declared : key)));
  return [
    { document: { ...document, data: { hooks: otherHooks } }, activation },
    {
      document: { ...document, data: { hooks: { [actual]: stopGroups } }, locate },
      activation: { ...activation, mainEvent: declared },
    },
  ];
}
