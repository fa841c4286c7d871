import { dirname, extname, join } from "node:path";
import { type ConfigOwner, LOCATIONS } from "../../agents/locations.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { validateGrant } from "../../policies/grants.ts";
import { validateMask } from "../../policies/masks.ts";
import { type Policy, type PolicyLayer, resolvePolicy } from "../../policies/policy.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { DEFAULT_DIALECT } from "../../schemas/dialects.ts";
import { isPolicyFile } from "../../schemas/generated/policy.js";
import { listConfigViolations } from "../../schemas/validate.ts";
import { type ConfigFile, isProblem, readConfigFile } from "../../system/config-file.ts";
import type { ErrorCode } from "../../system/error-codes.ts";
import { getErrorMessage, type Problem } from "../../system/errors.ts";
import { FileStamps } from "../../system/file-stamps.ts";
import { expandPath } from "../../system/paths.ts";
import type { Declaration } from "./declaration.ts";
import { parseDeclarations } from "./declarations.ts";
import { findOwnershipProblem } from "./ownership.ts";
import { findUnknownSettings } from "./unknown-settings.ts";

/** The policy and the managed hooks. Unlike other declarations, a change to these applies at the next event. */
export interface ManagedConfig {
  policy: Policy;
  /** `policy` without the user's settings, which must not weaken a managed hook. */
  operatorPolicy: Policy;
  layers: PolicyLayer[];
  declarations: Declaration[];
  /** The plugin directories listed in policy files. */
  plugins: string[];
  /** The agents whose managed settings allow only managed hooks and do not declare the gateway. */
  lockedAgents: Agent[];
  documents: { owner: ConfigOwner; document: ConfigFile }[];
  problems: Problem[];
  /** The subset of `problems` that prevents determining the policy. If non-empty, gates block. */
  blockingProblems: Problem[];
  stamps: FileStamps;
}

export function loadManagedConfig(owners: readonly ConfigOwner[], places: UserDirectories): ManagedConfig {
  const stamps = new FileStamps();
  const problems: Problem[] = [];
  const nonBlocking = new Set<Problem>();
  const layers: PolicyLayer[] = [];
  const declarations: Declaration[] = [];
  const documents: ManagedConfig["documents"] = [];
  const lockedAgents: Agent[] = [];
  const readDocument = (file: string): ConfigFile | undefined => {
    const result = readConfigFile(file, resolvePolicy(layers).settings["limits.config_bytes"]);
    if (!isProblem(result)) return result;
    problems.push(result);
    return undefined;
  };

  for (const owner of owners) {
    let hasGateway = false;
    let isLocked = false;
    for (const file of listManagedFiles(owner, stamps, problems)) {
      const ownershipError = findOwnershipProblem(file);
      if (ownershipError) problems.push(ownershipError);
      const document = ownershipError ? undefined : readDocument(file);
      if (!document) continue;
      documents.push({ owner, document });
      if (owner === "hookcell" && extname(file) === ".toml") layers.push(...parsePolicyLayer(document, true, problems));
      const dialect = owner === "hookcell" ? DEFAULT_DIALECT : owner;
      const declared = parseDeclarations(document, { file, source: "managed", owner, dialect, scope: "managed" });
      declarations.push(...declared.declarations);
      problems.push(...declared.problems);
      for (const problem of declared.problems)
        if (!declared.blockingProblems.includes(problem)) nonBlocking.add(problem);
      hasGateway ||= declared.gateway.length > 0;
      isLocked ||= document.data[LOCATIONS[owner].managedOnlyKey ?? ""] === true;
    }
    if (owner !== "hookcell" && isLocked && !hasGateway) lockedAgents.push(owner);
  }

  const operatorPolicy = resolvePolicy(layers);
  const userFile = join(places.config, "config.toml");
  const user = stamps.has(userFile) ? readDocument(userFile) : undefined;
  if (user) layers.push(...parsePolicyLayer(user, false, problems));
  const policy = resolvePolicy(layers);
  for (const { file, key } of policy.ignored) {
    const message = `"${key}" is ignored, because it would loosen the managed policy.`;
    problems.push({
      code: "setting-ignored",
      file,
      line: null,
      ...user?.locate(key.split(".")),
      message,
      severity: "warning",
    });
  }
  const plugins = layers.flatMap(
    ({ file, content }) => content.plugins?.map((path) => expandPath(path, places.home, dirname(file))) ?? [],
  );
  const blockingProblems = problems.filter(
    (problem) => problem.severity === "error" && problem.code !== "setting-unknown" && !nonBlocking.has(problem),
  );
  // The file that cannot be read may be a managed one that excludes Landlock.
  if (
    blockingProblems.length > 0 &&
    operatorPolicy.settings.sandbox === "required" &&
    policy.settings.sandbox === "landlock"
  )
    policy.settings.sandbox = "required";
  return {
    policy,
    operatorPolicy,
    layers,
    declarations,
    plugins,
    lockedAgents,
    documents,
    problems,
    blockingProblems,
    stamps,
  };
}

function listManagedFiles(owner: ConfigOwner, stamps: FileStamps, problems: Problem[]): string[] {
  const { managedDirectory, managed } = LOCATIONS[owner];
  if (!stamps.has(managedDirectory)) return [];
  const directories = [managedDirectory];
  const files = managed.flatMap((pattern) => {
    const path = join(managedDirectory, pattern);
    if (!pattern.includes("*")) return stamps.has(path) ? [path] : [];
    try {
      directories.push(dirname(path));
      return stamps.list(dirname(path), extname(path)).filter((file) => stamps.has(file));
    } catch (error) {
      const message = `Cannot list the managed config directory: ${getErrorMessage(error)}. Make it readable by every user.`;
      problems.push({ code: "config-unreadable", file: dirname(path), line: null, message, severity: "error" });
      return [];
    }
  });
  // Check the ownership of directories without policy files too, because a user with write access may have deleted one.
  const emptyDirectories =
    owner === "hookcell" ? directories.filter((directory) => !files.some((file) => dirname(file) === directory)) : [];
  problems.push(...emptyDirectories.flatMap((directory) => findOwnershipProblem(directory) ?? []).slice(0, 1));
  return files;
}

export function parsePolicyLayer(
  { file, data, locate }: ConfigFile,
  managed: boolean,
  problems: Problem[],
): PolicyLayer[] {
  const reportProblem = (
    code: ErrorCode,
    path: readonly (string | number)[],
    message: string,
    severity: Problem["severity"],
  ): void => {
    problems.push({ code, file, ...locate(path), message, severity });
  };
  if (!isPolicyFile(data)) {
    for (const { path, message } of listConfigViolations(isPolicyFile, data))
      reportProblem("policy-invalid", path, `${message}. Fix the value.`, "error");
    return [];
  }
  for (const [index, { grants }] of (data.allow ?? []).entries()) {
    const grantError = grants?.map(validateGrant).find(Boolean);
    if (grantError) reportProblem("policy-invalid", ["allow", index, "grants"], grantError, "error");
  }
  for (const [index, maskError] of (data.mask ?? []).map(validateMask).entries())
    if (maskError) reportProblem("policy-invalid", ["mask", index], maskError, "error");
  const unknownGrant = data.forbid_grants?.find((grant) => validateGrant(grant) && validateGrant(`${grant}:x`));
  if (unknownGrant) reportProblem("policy-invalid", ["forbid_grants"], validateGrant(unknownGrant) ?? "", "error");
  for (const { path, suggestion, severity } of findUnknownSettings(data, managed)) {
    const hint = suggestion ? ` Did you mean "${suggestion}"?` : "";
    reportProblem("setting-unknown", path, `"${path.join(".")}" is not a setting, and has no effect.${hint}`, severity);
  }
  return [{ file, managed, content: data }];
}
