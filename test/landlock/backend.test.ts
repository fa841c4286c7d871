import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { spawnAttached } from "../../hooks/sandbox/attach.ts";
import { probeSandbox, runInSandbox } from "../../hooks/sandbox/run.ts";
import { BACKENDS } from "../../hooks/sandbox/spawn.ts";
import { CLI, createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";
import {
  createApprovedHookFixture,
  createProjectFixture,
  createUniqueSleepDuration,
  findProcesses,
} from "../support/hooks.ts";
import { startPackageRegistry } from "../support/registry.ts";

const RUN_OPTIONS = { timeoutMs: 60_000, outputBytes: 65_536 };
const POLL_OPTIONS = { timeout: 50_000 };

function createSpec(command, overrides = {}) {
  const env = { PATH: "/usr/bin:/bin" };
  const argv = ["/bin/sh", "-c", command];
  return { argv, cwd: "/", env, access: [], network: "none", backend: "landlock", heapBytes: 2 ** 30, ...overrides };
}

test("this project runs as an ordinary user for whom bubblewrap cannot start, and a hook is confined", async () => {
  expect([process.getuid(), (await probeSandbox("bubblewrap")).works]).toEqual([1000, false]);
  const fixture = await createApprovedHookFixture("{ cat .env; grep NoNewPrivs /proc/self/status; } >&2", {
    files: { ".env": "SECRET" },
  });
  expect((await fixture.fire()).runs[0].stderr).toBe("cat: .env: Permission denied\nNoNewPrivs:\t1");
});

test.for([true, false])("O_PATH with write flags changes no protected file (observe: %s)", async (observe) => {
  const { project, path, read, write } = createTestEnvironment();
  write({ ".git/config": "kept" });
  const script = "import os; os.write(os.open('.git/config', os.O_PATH | os.O_WRONLY | os.O_TRUNC), b'changed')";
  const access = [
    { kind: "write", path: project },
    { kind: "protect", path: path(".git") },
  ];
  const spec = createSpec(`python3 -c "${script}"`, { cwd: project, access, observe });
  const { stderr } = await runInSandbox(spec, RUN_OPTIONS);
  expect([read(".git/config"), stderr]).toEqual(["kept", expect.stringContaining("Bad file descriptor")]);
});

test("renaming a redacted file or its directory does not expose its credentials", async () => {
  const command = "{ mv web/.npmrc copy; mv web moved; } 2>/dev/null; cat copy */.npmrc 2>/dev/null >output; true";
  const fixture = await createApprovedHookFixture(command, { files: { "web/.npmrc": "a=1\n_auth=PLANTED" } });
  await fixture.fire();
  expect([fixture.read("output").trim(), fixture.read("web/.npmrc")]).toEqual(["a=1", "a=1\n_auth=PLANTED"]);
});

test("a path through /proc/self reaches the approved copy", async () => {
  const { project, path, write } = createTestEnvironment();
  write({ "hook.sh": "modified", "~/copy": "approved" });
  const access = [
    { kind: "write", path: project },
    { kind: "snapshot", path: path("hook.sh"), source: path("~/copy") },
  ];
  const spec = createSpec("cat /proc/self/cwd/hook.sh", { cwd: project, access, observe: true });
  expect((await runInSandbox(spec, RUN_OPTIONS)).stdout).toBe("approved");
});

test("a descriptor of the approved copy has the original's path", async () => {
  const { project, path, write } = createTestEnvironment();
  write({ "hooks/guard.ts": "", "~/copy/guard.ts": "" });
  const access = [{ kind: "snapshot", path: path("hooks"), source: path("~/copy") }];
  const spec = createSpec(`readlink /proc/self/fd/0 <${project}/hooks/guard.ts`, { access, observe: true });
  expect((await runInSandbox(spec, RUN_OPTIONS)).stdout).toBe(`${path("hooks/guard.ts")}\n`);
});

test("a rule for the root directory shows the host's files, but not the supervisor's", async () => {
  const { path, write } = createTestEnvironment();
  write({ shown: "shown", hidden: "hidden" });
  const access = [
    { kind: "write", path: "/" },
    { kind: "deny", path: path("hidden") },
  ];
  const spec = createSpec(`cat ${path("shown")} ${path("hidden")}; echo x >/proc/self/comm && echo written`, {
    access,
  });
  expect((await runInSandbox(spec, RUN_OPTIONS)).stdout).toBe("shown");
});

test("a rule below a library directory applies to an observed run", async () => {
  const { path, write } = createTestEnvironment();
  write({ copy: "approved" });
  const access = [{ kind: "snapshot", path: "/usr/lib/os-release", source: path("copy") }];
  const spec = createSpec("cat /usr/lib/os-release", { access, observe: true });
  expect((await runInSandbox(spec, RUN_OPTIONS)).stdout).toBe("approved");
});

test("a named pipe in the private /tmp connects two processes", async () => {
  const fixture = await createApprovedHookFixture("mkfifo /tmp/pipe; echo sent >/tmp/pipe & cat /tmp/pipe >&2");
  expect((await fixture.fire()).runs[0].stderr).toBe("sent");
});

test("mkdir -p extends a directory that exists only in the private HOME or /tmp", async () => {
  const directories = "~/.tool/logs/a ~/.tool/logs/b /tmp/tool/a /tmp/tool/b";
  const fixture = await createApprovedHookFixture(
    `mkdir -p ${directories} && ls ~/.tool/logs >&2 && ! mkdir /tmp/tool 2>&-`,
  );
  expect((await fixture.fire()).runs[0]).toMatchObject({ exitCode: 0, stderr: "a\nb" });
});

test("the environment of a process outside the sandbox cannot be read", async () => {
  const { stdout, stderr } = await runInSandbox(
    createSpec(`cat /proc/${process.pid}/environ; kill -0 ${process.pid}`),
    RUN_OPTIONS,
  );
  expect([stdout, stderr]).toEqual(["", expect.stringMatching(/Permission denied.*Operation not permitted/s)]);
});

test("a secret that appears during a run is masked", async () => {
  const command = "touch started; until [ -e saved ]; do sleep 0.05; done; cat web/.env web/.npmrc >&2; true";
  const fixture = await createApprovedHookFixture(command, { files: { "web/index.js": "" } });
  const verdict = fixture.fire();
  await expect.poll(() => existsSync(fixture.path("started")), POLL_OPTIONS).toBe(true);
  fixture.write({ "web/.env": "PLANTED", "web/.npmrc": "a=1\n_auth=PLANTED", saved: "" });
  expect((await verdict).runs[0].stderr).toBe("cat: web/.env: Permission denied\na=1");
});

test("a modified script runs as approved, although its shebang has changed", async () => {
  const fixture = await createApprovedHookFixture(".claude/hooks/guard.sh", {
    files: { ".claude/hooks/guard.sh": "#!/bin/sh\necho approved >&2" },
  });
  fixture.write({ ".claude/hooks/guard.sh": "#!/bin/echo modified\n" });
  expect((await fixture.fire()).runs[0]).toMatchObject({ trust: "modified", stderr: "approved" });
});

test("an attached process reports its exit, and leaves no descendant", async () => {
  const seconds = createUniqueSleepDuration();
  const server = await spawnAttached(createSpec(`sleep ${seconds} & read line; echo "$line"; exit 3`));
  const stdout = text(server.stdout);
  server.stdin.write("request\n");
  expect([await server.exited, await stdout, findProcesses(`sleep\0${seconds}`)]).toEqual([3, "request\n", []]);
});

test("an internal script writes only where its rules allow", () => {
  const { project, path } = createTestEnvironment();
  const createFile = (name) => BACKENDS.landlock.runScriptSync(`: >${path(name)}`, [{ kind: "write", path: project }]);
  expect(["allowed", "~/denied"].map(createFile)).toEqual([true, false]);
  expect(["allowed", "~/denied"].map((name) => existsSync(path(name)))).toEqual([true, false]);
});

test("when hookcell is killed, the run's processes and its scratch directory are removed", async () => {
  const seconds = createUniqueSleepDuration();
  const command = `mkdir -m 0 /dev/shm/locked; setsid sleep ${seconds} & touch started; wait`;
  const fixture = await createApprovedHookFixture(command);
  const scratchParent = fixture.path("~/.local/state/hookcell/landlock");
  mkdirSync(scratchParent, { recursive: true });
  const child = spawn(process.execPath, [CLI, "fire"], { cwd: fixture.project, env: fixture.env });
  child.stdin.end(JSON.stringify(fixture.payload()));
  const listLeftovers = () => [...readdirSync(scratchParent), ...findProcesses(`sleep\0${seconds}`)];
  await expect.poll(listLeftovers, POLL_OPTIONS).toHaveLength(2);
  child.kill("SIGKILL");
  await expect.poll(listLeftovers, POLL_OPTIONS).toEqual([]);
});

test("a desktop program that is found on PATH sends its request, with the state directory below HOME", async () => {
  const { home, path } = createTestEnvironment();
  mkdirSync(path("private-home"));
  const script = `${ROOT}/templates/desktop/request.sh`;
  const chunks = [];
  const onDesktopChannel = (channel) => Object.assign(channel, { onData: (chunk) => chunks.push(chunk) });
  const spec = createSpec("notify-send title", {
    desktop: { directory: "/nonexistent", hasReplies: false, script, programNames: ["notify-send"] },
    access: [{ kind: "private", path: home, source: path("private-home") }],
    stateDirectory: path("~/.local/state/hookcell"),
    observe: true,
  });
  const { stderr } = await runInSandbox(spec, { ...RUN_OPTIONS, onDesktopChannel });
  expect([stderr, Buffer.concat(chunks).toString()]).toEqual(["", expect.stringContaining("\0notify-send\0title\0")]);
});

test("prepare installs a plugin's npm dependency that has no install script", async () => {
  const registry = await startPackageRegistry();
  await registry.publishNpmPackage("rules", "1.0.0", "");
  const fixture = createProjectFixture({
    "~/.config/hookcell/config.toml": 'plugins = ["~/plugin"]',
    "~/plugin/hooks/hooks.json": createHooksConfig("PreToolUse", 'node "$CLAUDE_PLUGIN_ROOT/guard.cjs"'),
    "~/plugin/package.json": { dependencies: { rules: "1.0.0" } },
    "~/plugin/guard.cjs": 'console.error(require("rules/package.json").version)',
  });
  await fixture.trust();
  const { exitCode, stdout } = await fixture.cli(["prepare"], { env: registry.env });
  expect(exitCode, stdout).toBe(0);
  expect((await fixture.fire()).runs[0].stderr).toBe("1.0.0");
});
