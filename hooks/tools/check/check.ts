import { resolveUserDirectories } from "../../../agents/user-directories.ts";
import type { Policy } from "../../../policies/policy.ts";
import type { Agent } from "../../../schemas/dialects.ts";
import { isProblem } from "../../../system/config-file.ts";
import { getErrorMessage, HookcellError, type Problem } from "../../../system/errors.ts";
import type { Environment } from "../../../system/paths.ts";
import { findReachableCode } from "../../analysis/reachable-code.ts";
import type { Declaration } from "../../discovery/declaration.ts";
import { getUnsupportedType } from "../../discovery/declaration.ts";
import { parseDeclarations } from "../../discovery/declarations.ts";
import { findIgnoredSettings } from "../../discovery/ignored-settings.ts";
import { loadManagedConfig, parsePolicyLayer } from "../../discovery/managed-config.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { checkAgentCompatibility } from "./agents.ts";
import { checkPins, checkScripts, type FieldDiagnostic } from "./code.ts";
import { createCodeLoader } from "./code-loader.ts";
import { checkCommands } from "./commands.ts";
import { buildFindings, toDiagnostic } from "./findings.ts";
import { checkGrants } from "./grants.ts";
import { type HookTable, listRawGroups, loadHookTables, supportsEvent } from "./hook-tables.ts";
import { findNonStandardJson } from "./json.ts";
import { checkGuardCoverage, checkMatchers } from "./matchers.ts";
import type { Finding, RuleDiagnostic } from "./rules.ts";
import { resolveCheckTarget } from "./targets.ts";
import { checkTimeouts } from "./timeouts.ts";
import { checkSpelling } from "./unknown-keys.ts";

export interface CheckOptions {
  /** Config files, plugins and projects. If empty, the plugin or project that contains `cwd` is checked. */
  paths: readonly string[];
  cwd: string;
  env: Environment;
  host: Agent | undefined;
}

export interface CheckResult {
  files: string[];
  hooks: number;
  problems: Finding[];
}

/** Statically checks the hook config and code at `paths`. Runs no hook, and does not access hookcell's state. */
export function checkConfig({ paths, cwd, env, host }: CheckOptions): CheckResult {
  const directories = resolveUserDirectories(env);
  const { policy } = loadManagedConfig(["hookcell"], directories);
  const diagnostics = new Map<string, RuleDiagnostic[]>();
  let hooks = 0;

  for (const path of paths.length > 0 ? paths : [undefined]) {
    const target = resolveCheckTarget(path, cwd, directories, host);
    const { tables, documents } = loadHookTables(target, host, policy.settings["limits.config_bytes"]);
    const context = { places: directories, env, project: target.project };
    const uncheckedDocuments = [...documents].filter(([file]) => !diagnostics.has(file));
    for (const [file, document] of uncheckedDocuments) {
      const documentTables = tables.filter((table) => table.document === document);
      const results = documentTables.map((table) => checkHookTable(table, context, policy, host));
      const problems = isProblem(document)
        ? [document]
        : findIgnoredSettings(document, documentTables[0]?.origin ?? { source: "plugin", owner: "hookcell" });
      diagnostics.set(file, [...problems.map(toDiagnostic), ...results.flatMap((result) => result.diagnostics)]);
      for (const result of results) hooks += result.hooks;
    }
  }
  if (paths.length > 0 && diagnostics.size === 0) {
    const problem = `There is no hook config in ${paths.join(", ")}.`;
    throw new HookcellError("usage", problem, "Specify a config file, a plugin directory or a project directory.");
  }
  return {
    files: [...diagnostics.keys()],
    hooks,
    problems: [...diagnostics].flatMap(([file, fileDiagnostics]) => buildFindings(file, fileDiagnostics)),
  };
}

function checkHookTable(
  table: HookTable,
  context: ProjectContext,
  policy: Policy,
  host: Agent | undefined,
): { hooks: number; diagnostics: RuleDiagnostic[] } {
  const { document, origin, keyPath, readers } = table;
  const { declarations, problems } = parseDeclarations(document, origin, keyPath);
  const settings: Problem[] = [];
  if (origin.owner === "hookcell" && document.file.endsWith(".toml"))
    parsePolicyLayer(document, origin.source === "managed", settings);
  const groups = listRawGroups(table);
  const jsonExtensions = findNonStandardJson(document.file);
  const loadHookCode = createCodeLoader(context);

  function checkHookCode(declaration: Declaration): FieldDiagnostic[] {
    try {
      const hook = loadHookCode(declaration);
      const fragments = findReachableCode(hook.current, hook.files);
      const supportingAgents = readers.filter((agent) =>
        supportsEvent(agent, String(declaration.keyPath[keyPath.length])),
      );
      return [
        ...checkScripts(context, hook, supportingAgents),
        ...checkPins(context, hook, fragments),
        ...checkGrants(context, hook, fragments, policy.forbidGrants),
      ];
    } catch (error) {
      return [{ code: "code-unreadable", message: `This hook's code cannot be read: ${getErrorMessage(error)}` }];
    }
  }

  const diagnostics = [
    // `checkAgentCompatibility` and `checkSpelling` report these fields in more detail.
    ...[...problems, ...settings]
      .filter(({ code }) => code !== "field-ignored" && code !== "field-unknown")
      .map(toDiagnostic),
    ...checkSpelling(table, groups),
    ...checkMatchers(table, groups),
    ...checkGuardCoverage(table, groups),
    ...checkCommands(table, groups),
    ...checkTimeouts(table, groups, policy.settings["limits.timeout_seconds"]),
    ...checkAgentCompatibility(table, groups, jsonExtensions, host),
    ...declarations.flatMap((declaration) =>
      (getUnsupportedType(declaration) ? [] : checkHookCode(declaration)).map(
        ({ field = ["command"], ...diagnostic }) => ({
          ...diagnostic,
          at: document.locate([...declaration.keyPath, ...field]),
        }),
      ),
    ),
  ];
  return { hooks: declarations.length, diagnostics };
}
