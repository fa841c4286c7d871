import { existsSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import {
  type ConfigOwner,
  getForeignConfigPaths,
  getProjectConfigPaths,
  getUserConfigPaths,
  getUserDirectory,
  LOCATIONS,
} from "../../agents/locations.ts";
import { readAgentArguments } from "../../agents/process.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { AGENTS, type Agent, DEFAULT_DIALECT } from "../../schemas/dialects.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { FileStamps } from "../../system/file-stamps.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { addPlugin } from "./add-plugin.ts";
import { addComponentHooks } from "./components.ts";
import type { Origin } from "./declaration.ts";
import type { Discovery } from "./discovery.ts";
import { getFlagSettingsOrigin } from "./flag-settings.ts";
import type { HooksOptions } from "./hooks-options.ts";
import type { ManagedConfig } from "./managed-config.ts";
import { removeVersion } from "./plugin.ts";
import { getProjectScope, type Project } from "./project.ts";
import { createDiscoveryReader } from "./reader.ts";
import { parseStandaloneCommands } from "./standalone-commands.ts";

export function listConfigOwners(host: Agent | undefined): ConfigOwner[] {
  return ["hookcell", ...(host ? [host] : AGENTS)];
}

/** Reads the user, project and plugin config files without running code. */
export function discoverHooks(
  options: HooksOptions,
  places: UserDirectories,
  project: Project,
  managedConfig: ManagedConfig,
  keepDialects = false,
): Discovery {
  const { host, configs = [], plugins = [] } = options;
  const readAs = keepDialects ? undefined : host;
  const named = !options.needApproval && configs.length + plugins.length > 0;
  const discovery: Discovery = {
    declarations: [],
    servers: [],
    problems: [],
    documents: new Map(),
    plugins: [],
    installations: [],
    complete: !named,
    settings: [],
    stamps: new FileStamps(),
    componentStamps: new FileStamps(),
    activeProfile: host && LOCATIONS[host].profiles?.findActiveName(readAgentArguments(options.env ?? {})),
  };
  const { stamps, problems } = discovery;
  const maxBytes = managedConfig.policy.settings["limits.config_bytes"];
  const reader = createDiscoveryReader(discovery, managedConfig, host);
  const { readDocument, readDocumentOrThrow, readServerFile, addDeclarations, addServers } = reader;

  const owners = named ? [] : listConfigOwners(host);
  const settings = new Map(
    owners.map((owner) => [
      owner,
      managedConfig.documents.filter((entry) => entry.owner === owner).map(({ document }) => document),
    ]),
  );
  function addFiles(
    owner: ConfigOwner,
    files: string[],
    origin: Pick<Origin, "source" | "scope" | "base" | "profile" | "named" | "isForeign">,
    appliesSettings = true,
  ): void {
    const fileOrigin = { ...origin, owner, dialect: owner === "hookcell" ? DEFAULT_DIALECT : owner };
    for (const document of files.flatMap((file) => readDocument(file) ?? [])) {
      if (appliesSettings) settings.get(owner)?.push(document);
      discovery.settings.push({ owner, source: origin.source, document });
      addDeclarations(document, fileOrigin);
      discovery.declarations.push(...parseStandaloneCommands(document, fileOrigin));
      if (owner === "hookcell" && !host) addServers(document, { ...origin, owner, dialect: DEFAULT_DIALECT });
    }
  }

  function addProfiles(owner: ConfigOwner): void {
    const suffix = LOCATIONS[owner].profiles?.suffix;
    for (const file of suffix ? listProfileFiles(getUserDirectory(owner, places), suffix) : []) {
      const profile = basename(file, suffix);
      addFiles(owner, [file], { source: "user", scope: "user", profile }, profile === discovery.activeProfile);
    }
  }

  /** Adds the main checkout's hooks, which replace the worktree's hooks that have the same ids. */
  function addMainCheckout(owner: ConfigOwner, scope: string, base: string): void {
    if (!LOCATIONS[owner].readsMainCheckout || project.checkout === project.root) return;
    if (!stamps.has(join(base, LOCATIONS[owner].projectDirectory))) return;
    const earlier = discovery.declarations.splice(0);
    const files = getProjectConfigPaths(owner, join(project.checkout, relative(project.root, base)));
    addFiles(owner, files, { source: "project", scope, base }, false);
    const ids = new Set(discovery.declarations.map(({ id }) => id));
    discovery.declarations = [
      ...earlier.filter((hook) => hook.owner !== owner || !ids.has(hook.id)),
      ...discovery.declarations,
    ];
  }

  for (const owner of owners) {
    addFiles(owner, getUserConfigPaths(owner, places, stamps), { source: "user", scope: "user" });
    addProfiles(owner);
  }
  for (const file of configs) {
    const document = readDocumentOrThrow(resolve(file), true);
    if (document)
      addDeclarations(document, {
        source: "user",
        scope: "user",
        owner: "hookcell",
        dialect: readAs ?? DEFAULT_DIALECT,
        named: true,
        readAs,
      });
  }
  for (const base of project.folders) {
    const scope = getProjectScope(project, base);
    for (const owner of owners) {
      addFiles(owner, getProjectConfigPaths(owner, base, stamps), { source: "project", scope, base });
      // These files have a second declaration of each hook, which only the users of `owner` need to see.
      const foreignFiles = getForeignConfigPaths(owner, base);
      if (foreignFiles.length > 0 && (host || existsSync(getUserDirectory(owner, places))))
        addFiles(owner, foreignFiles, { source: "project", scope, base, isForeign: true });
      addMainCheckout(owner, scope, base);
    }
    const serverOrigin = { source: "project", scope, base, owner: "hookcell", dialect: DEFAULT_DIALECT } as const;
    if (!named) addServers(readServerFile(join(base, ".mcp.json")), serverOrigin);
  }
  for (const owner of owners) {
    const { projectDirectory, checkoutEntries = [] } = LOCATIONS[owner];
    const checkoutFiles =
      project.checkout === project.root
        ? []
        : checkoutEntries.map((name) => join(project.checkout, projectDirectory, name));
    addFiles(owner, checkoutFiles, {
      source: "project",
      scope: getProjectScope(project, project.root),
      base: project.root,
    });
    if (!options.settings || owner === "hookcell" || !AGENT_DEFINITIONS[owner].launchFlags) continue;
    const file = resolve(options.settings);
    if (!stamps.has(file)) readDocument(file, true);
    addFiles(owner, [file], { ...getFlagSettingsOrigin(file, project, places), named: true });
  }
  const pluginContext = { reader, project, host, keepDialects };
  const pluginRoots = plugins.flatMap((root) => addPlugin(pluginContext, { id: root, root }, "hookcell", true) ?? []);
  for (const owner of owners) {
    try {
      const searchContext = {
        projectRoot: project.root,
        settings: settings.get(owner) ?? [],
        projectDirectories: project.folders.map((base) => join(base, LOCATIONS[owner].projectDirectory)),
        flagDirectories: options.pluginDirectories ?? [],
        home: places.home,
        env: options.env ?? process.env,
        isOwnDirectory: (directory: string) => isWithin(resolveRealPath(directory), places.state),
        watch: stamps,
        componentStamps: discovery.componentStamps,
        read: readDocument,
      };
      const enabled =
        owner === "hookcell"
          ? managedConfig.plugins.map((root) => ({ id: removeVersion(root), root }))
          : AGENT_DEFINITIONS[owner].plugins.listEnabled({
              ...searchContext,
              userDirectory: places[owner],
              managedDirectory: LOCATIONS[owner].managedDirectory,
            });
      for (const installed of enabled) {
        const pluginRoot = addPlugin(pluginContext, installed, owner);
        if (pluginRoot) pluginRoots.push(pluginRoot);
      }
    } catch (error) {
      const file = dirname(getUserConfigPaths(owner, places)[0] ?? "");
      problems.push({
        code: "config-unreadable",
        file,
        line: null,
        message: `Cannot list the enabled plugins of ${owner}: ${getErrorMessage(error)}.`,
        severity: "error",
      });
    }
  }
  addComponentHooks(discovery, { options, owners, places, project, pluginRoots, maxBytes, readDocument });
  return discovery;
}

/** `directory` is not stamped, because the agent writes to it constantly. A session cannot change its profile. */
function listProfileFiles(directory: string, suffix: string): string[] {
  try {
    return new FileStamps().list(directory, suffix);
  } catch {
    // `readDocument` has reported an unreadable directory.
    return [];
  }
}
