import { join, resolve } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { getProjectConfigPaths } from "../../agents/locations.ts";
import { readPlugin } from "../../hooks/discovery/plugin.ts";
import { findProject } from "../../hooks/discovery/project.ts";
import { DEFAULTS } from "../../policies/policy.ts";
import { type Agent, DEFAULT_DIALECT, DIALECTS, isAgent } from "../../schemas/dialects.ts";
import { type ConfigFile, isProblem, readConfigFile } from "../../system/config-file.ts";
import { formatProblem, HookcellError } from "../../system/errors.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";

/** The project or plugin that `init` writes a new hook to. */
export interface Destination {
  root: string;
  /** The variable reference that expands to `root` in a hook command. */
  rootVariable: string;
  /** Parent of each hook's directory, relative to `root`. */
  codeDirectory: string;
  /** Directory of the case files, relative to `root`. */
  testDirectory: string;
  /** Path of the config file that declares the hook. */
  file: string;
  /** Parsed content of `file`; `undefined` if `file` does not exist. */
  document: ConfigFile | undefined;
  /** Key path of the event table in `document`. */
  eventTablePath: string[];
  dialect: Agent;
  /** Set if `root` becomes a plugin. */
  newPluginName?: string | undefined;
}

export function resolveProjectDestination(cwd: string, home: string): Destination {
  const { root, mountable } = findProject(cwd, home);
  if (!mountable)
    throw createInitError(`${root} cannot be a project.`, "Run this in a project directory, or add --plugin DIR.");
  const [file = ""] = getProjectConfigPaths("hookcell", root);
  const document = readExistingConfig(file);
  const declaredDialect = document?.data.dialect;
  return {
    root,
    rootVariable: `$${DIALECTS[DEFAULT_DIALECT].projectVariable}`,
    codeDirectory: ".hookcell",
    testDirectory: ".hookcell/tests",
    file,
    document,
    eventTablePath: ["hooks"],
    dialect: typeof declaredDialect === "string" && isAgent(declaredDialect) ? declaredDialect : DEFAULT_DIALECT,
  };
}

export function resolvePluginDestination(directory: string, home: string): Destination {
  const root = resolveRealPath(resolve(directory));
  if (isWithin(home, root) || tryStat(root)?.isDirectory() === false)
    throw createInitError(
      `${root} cannot be a plugin directory.`,
      "Pass a new directory or an existing plugin to --plugin.",
    );
  const { plugin, manifest, dialect, hookSections } = readPlugin(root, undefined, readExistingConfig);
  // A new hooks/hooks.json could override the plugin's current hooks file, or be ignored, so reuse the first file.
  const [part] = hookSections;
  const eventTablePath = (part?.keyPath ?? ["hooks"]).filter((key) => typeof key === "string");
  if (part && eventTablePath.length < part.keyPath.length)
    throw createInitError(`${part.document.file} lists its hooks inline.`, "Move them to hooks/hooks.json first.");

  const name =
    plugin.name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "") || "plugin";
  return {
    root,
    rootVariable: `\${${AGENT_DEFINITIONS[dialect].plugins.rootVariable}}`,
    codeDirectory: "hooks",
    testDirectory: "tests",
    file: part?.document.file ?? join(root, "hooks/hooks.json"),
    document: part?.document,
    eventTablePath,
    dialect,
    // Adding a manifest would rename a plugin that already has hooks, which invalidates its approvals.
    newPluginName: manifest || part ? undefined : name,
  };
}

export function createInitError(message: string, hint: string): HookcellError {
  return new HookcellError("init-refused", message, `${hint} Nothing was written.`.trim());
}

function readExistingConfig(file: string, required = false): ConfigFile | undefined {
  const document = required || tryStat(file) ? readConfigFile(file, DEFAULTS["limits.config_bytes"]) : undefined;
  if (document && isProblem(document)) throw createInitError(formatProblem(document), "");
  return document;
}
