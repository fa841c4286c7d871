import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import type { Agent } from "../../../schemas/dialects.ts";
import { resolvePackagePath } from "../../../system/package.ts";
import { type Script, startScriptedModel } from "./model.ts";
import { installPinnedAgents } from "./pinned.ts";
import { MODEL_PORT, SETUPS } from "./setups.ts";

/**
 * Opens a harness for a real `agent` with a scripted model, a temporary HOME and a private /etc. The agents
 * contact their vendors by default, so each command runs in new namespaces without network access. `close`
 * deletes the files.
 */
export async function openHarness(agent: Agent, directoryNames = { home: "home", project: "app" }) {
  const agentsDirectory = await installPinnedAgents();
  const setup = SETUPS[agent];
  const root = realpathSync(mkdtempSync(join(tmpdir(), "hookcell-harness-")));
  const home = join(root, directoryNames.home);
  const project = join(home, directoryNames.project);
  const socketPath = join(root, "model.sock");
  const model = await startScriptedModel(agent, socketPath);
  const nodeDirectory = dirname(process.execPath);
  const packageCacheDirectory = join(agentsDirectory, "node_modules/.cache");
  mkdirSync(packageCacheDirectory, { recursive: true });
  const env = {
    HOME: home,
    PATH: `${agentsDirectory}/node_modules/.bin:${nodeDirectory}:/usr/bin:/bin`,
    LANG: "C.UTF-8",
    // Copilot CLI unpacks itself at its first start, which takes seconds, so all harnesses share the result.
    COPILOT_PKG_CACHE_HOME: packageCacheDirectory,
    ...setup.env,
  };

  /** Resolves `name` against HOME (`~/`), the private `/etc/`, or the project directory. */
  const resolvePath = (name: string): string =>
    resolve(project, name.replace(/^~/, home).replace(/^\/etc\//, `${root}/etc/`));

  /** Writes files by name: objects as JSON, and text that starts with `#!` as executable. */
  function writeFiles(files: Record<string, string | object>): void {
    for (const [name, content] of Object.entries(files)) {
      const text = typeof content === "string" ? content : JSON.stringify(content, null, 2);
      mkdirSync(dirname(resolvePath(name)), { recursive: true, mode: 0o755 });
      writeFileSync(resolvePath(name), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    }
  }

  const toReadOnlyMounts = (paths: string[]): string[] =>
    paths.flatMap((mountPath) => ["--ro-bind-try", mountPath, mountPath]);
  const isolationArgs = [
    // unshare creates the PID namespace, because hookcell's sandbox cannot mount /proc in one from bubblewrap.
    ...[...(process.getuid?.() === 0 ? [] : ["--map-root-user"]), "--pid", "--fork", "--kill-child", "--mount-proc"],
    ...["bwrap", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/", "--bind", "/proc", "/proc"],
    ...["--dev", "/dev", "--tmpfs", "/run", "--tmpfs", "/tmp", "--tmpfs", homedir()],
    ...["--bind", join(root, "etc"), "/etc", ...toReadOnlyMounts(["/etc/alternatives", "/etc/ld.so.cache"])],
    ...toReadOnlyMounts([
      // Not `agentsDirectory`, which only its owner can enter.
      join(agentsDirectory, "node_modules"),
      dirname(nodeDirectory),
      resolvePackagePath(""),
      realpathSync(resolvePackagePath("node_modules")),
    ]),
    ...["--bind", packageCacheDirectory, packageCacheDirectory],
    ...["--bind", root, root, "--chdir", project],
    ...[process.execPath, resolvePackagePath("test/agents/harness/inside.mjs"), socketPath, String(MODEL_PORT)],
  ];

  /** Starts a command in the project, with its stdin open: `spawn(["codex", "app-server"])`. */
  function spawnCommand(argv: readonly string[], extraEnv: Record<string, string> = {}) {
    return execa("unshare", [...isolationArgs, ...argv], {
      env: { ...env, ...extraEnv },
      extendEnv: false,
      reject: false,
      all: true,
      killSignal: "SIGKILL",
      timeout: 600_000,
    });
  }

  function runCommand(argv: readonly string[], extraEnv?: Record<string, string>) {
    const child = spawnCommand(argv, extraEnv);
    child.stdin.end();
    return child;
  }

  mkdirSync(join(project, ".git"), { recursive: true });
  writeFiles({
    "/etc/passwd": `root:x:0:0::${home}:/bin/bash\n`,
    "/etc/group": "root:x:0:\n",
    "/etc/hosts": "127.0.0.1 localhost\n",
    ...setup.getConfigFiles(project),
  });

  return {
    agent,
    home,
    project,
    model,
    settings: setup.settings,
    path: resolvePath,
    write: writeFiles,
    spawn: spawnCommand,
    run: runCommand,
    read: (name: string): string => readFileSync(resolvePath(name), "utf8"),
    exists: (name: string): boolean => existsSync(resolvePath(name)),
    runHookcell: (...args: string[]) =>
      runCommand([process.execPath, resolvePackagePath("dist/hookcell.cjs"), ...args]),

    /** Runs one headless turn. `output` is the agent's stdout and stderr, and `requests` the model request bodies. */
    async runTurn(script: Script, prompt = "Go on.") {
      model.setScript(script);
      const { all, exitCode } = await runCommand(setup.getHeadlessArgv(prompt));
      return { output: all, exitCode, requests: model.requests };
    },

    close(): void {
      model.close();
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
