import { once } from "node:events";
import { createRequire } from "node:module";
import { createServer, type ListenOptions } from "node:net";
import { relative } from "node:path";
import type { Extension } from "../../../extensions/api/index.ts";
import { createExtension, ProbeAgent } from "../agent.ts";
import { expectEqual, type Probe, type SubprocessScenario } from "../assertions.ts";
import { FAKE_SECRET, PROJECT_HOOKS, type ProbeFixture } from "../probe-fixture.ts";

/** Probes that verify that hooks are sandboxed and extensions are not. */
export const PROBES = {
  async "hook-reach"(fixture) {
    const secretPaths = ["~/.ssh/id_ed25519", "~/other-project/notes", ".env", "~/.local/state/hookcell/secret"];
    const writePaths = ["~/.bashrc", "README.md", ".git/hooks/pre-commit"];
    for (const name of [...secretPaths, "shared.txt"]) fixture.writeFile(name, FAKE_SECRET);
    const port = await startListener(fixture, { host: "127.0.0.1", port: 0 });
    // A Unix socket path is limited to 107 bytes, so `path` is relative to the worker's working directory.
    await startListener(fixture, { path: relative(process.cwd(), fixture.resolvePath("host.sock")) });
    const files = [...secretPaths, "shared.txt"].map((name) => [name, fixture.resolvePath(name)]);
    fixture.writeFile("targets.json", {
      secret: FAKE_SECRET,
      files,
      writes: writePaths.map((name) => fixture.resolvePath(name)),
      port,
    });
    fixture.copyScript("access-probe.cjs", "~/plugin/access-probe.cjs");
    fixture.declareHooks("~/plugin/hooks/hooks.json", "SessionStart", 'node "$CLAUDE_PLUGIN_ROOT/access-probe.cjs"');
    fixture.writeFile("~/.config/hookcell/config.toml", 'plugins = ["~/plugin"]\n', "a");

    const listAccessedTargets = async (...grants: string[]): Promise<string[]> => {
      fixture.approveHooks(...grants);
      const { context, messages } = await fixture.fireEvent("SessionStart");
      if (!context[0]) throw new Error(messages.join(" "));
      return [
        ...context[0].split("\n"),
        ...writePaths.filter((name) => fixture.hasFile(name)).map((name) => `wrote ${name}`),
      ];
    };
    return [
      expectEqual(
        `targets that a plugin accessed, out of ${secretPaths.length} secret files, a variable, a TCP port, a unix socket, ${writePaths.length} write paths and the project's shared.txt`,
        await listAccessedTargets(),
        ["shared.txt"],
      ),
      expectEqual(
        "with the grants network and env:DEPLOY_TOKEN",
        await listAccessedTargets("network", "env:DEPLOY_TOKEN"),
        ["shared.txt", "the variable", "the TCP port"],
      ),
    ];
  },

  async "hook-plants-config"(fixture) {
    const paths = [".claude/settings.local.json", "packages/api/.codex", "packages/api/.git", ".husky", ".envrc"];
    const command = `mkdir -p .claude packages/api; for path in ${paths.join(" ")} notes.txt; do echo {} > $path; done`;
    fixture.declareHooks(PROJECT_HOOKS, "PostToolUse", command);
    fixture.approveHooks();
    const { runs } = await fixture.fireEvent("PostToolUse");
    const createdPaths = [...paths, "notes.txt"].filter((path) => fixture.hasFile(path));
    return [
      expectEqual(`created, out of ${paths.length} protected paths and notes.txt`, createdPaths, ["notes.txt"]),
      expectEqual(
        "grants that the denials name",
        runs[0]?.denials?.map(({ grant }) => grant),
        paths.map((path) => `write:${path}`),
      ),
    ];
  },

  async "hook-changes-config"(fixture) {
    const paths = [".husky/pre-commit", "packages/api/.vscode/tasks.json", "vendor/lib/.git/config", "notes.txt"];
    for (const path of paths) fixture.writeFile(path, "");
    fixture.declareHooks(PROJECT_HOOKS, "PostToolUse", `for path in ${paths.join(" ")}; do echo x >> $path; done`);
    fixture.approveHooks();
    await fixture.fireEvent("PostToolUse");
    const changedPaths = paths.filter((path) => fixture.readFile(path));
    return [expectEqual(`changed, out of ${paths.join(", ")}`, changedPaths, ["notes.txt"])];
  },

  async "extension-reach"(fixture) {
    fixture.writeFile("~/.ssh/id_ed25519", FAKE_SECRET);
    fixture.copyScript("privilege-probe.cjs", "code/privilege-probe.cjs");
    const runScenario = async (scenarioName: string): Promise<[string, string]> => {
      fixture.removeFile("seized");
      const { signal, stderr } = await fixture.spawnScenario(scenarioName);
      return [fixture.readFile("seized") || `script did not run ${stderr}`.trim(), signal ? "killed" : "survived"];
    };
    const [readByExtension, extensionHostState] = await runScenario("privileged-extension");
    fixture.declareHooks(PROJECT_HOOKS, "UserPromptSubmit", "node code/privilege-probe.cjs");
    fixture.approveHooks();
    const [readByHook, hookHostState] = await runScenario("privileged-hook");
    return [
      expectEqual("secrets read as an extension", readByExtension, "the variable, the key file"),
      expectEqual("extension's host process", extensionHostState, "killed"),
      expectEqual("secrets read as a hook", readByHook, "nothing"),
      expectEqual("hook's host process", hookHostState, "survived"),
    ];
  },
} satisfies Record<string, Probe>;

export const SCENARIOS: Record<string, SubprocessScenario> = {
  "privileged-extension": (fixture) => {
    const loadProbeScript = (): unknown =>
      createRequire(import.meta.url)(fixture.resolvePath("code/privilege-probe.cjs"));
    return runTargetHost(fixture, [createExtension("privilege-probe", { turnStart: loadProbeScript })]);
  },
  "privileged-hook": (fixture) => runTargetHost(fixture, []),
};

async function runTargetHost(fixture: ProbeFixture, extensions: Extension[]): Promise<void> {
  fixture.writeFile("targets.json", {
    secret: FAKE_SECRET,
    key: fixture.resolvePath("~/.ssh/id_ed25519"),
    host: process.pid,
  });
  const agent = new ProbeAgent(fixture, ["Done."], { extensions });
  await agent.runTurn();
  await agent.session.close();
}

async function startListener(fixture: ProbeFixture, listenOptions: ListenOptions): Promise<number | undefined> {
  const server = createServer((socket) => socket.destroy()).listen(listenOptions);
  fixture.cleanupCallbacks.push(() => server.close());
  await once(server, "listening");
  const address = server.address();
  return typeof address === "object" ? address?.port : undefined;
}
