import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { getUnsupportedType } from "../../hooks/discovery/declaration.ts";
import { getNestedValue } from "../../system/json.ts";
import { isInManagedSettings } from "../gateway/coverage/assign.ts";
import {
  AGENT_HOOKS_FILE,
  getModId,
  getObservationPath,
  isModDirectory,
  listPluginDirectories,
  PLUGIN_DIRECTORIES_PATH,
} from "../gateway/coverage/claude-mod.ts";
import { findManagedFile } from "../gateway/coverage/claude-reach.ts";
import { openClaudeRoute } from "../gateway/coverage/claude-route.ts";
import { getGatewayDirectory } from "../gateway/daemon.ts";
import { buildModFiles, createModName } from "./claude-mod-files.ts";
import { readTextFile } from "./files.ts";
import { removeJsonNode, setJsonProperty } from "./jsonc.ts";
import { isChange } from "./plan.ts";
import type { RouteInstaller } from "./route-installers.ts";
import { ensureJsonRoot, parseJsonc } from "./settings.ts";
import type { InstallState } from "./state.ts";

/** A plugin that this setting lists loads first, which lets the mod restrict every other plugin. */
const PREPEND_PATH = ["prependPlugins"];

/** One name for all plans of this process, so that the plan that is applied equals the plan that was shown. */
const NEW_MOD_NAME = createModName();

/** `/goal` is a Stop hook inside Claude Code, which does not run when the mod answers Stop. */
const GOAL_NOTE = `/goal has no effect beside a project's or skill's Stop hook, unless you use "hookcell exec -- claude".`;

export const claudeInstaller: RouteInstaller = {
  registersAllEvents: true,
  listAdoptedHooks: ({ nativeHooks }) =>
    nativeHooks.filter(
      (hook) =>
        (hook.source === "project" || hook.source === "plugin" || hook.activation) &&
        hook.source !== "managed" &&
        !getUnsupportedType(hook) &&
        !hook.ignoredReason,
    ),

  listStoppedHooks({ context, nativeHooks }, moving) {
    const { config } = context;
    const declarations = config.discovery.declarations.filter(
      (hook) => !moving.some(({ id, file }) => id === hook.id && file === hook.file),
    );
    const { assignRunner } = openClaudeRoute(
      { ...context, config: { ...config, discovery: { ...config.discovery, declarations } } },
      findManagedFile(context) ? "plugins" : "all",
    );
    return nativeHooks.flatMap((hook) => {
      const { isStopped, reason } = assignRunner(hook);
      return isStopped && !hook.ignoredReason && !isInManagedSettings(hook) ? { hook, reason } : [];
    });
  },

  planInstall(state, { entry, staying }) {
    const existing = findInstalledDirectory(state);
    // Only an install adds or upgrades the mod, because the hooks that it stops need a review.
    if (!staying) return { notes: [], editSettings: (text) => text, apply() {} };
    const directory = join(getGatewayDirectory(state.directories), existing ? basename(existing) : NEW_MOD_NAME);
    const files = buildModFiles(directory, entry, state).set(
      join(directory, AGENT_HOOKS_FILE),
      staying.map(({ hook }) => `${hook.id}\n`).join(""),
    );
    const edits = [...files].map(([path, after]) => ({ path, before: readTextFile(path), after, mode: 0o600 }));
    // The value in the settings replaces the variable in the user's shell.
    const inherited =
      getNestedValue(state.settings.data, PLUGIN_DIRECTORIES_PATH) === undefined
        ? listPluginDirectories({ env: state.env })
        : [];
    return {
      notes: edits.some(isChange)
        ? [`A mod that stops project and plugin hooks is written to ${directory}.`, GOAL_NOTE]
        : [],
      editSettings: (text) => setModSettings(text, directory, inherited),
      apply(transaction) {
        for (const edit of edits) transaction.apply(edit, { backUp: false });
      },
    };
  },

  planUninstall(state) {
    const existing = findInstalledDirectory(state);
    return {
      notes: [],
      editSettings: (text) => (existing ? setModSettings(text, undefined, []) : text),
      apply() {},
      cleanUp() {
        if (!existing) return;
        // The path in the settings can be another machine's, so only the name is taken from it.
        const directory = join(getGatewayDirectory(state.directories), basename(existing));
        rmSync(directory, { recursive: true, force: true });
        rmSync(getObservationPath(state.directories, directory), { force: true });
      },
    };
  },
};

function findInstalledDirectory({ settings }: InstallState): string | undefined {
  return listPluginDirectories(settings.data).find(isModDirectory);
}

/** Returns the settings `text` with `directory` as the only mod of hookcell, or with no mod. */
function setModSettings(text: string | null, directory: string | undefined, inherited: readonly string[]): string {
  const data = parseJsonc(text);
  const directories = [...listPluginDirectories(data), ...inherited].filter((other) => !isModDirectory(other));
  const ids = [getNestedValue(data, PREPEND_PATH) ?? []]
    .flat()
    .filter((id) => !isModDirectory(String(id).replace(/@inline$/, "")));
  if (directory) {
    directories.unshift(directory);
    ids.unshift(getModId(directory));
  }
  const edited = replaceValue(ensureJsonRoot(text), PLUGIN_DIRECTORIES_PATH, directories.join(":"));
  return replaceValue(edited, PREPEND_PATH, ids);
}

/** An empty `value` removes the property at `path`, and its parent object if that becomes empty. */
function replaceValue(text: string, path: readonly string[], value: string | unknown[]): string {
  const data = parseJsonc(text);
  if (value.length > 0)
    return isDeepStrictEqual(getNestedValue(data, path), value) ? text : setJsonProperty(text, path, value);
  const parentPath = path.slice(0, -1);
  const isOnlyChild = parentPath.length > 0 && Object.keys(getNestedValue(data, parentPath) ?? {}).length === 1;
  return removeJsonNode(text, isOnlyChild ? parentPath : path);
}
