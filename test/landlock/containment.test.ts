import { execFileSync, spawn } from "node:child_process";
import { statSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { runInSandbox } from "../../hooks/sandbox/run.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture, fireWarm } from "../support/hooks.ts";

const waitInHook = (path) => `until [ -e ${path} ]; do sleep 0.05; done`;
const getStderr = async (fixture) => (await fixture.fire()).runs[0].stderr;

describe.for([true, false])("with observe: %s", (observe) => {
  /** Runs `argv` in the writable project of `fixture`, with the further rules `access`. Resolves to its output. */
  async function runCommand({ project }, argv, access = []) {
    const spec = {
      argv,
      cwd: project,
      env: { PATH: "/usr/bin:/bin" },
      access: [{ kind: "write", path: project }, ...access],
      network: "none",
      backend: "landlock",
      heapBytes: 2 ** 30,
      observe,
    };
    const { stdout, stderr } = await runInSandbox(spec, { timeoutMs: 120_000, outputBytes: 65_536 });
    return stdout + stderr;
  }

  /** Runs each Python statement in `statements`. Resolves to the name of its errno, or `ok`. */
  async function runStatements(fixture, statements, access?) {
    const script = `import ctypes, errno, fcntl, os, resource, socket, struct, subprocess, sys
def invoke(*arguments):
    if ctypes.CDLL(None, use_errno=True).syscall(*arguments) < 0: raise OSError(ctypes.get_errno(), "")
for statement in sys.argv[1:]:
    try: exec(statement); print("ok")
    except OSError as error: print(errno.errorcode[error.errno])`;
    return (await runCommand(fixture, ["python3", "-c", script, ...statements], access)).trim().split("\n");
  }

  test("the scheduling and limits of only the sandbox's own processes can be changed", async () => {
    const outsider = spawn("sleep", ["300"]);
    onTestFinished(() => void outsider.kill());
    const listChanges = (pid) => [
      `os.sched_setaffinity(${pid}, os.sched_getaffinity(0))`,
      `os.sched_setscheduler(${pid}, os.SCHED_BATCH, os.sched_param(0))`,
      `os.setpriority(os.PRIO_PROCESS, ${pid}, 19)`,
      `resource.prlimit(${pid}, resource.RLIMIT_CORE, (0, 0))`,
    ];
    const statements = [outsider.pid, "os.getppid()", "os.getpid()"].flatMap(listChanges);
    expect(await runStatements(createTestEnvironment(), statements)).toEqual([
      ...Array(8).fill("EPERM"),
      ...Array(4).fill("ok"),
    ]);
  });

  test("a socket can be bound at a writable path, but not at a read-only one or an abstract name", async () => {
    const fixture = createTestEnvironment();
    const listenAt = (name) => `s = socket.socket(socket.AF_UNIX); s.bind("${name}"); s.listen()`;
    const names = ["own", "own", ".git/socket", `\\0${fixture.root}`];
    const access = [{ kind: "protect", path: fixture.path(".git") }];
    const results = await runStatements(fixture, [...names.map(listenAt), "socket.if_nameindex()"], access);
    expect(results).toEqual(["ok", "EADDRINUSE", "EROFS", "EACCES", "ok"]);
    expect(statSync(fixture.path("own")).isSocket()).toBe(true);
  });

  test("no request of a file system, and no newer call, reaches a protected or masked file", async () => {
    const fixture = createTestEnvironment();
    fixture.write({ ".git/config": "", ".env": "" });
    const [SET_FLAGS, NO_DUMP, LISTXATTRAT, FILE_SETATTR] = [0x40086602, 0x40, 465, 469];
    const statements = [
      `fcntl.ioctl(os.open(".git/config", 0), ${SET_FLAGS}, struct.pack("l", ${NO_DUMP}))`,
      `invoke(${FILE_SETATTR}, -100, b".git/config", bytes(24), 24, 0)`,
      `invoke(${LISTXATTRAT}, -100, b".env", 0, None, 0)`,
    ];
    const access = [
      { kind: "protect", path: fixture.path(".git") },
      { kind: "deny", path: fixture.path(".env") },
    ];
    expect(await runStatements(fixture, statements, access)).toEqual(["ENOTTY", "ENOSYS", "ENOSYS"]);
  });

  test("a host file that a private one covers cannot be deleted or replaced", async () => {
    const fixture = createTestEnvironment();
    fixture.write({ covered: "host", other: "", "~/private": "" });
    const access = [{ kind: "private", path: fixture.path("covered"), source: fixture.path("~/private") }];
    await runStatements(fixture, ['os.rename("other", "covered")', 'os.unlink("covered")'], access);
    expect(fixture.read("covered")).toBe("host");
  });

  test("a symlink in a library directory leads to the copy that replaces its target", async () => {
    const fixture = createTestEnvironment();
    fixture.write({ copy: "redacted" });
    const findLink = "find /usr/share -type l -lname '/etc/*' -xtype f -print -quit";
    const link = execFileSync("sh", ["-c", findLink], { encoding: "utf8" }).trim() || "/etc/passwd";
    const path = execFileSync("realpath", [link], { encoding: "utf8" }).trim();
    const access = [{ kind: "support", path, source: fixture.path("copy"), isMask: true }];
    expect(await runCommand(fixture, ["cat", link], access)).toBe("redacted");
  });
});

test("a hook that may write the host's temporary directory finds no file of a sandbox there", async () => {
  const fixture = createProjectFixture({ "~/tmp/kept": "" });
  fixture.write({ ".claude/settings.json": createHooksConfig("PreToolUse", "find ~/tmp -mindepth 1 -printf %f >&2") });
  await fixture.trust(["write:~/tmp"]);
  const { stdout } = await fixture.cli(["fire", "PreToolUse", "--json"], { env: { TMPDIR: fixture.path("~/tmp") } });
  expect(JSON.parse(stdout).runs[0].stderr).toBe("kept");
});

test("a secret file that one hook writes is masked for a hook that runs beside it", async () => {
  const writer = `${waitInHook("started")}; echo PLANTED >web/.env; touch written; ${waitInHook("finished")}; cat web/.env >&2`;
  const reader = `touch started; ${waitInHook("written")}; cat web/.env >&2; touch finished`;
  const fixture = await createApprovedHookFixture([writer, reader], { files: { "web/index.js": "" } });
  expect((await fixture.fire()).runs.map(({ stderr }) => stderr)).toEqual([
    "PLANTED",
    "cat: web/.env: Permission denied",
  ]);
});

test("a directory that is named as if it were deleted cannot become a repository", async () => {
  const command = "mkdir 'a (deleted)'; cd a*; touch HEAD; touch config 2>/dev/null; ls >&2";
  expect(await getStderr(await createApprovedHookFixture(command))).toBe("HEAD");
});

test("a warm run executes a program that was created beside a masked file while it waited", async () => {
  const fixture = await createApprovedHookFixture("for path in */tool; do ! [ -e $path ] || $path; done", {
    files: { ".env": "" },
  });
  const hooks = fixture.open({ warm: true });
  await fireWarm(hooks, fixture.payload());
  fixture.write({ "bin/tool": "#!/bin/sh\necho ran >&2" });
  expect((await hooks.fire(fixture.payload())).runs[0].stderr).toBe("ran");
});

test("the verdict's run and the log name the back end", async () => {
  const fixture = await createApprovedHookFixture("true");
  expect((await fixture.fire()).runs).toMatchObject([{ backend: "landlock" }]);
  const entries = (await fixture.cli(["log", "--json"])).stdout.split("\n").map((line) => JSON.parse(line));
  expect(entries.find(({ type }) => type === "run").backend).toBe("landlock");
  expect((await fixture.cli(["log", "--verbose"])).stdout).toContain("sandbox: Landlock");
});
