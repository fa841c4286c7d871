import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { LAUNCHER_NAME, renderLauncher } from "../../engine/gateway/launcher.ts";
import { resolvePackagePath } from "../../system/package.ts";
import type { Fixture } from "../measure.ts";
import type { Job } from "./case.ts";

export const getPluginRoot = ({ home }: Fixture, name: string): string =>
  join(home, ".claude/plugins/cache/bench", name, "1.0.0");

export const getLauncherPath = ({ home }: Fixture): string => join(home, LAUNCHER_NAME);

/** Installs and approves each of `hooks` as a Claude Code plugin, and writes the launcher. */
export async function installPlugins(fixture: Fixture, hooks: Job["hooks"]): Promise<void> {
  for (const [name, { directory, pluginFiles, projectFiles, event, handler }] of Object.entries(hooks)) {
    const root = getPluginRoot(fixture, name);
    mkdirSync(root, { recursive: true });
    if (directory) await execa("cp", ["-R", `${directory}/.`, root]);
    writeFiles(fixture.project, projectFiles ?? {});
    writeFiles(root, {
      ...pluginFiles,
      ".claude-plugin/plugin.json": { name, version: "1.0.0" },
      "hooks/hooks.json": { hooks: { [event]: [{ hooks: [{ type: "command", ...handler }] }] } },
    });
  }
  const mapPlugins = (getValue: (name: string) => unknown): object =>
    Object.fromEntries(Object.keys(hooks).map((name) => [`${name}@bench`, getValue(name)]));
  writeFiles(fixture.home, {
    ".claude/settings.json": { enabledPlugins: mapPlugins(() => true) },
    ".claude/plugins/installed_plugins.json": {
      version: 2,
      plugins: mapPlugins((name) => [{ scope: "user", installPath: getPluginRoot(fixture, name), version: "1.0.0" }]),
    },
  });
  writeFileSync(getLauncherPath(fixture), renderLauncher({ environment: fixture.env }), { mode: 0o755 });
  const grants = new Set(Object.values(hooks).flatMap((hook) => hook.grants ?? []));
  await runHookcell(fixture, "trust", "--all", "--yes", ...[...grants].flatMap((grant) => ["--grant", grant]));
}

export async function runHookcell({ project, env }: Fixture, ...args: string[]): Promise<string> {
  const options = { cwd: project, env, extendEnv: false };
  return (await execa(process.execPath, [resolvePackagePath("dist/hookcell.cjs"), ...args], options)).stdout;
}

function writeFiles(directory: string, files: Record<string, string | object>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), typeof content === "string" ? content : JSON.stringify(content));
  }
}
