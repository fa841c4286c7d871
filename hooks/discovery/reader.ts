import type { Agent } from "../../schemas/dialects.ts";
import { type ConfigFile, isProblem, type KeyPath, readConfigFile } from "../../system/config-file.ts";
import { formatProblem, HookcellError } from "../../system/errors.ts";
import type { Origin } from "./declaration.ts";
import { parseDeclarations } from "./declarations.ts";
import type { Discovery } from "./discovery.ts";
import { findIgnoredSettings } from "./ignored-settings.ts";
import type { ManagedConfig } from "./managed-config.ts";
import { parseServers } from "./mcp-servers.ts";

export type DiscoveryReader = ReturnType<typeof createDiscoveryReader>;

/** Returns functions that read config files, and add their declarations and problems to `discovery`. */
export function createDiscoveryReader(discovery: Discovery, managedConfig: ManagedConfig, host: Agent | undefined) {
  const { stamps, problems } = discovery;
  const maxBytes = managedConfig.policy.settings["limits.config_bytes"];

  function readDocument(file: string, required = false): ConfigFile | undefined {
    if (!stamps.has(file) && !required) return undefined;
    const result = readConfigFile(file, maxBytes);
    if (isProblem(result)) {
      if (!managedConfig.problems.some((existing) => existing.file === file && existing.code === result.code))
        problems.push(result);
      return undefined;
    }
    discovery.documents.set(file, result);
    return result;
  }

  /** Reads a file from the command line. Throws if `file` is unusable, instead of omitting its hooks. */
  function readDocumentOrThrow(file: string, required = false): ConfigFile | undefined {
    const problemCount = problems.length;
    const document = readDocument(file, required);
    const problem = problems[problemCount];
    if (problem) throw new HookcellError(problem.code, formatProblem(problem), "");
    return document;
  }

  function addDeclarations(document: ConfigFile, origin: Omit<Origin, "file">, eventsPath?: KeyPath): void {
    const declared = parseDeclarations(document, { ...origin, file: document.file }, eventsPath);
    for (const declaration of declared.declarations) discovery.declarations.push(declaration);
    for (const problem of [...declared.problems, ...findIgnoredSettings(document, origin, eventsPath)])
      problems.push(problem);
  }

  function addServers(document: ConfigFile | undefined, origin: Omit<Origin, "file">, allowTopLevel = false): void {
    const declared = document && parseServers(document, origin, allowTopLevel);
    discovery.servers.push(...(declared?.servers ?? []));
    problems.push(...(declared?.problems ?? []));
  }

  /**
   * Skips `file` if `host` is set, since an agent starts its own servers. Errors become warnings so that hooks are
   * unaffected.
   */
  function readServerFile(file: string): ConfigFile | undefined {
    const problemCount = problems.length;
    const document = host ? undefined : readDocument(file);
    for (const problem of problems.slice(problemCount)) problem.severity = "warning";
    return document;
  }

  return { discovery, readDocument, readDocumentOrThrow, readServerFile, addDeclarations, addServers };
}
