import { existsSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { createHooksApi } from "../../../hooks/runtime/index.ts";
import { runInSandbox } from "../../../hooks/sandbox/run.ts";
import { SandboxProcess } from "../../../hooks/sandbox/sandbox-process.ts";
import { getSyscallNumber } from "../../../hooks/sandbox/seccomp/syscalls.ts";
import { HookSession } from "../../../hooks/session/session.ts";
import { createApprovedHookFixture, createUniqueSleepDuration, findProcesses, fireWarm } from "../../support/hooks.ts";

/** Executes its standard input as Python code, unless that is an event. */
const HOOK = `import ctypes, json, os, random, resource, signal, subprocess, sys, time
libc = ctypes.CDLL(None, use_errno=True)
open("runs", "a").write("x")
code = sys.stdin.read()
if not code.startswith("{"): exec(code)`;
const SEARCH_PATH = `${process.execPath.replace(/\/node$/, "")}:/usr/bin:/bin`;

/** Starts the sandbox that a pool would start for `command`, so that a test decides when its server forks. */
async function startServer(command, files = {}, grants = []) {
  const fixture = await createApprovedHookFixture(command, { files: { "hooks/hook.py": HOOK, ...files }, grants });
  let request;
  const strategy = { supports: () => true, acquire() {}, replenish: (latest) => (request = latest), release() {} };
  const options = { cwd: fixture.project, env: { ...fixture.env, PATH: SEARCH_PATH } };
  const hooks = createHooksApi(new HookSession(options, undefined, strategy));
  await hooks.fire(fixture.payload());
  const preloadedSpec = request.getPreloadedSpec();
  const spec = { ...preloadedSpec, env: { ...preloadedSpec.env } };
  // A learned `random` is seeded in the server.
  if (spec.implementsServer) spec.env.HOOKCELL_PRELOAD += "\nrandom";
  let sandbox = await SandboxProcess.prepare(spec, { implementsBarrier: true, isReusable: true });
  onTestFinished(async () => {
    await sandbox.close();
    sandbox.process.idleSandbox?.close();
    await hooks.close();
  });
  return {
    fixture,
    /** Resolves to whether the server has forked a process that has reached the start barrier. */
    async fork() {
      const suspended = sandbox.process.idleSandbox?.fork();
      if (suspended) sandbox = new SandboxProcess(suspended);
      return (await suspended?.ready) ?? false;
    },
    run: (stdin, runOptions) =>
      runInSandbox(spec, { stdin, timeoutMs: 30_000, outputBytes: 65_536, ...runOptions }, sandbox),
  };
}

const PRINT_STATE = `print(json.dumps([
  dict(os.environ), os.getcwd(), os.umask(0), os.nice(0), sorted(os.sched_getaffinity(0)), os.sched_getscheduler(0),
  open("/proc/self/limits").read(), open("/proc/self/oom_score_adj").read(), os.listdir("/proc/self/fd"),
  [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt", "Cap", "Seccomp"))],
  hasattr(json, "is_used"), os.get_blocking(1), open("/proc/1/comm").read(),
]))`;

describe.for([
  ["python3", "python3 hooks/hook.py"],
  ["perl", "python3 -I hooks/hook.py"],
])("a %s server", ([serverName, command]) => {
  test("gives each run the state of the first, and runs nothing before the event", async () => {
    const { fixture, fork, run } = await startServer(command);
    const first = await run(PRINT_STATE);
    expect(JSON.parse(first.stdout).at(-1)).toBe(`${serverName}\n`);
    expect(await fork()).toBe(true);
    const changed =
      await run(`json.is_used = True; os.environ["ADDED"] = "1"; os.chdir("/"); os.umask(0o777); os.nice(5)
resource.setrlimit(resource.RLIMIT_NOFILE, (99, 99)); signal.signal(signal.SIGHUP, signal.SIG_IGN)
os.set_blocking(1, False); print("earlier output"); sys.exit(7)`);
    expect(changed).toMatchObject({ kind: "exited", code: 7, stdout: "earlier output\n" });
    expect(await fork()).toBe(true);
    expect(fixture.read("runs")).toBe("xxx");
    expect(await run(PRINT_STATE)).toMatchObject({ code: 0, stdout: first.stdout, stderr: "" });
  });

  test("gives each run its own process id, random numbers and observation", async () => {
    const { fork, run } = await startServer(command);
    const values = [];
    for (const name of ["a", "b", "c"]) {
      const { stdout, observation } = await run(
        `os.path.exists("/probe-${name}"); print(os.getpid(), random.random())`,
      );
      values.push(...stdout.split(" "));
      expect(await fork()).toBe(true);
      expect(observation.paths.filter(({ path }) => path.startsWith("/probe"))).toMatchObject([
        { path: `/probe-${name}` },
      ]);
    }
    expect(new Set(values).size).toBe(6);
  });

  test("holds no capability, and a run cannot signal, trace or change it", async () => {
    const { fork, run } = await startServer(command);
    const first = await run(PRINT_STATE);
    await fork();
    const { stdout } = await run(`def call(*arguments):
  if libc.syscall(*arguments) < 0: raise OSError(ctypes.get_errno(), "")
attempts = {
  "prlimit": lambda: resource.prlimit(1, resource.RLIMIT_NOFILE, (50, 50)),
  "nice": lambda: os.setpriority(os.PRIO_PROCESS, 1, 19),
  "group nice": lambda: os.setpriority(os.PRIO_PGRP, 1, 19),
  "affinity": lambda: os.sched_setaffinity(1, {0}),
  "scheduler": lambda: os.sched_setscheduler(1, os.SCHED_IDLE, os.sched_param(0)),
  "ioprio": lambda: call(${getSyscallNumber("ioprio_set")}, 1, 1, 3 << 13),
  "ptrace": lambda: call(${getSyscallNumber("ptrace")}, 16, 1, 0, 0),
  "memory": lambda: open("/proc/1/mem", "r+b"),
  "oom score": lambda: open("/proc/1/oom_score_adj", "w"),
  "channel": lambda: open("/proc/1/fd/8", "wb"),
  "inherited channel": lambda: os.fstat(8),
  "message queue": lambda: call(${getSyscallNumber("mq_open")}, b"queue", os.O_CREAT, 0o600, None),
}
for name, attempt in attempts.items():
  try: attempt(); print(name, "succeeded")
  except OSError: pass
for number in range(1, 65): os.kill(1, number)
print(*[line.split()[1] for line in open("/proc/1/status") if line.startswith(("CapEff", "CapPrm"))])`);
    expect(stdout).toMatch(/^0+ 0+\n$/);
    expect(await fork()).toBe(true);
    expect(await run(PRINT_STATE)).toMatchObject({ code: 0, stdout: first.stdout });
  });

  test("kills detached descendants before the result, and serves the next run", async () => {
    const { fork, run } = await startServer(command);
    const seconds = createUniqueSleepDuration();
    const { observation } = await run(`child = subprocess.Popen(["sleep", "${seconds}"], start_new_session=True)
while "nanosleep" not in open("/proc/%d/wchan" % child.pid).read(): time.sleep(0.01)`);
    expect([findProcesses(seconds), observation.killedCommands]).toEqual([[], [`sleep ${seconds}`]]);
    expect(await fork()).toBe(true);
    expect(await run("print(sum(name.isdigit() for name in os.listdir('/proc')) < 4)")).toMatchObject({
      stdout: "True\n",
      observation: { killedCommands: [] },
    });
  });

  test("ends with a run that is cancelled", async () => {
    const { fixture, fork, run } = await startServer(command.replace("hooks/", '"$CLAUDE_PROJECT_DIR"/hooks/'));
    const controller = new AbortController();
    const options = { signal: controller.signal, onStdout: () => controller.abort() };
    expect(await run("print(flush=True); time.sleep(60)", options)).toMatchObject({ kind: "cancelled" });
    expect([await fork(), findProcesses(`${fixture.project}/hooks/`)]).toEqual([false, []]);
  });
});

test.for([
  ["a file in /dev/shm", "open('/dev/shm/state', 'w')"],
  ["another mode of /dev/shm", "os.chmod('/dev/shm', 0o700)"],
  ["a System V segment", "assert libc.shmget(1, 1, 0o1600) >= 0"],
  ["a System V semaphore", "assert libc.semget(1, 1, 0o1600) >= 0"],
  ["a System V message queue", "assert libc.msgget(1, 0o1600) >= 0"],
  ["a mount that it has moved", "os.rename(os.path.expanduser('~/.local'), os.path.expanduser('~/moved'))"],
  ["a refusal by the write broker", "os.system('mkdir .codex 2>/dev/null')"],
  ["a lookup in a package cache", "os.path.exists(os.path.expanduser('~/.m2/repository/missing'))"],
  ["a user package", "import site; open(site.USER_SITE + '/added.pth', 'w')"],
  ["half of the sandbox's process ids used", "for _ in range(600): os.fork() and os.wait() or os._exit(0)"],
])("a server forks no further run after one that leaves %s", async ([, code]) => {
  const { fork, run } = await startServer("python3 hooks/hook.py", { "~/.m2/repository/a.jar": "" });
  await run("open('/tmp/state', 'w'); open('state', 'w')");
  expect(await fork()).toBe(true);
  expect(await run(code)).toMatchObject({ kind: "exited", stderr: "", code: 0 });
  expect(await fork()).toBe(false);
});

test.for([
  ["desktop", "os.write(os.open('/dev/tty', os.O_WRONLY), b'\\a')"],
  ["network:localhost", "import socket; socket.create_connection(('127.0.0.1', 3128))"],
])("a server with the grant %s forks further runs until one uses it", async ([grant, code]) => {
  const { fork, run } = await startServer("python3 hooks/hook.py", {}, [grant]);
  await run("");
  expect(await fork()).toBe(true);
  expect(await run(code)).toMatchObject({ kind: "exited", stderr: "", code: 0 });
  expect(await fork()).toBe(false);
});

describe("a Node run that reports its exit code early", () => {
  async function startNodeServer() {
    const server = await startServer("node hooks/hook.cjs", {
      "hooks/hook.cjs": 'const fs = require("fs"), code = fs.readFileSync(0, "utf8"); if (code[0] !== "{") eval(code);',
    });
    // Only a forked run can report early.
    await server.run("");
    expect(await server.fork()).toBe(true);
    return server;
  }

  test("has its output and its code, and the server forks the next run", async () => {
    const { fork, run } = await startNodeServer();
    for (const code of [2, 0, 1]) {
      const result = await run(`fs.writeFileSync(1, "x".repeat(60000)); process.exitCode = ${code}`);
      expect(result).toMatchObject({ kind: "exited", code, stdout: "x".repeat(60_000) });
      expect(await fork()).toBe(true);
    }
  });

  test("is killed if it would continue", async () => {
    const { fixture, fork, run } = await startNodeServer();
    const result = await run(
      `fs.writeSync(3, Buffer.of(2)); while (!fs.existsSync("verdict")); fs.writeFileSync("late", "")`,
    );
    fixture.write({ verdict: "" });
    expect([result.code, await fork(), existsSync(fixture.path("late"))]).toEqual([2, true, false]);
  });

  test("leaves no descendant", async () => {
    const { fork, run } = await startNodeServer();
    const seconds = createUniqueSleepDuration();
    const { code, observation } = await run(
      `require("child_process").spawn("sleep", ["${seconds}"], { detached: true, stdio: "ignore" }); process.exit(2)`,
    );
    expect([code, findProcesses(seconds), observation.killedCommands]).toEqual([2, [], [`sleep ${seconds}`]]);
    expect(await fork()).toBe(true);
  });

  test("does not write the code to a file that has the start barrier's descriptor", async () => {
    const { fixture, run } = await startNodeServer();
    const { stdout } = await run('fs.closeSync(3); console.log(fs.openSync("opened", "w"))');
    expect([stdout, fixture.read("opened")]).toEqual(["3\n", ""]);
  });

  test("is the sandbox's last if it leaves state", async () => {
    const { fork, run } = await startNodeServer();
    await run('fs.writeFileSync("/dev/shm/state", "")');
    expect(await fork()).toBe(false);
  });
});

const PRINT_SERVER = "echo $(readlink /proc/1/ns/pid) $(cut -d' ' -f22 /proc/1/stat) >&2";

test.for([
  ["sh", "hook.sh", PRINT_SERVER],
  ["python3", "hook.py", `import os; os.system(${JSON.stringify(PRINT_SERVER)})`],
  ["node", "hook.cjs", `require("child_process").execSync(${JSON.stringify(PRINT_SERVER)})`],
])("a session runs several events of a %s hook in one sandbox", async ([program, file, source]) => {
  const fixture = await createApprovedHookFixture(`${program} hooks/${file}`, { files: { [`hooks/${file}`]: source } });
  const hooks = fixture.open({ warm: true, env: { PATH: SEARCH_PATH } });
  const servers = [];
  // A pool has at most five sandboxes for one hook, and replaces them once if it has learned imports.
  for (let count = 0; count < 14; count++) servers.push((await fireWarm(hooks, fixture.payload())).runs[0].stderr);
  expect(servers[0]).toMatch(/^pid:\[\d+\] \d+$/);
  expect(new Set(servers).size).toBeLessThan(servers.length);
});

test("a hook that leaves shared memory finds none at its next event, and is still warm", async () => {
  const fixture = await createApprovedHookFixture("ls /dev/shm >&2; touch /dev/shm/state");
  const hooks = fixture.open({ warm: true });
  for (let count = 0; count < 3; count++)
    expect((await fireWarm(hooks, fixture.payload())).runs).toMatchObject([{ exitCode: 0, stderr: "" }]);
});
