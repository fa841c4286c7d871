import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { parseDeclarations } from "../../hooks/discovery/declarations.ts";
import { parsePolicyLayer } from "../../hooks/discovery/managed-config.ts";
import { findPathError } from "../../hooks/session/grant-errors.ts";
import { type ConfigurableExtension, groupExtensionSettings } from "../../policies/extensions.ts";
import { DEFAULTS, type PolicyLayer, resolvePolicy } from "../../policies/policy.ts";
import { DEFAULT_DIALECT } from "../../schemas/dialects.ts";
import { isGoalSettings } from "../../schemas/generated/goal.js";
import { isGuardianSettings } from "../../schemas/generated/guardian.js";
import { isMcpSettings } from "../../schemas/generated/mcp.js";
import { isSkillsSettings } from "../../schemas/generated/skills.js";
import { formatValidationErrors, type Validator } from "../../schemas/validate.ts";
import { type ConfigFile, isProblem, readConfigFile } from "../../system/config-file.ts";
import type { Problem } from "../../system/errors.ts";
import { OPTIONAL_EXTENSIONS } from "../optional-extensions.ts";

/**
 * Validates `file` as a managed policy. Any name that does not end in `.json` is parsed as TOML, because deployment
 * tools validate a temporary copy with an arbitrary name.
 */
export function validatePolicyFile(file: string): Problem[] {
  const document = readConfigFile(file, DEFAULTS["limits.config_bytes"], !file.endsWith(".json"));
  if (isProblem(document)) return [document];
  const problems: Problem[] = [];
  const [layer] = file.endsWith(".json") ? [] : parsePolicyLayer(document, true, problems);
  // Policy loading accepts an invalid `log.otlp_endpoint`, because log export must never affect a verdict.
  if (layer?.content.log?.otlp_endpoint && !URL.canParse(layer.content.log.otlp_endpoint)) {
    const message = '"log.otlp_endpoint" is not a URL, so no log entries would be exported.';
    problems.push({
      code: "policy-invalid",
      file,
      ...document.locate(["log", "otlp_endpoint"]),
      message,
      severity: "warning",
    });
  }
  const origin = { file, source: "managed", owner: "hookcell", dialect: DEFAULT_DIALECT, scope: "managed" } as const;
  const { declarations, problems: hookProblems } = parseDeclarations(document, origin);
  const grantLists = [
    ...(layer?.content.allow ?? []).map(({ grants = [] }, index) => ({ grants, keyPath: ["allow", index] })),
    ...declarations.map(({ definition, keyPath }) => ({ grants: definition.grants, keyPath })),
  ];
  return [
    ...problems,
    ...grantLists.flatMap(({ grants, keyPath }) =>
      listGrantErrors(grants, layer?.content.mask ?? []).map(
        (message): Problem => ({
          code: "grant-invalid",
          file,
          ...document.locate([...keyPath, "grants"]),
          message,
          severity: "error",
        }),
      ),
    ),
    ...(layer ? validateExtensionTables(layer, document) : []),
    ...hookProblems,
  ];
}

/** A policy applies to every user and project, so `grants` are checked for a HOME and a project that do not exist. */
function listGrantErrors(grants: readonly string[], masks: readonly string[]): string[] {
  const env = { HOME: "/home/USER" };
  const context = { env, places: resolveUserDirectories(env), project: { root: "/PROJECT", mountable: true } };
  return grants.flatMap((grant) => findPathError(context, grant, masks) ?? []);
}

const CONFIGURABLE_EXTENSIONS: Record<ConfigurableExtension, { isValid: Validator<unknown> }> = {
  goal: { isValid: isGoalSettings },
  mcp: { isValid: isMcpSettings },
  skills: { isValid: isSkillsSettings },
  guardian: { isValid: isGuardianSettings },
  ...OPTIONAL_EXTENSIONS,
};

/**
 * Validates the `[extensions.NAME]` tables of `layer`. At run time each extension does this, and hooks are unaffected.
 */
function validateExtensionTables(layer: PolicyLayer, { file, locate }: ConfigFile): Problem[] {
  const tables: Record<string, unknown> = groupExtensionSettings(resolvePolicy([layer]).settings);
  return Object.entries(CONFIGURABLE_EXTENSIONS).flatMap(([name, { isValid }]): Problem[] => {
    if (isValid(tables[name] ?? {})) return [];
    const message = `[extensions.${name}] is not valid: ${formatValidationErrors(isValid, tables[name])}.`;
    return [{ code: "policy-invalid", file, ...locate(["extensions", name]), message, severity: "warning" }];
  });
}
