import { once } from "node:events";
import { chownSync, existsSync, readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Recorder } from "../../../hooks/sandbox/observer/recorder.ts";
import { withProxy } from "../../../hooks/sandbox/proxy.ts";
import { runInSandbox } from "../../../hooks/sandbox/run.ts";
import { SandboxProcess } from "../../../hooks/sandbox/sandbox-process.ts";
import { WAIT_AT_BARRIER } from "../../../hooks/sandbox/start-barrier.ts";
import { BACKEND } from "../../support/backend.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { requireRoot } from "../../support/prerequisites.ts";

const RUN_OPTIONS = { timeoutMs: 60_000, outputBytes: 65_536 };

/** An observed sandbox with a writable project, whose only DNS server is its own loopback address. */
function createObservedFixture(files = {}) {
  const fixture = createTestEnvironment();
  fixture.write({ "~/resolv.conf": "nameserver 127.0.0.1\noptions attempts:1\n", ...files });
  const createSpec = (command, overrides = {}) => ({
    argv: typeof command === "string" ? ["/bin/sh", "-c", command] : command,
    cwd: fixture.project,
    env: { PATH: "/usr/bin:/bin" },
    access: [
      { kind: "write", path: fixture.project },
      { kind: "support", path: "/etc/resolv.conf", source: fixture.path("~/resolv.conf") },
    ],
    network: "none",
    observe: true,
    backend: BACKEND,
    heapBytes: 2 ** 30,
    ...overrides,
  });
  return {
    ...fixture,
    createSpec,
    run: (command, overrides?) => runInSandbox(createSpec(command, overrides), RUN_OPTIONS),
    /** Returns the attempts below the fixture's HOME, as `OPERATION PATH` relative to the project or to `~`. */
    listAttempts: ({ observation }) =>
      observation.paths
        .filter(({ path }) => path.startsWith(`${fixture.home}/`) && path !== fixture.project)
        .map(
          ({ operation, path }) => `${operation} ${path.replace(`${fixture.project}/`, "").replace(fixture.home, "~")}`,
        ),
  };
}

const runPython = (...lines) => ["/usr/bin/python3", "-I", "-S", "-c", lines.join("\n")];

/** Returns a server that counts its connections in `connectionCount`. */
async function startListener(...listenArgs) {
  const server = Object.assign(createServer(), { connectionCount: 0 });
  server.on("connection", (socket) => {
    server.connectionCount++;
    socket.end("HTTP/1.0 200 OK\r\n\r\nreached");
  });
  onTestFinished(() => void server.close());
  await once(server.listen(...listenArgs), "listening");
  return server;
}

describe("paths", () => {
  test("each kind of call is recorded once, whether or not it succeeds", async () => {
    const fixture = createObservedFixture({ "sub/file": "" });
    const calls = {
      "open('read')": ["read read"],
      "open('append', 'a')": ["write append"],
      "open('update', 'r+')": ["read update", "write update"],
      "os.open('handle', os.O_PATH)": ["stat handle"],
      "os.stat('stat'), os.stat('stat')": ["stat stat"],
      "os.access('access', os.R_OK)": ["stat access"],
      "os.readlink('readlink')": ["lstat readlink"],
      "os.execv('program', ['program'])": ["execute program"],
      "os.mkdir('mkdir')": ["write mkdir"],
      "os.mkfifo('fifo')": ["write fifo"],
      "os.rename('old', 'new', src_dir_fd=sub)": ["write sub/old", "write new"],
      "os.link('source', 'link')": ["read source", "write link"],
      "os.symlink('target', 'symlink', dir_fd=sub)": ["write sub/symlink"],
      "os.unlink('unlink', dir_fd=sub)": ["write sub/unlink"],
      "os.chmod('chmod', 0o600)": ["write chmod"],
      "os.utime('utime')": ["write utime"],
      "os.truncate('truncate', 0)": ["write truncate"],
      "os.fstat(sub), os.stat('')": [],
      [`open('${"long/".repeat(100)}é')`]: [`read ${"long/".repeat(100)}é`],
      "os.chdir('sub'), open('./after//chdir/')": ["stat sub", "read sub/after/chdir"],
    };
    const statements = Object.keys(calls).map((call) => `try: ${call}\nexcept OSError: pass`);
    const result = await fixture.run(runPython("import os", "sub = os.open('sub', os.O_RDONLY)", ...statements));

    expect(result).toMatchObject({ kind: "exited", code: 0, stderr: "" });
    expect(fixture.listAttempts(result)).toEqual(["read sub", ...Object.values(calls).flat()]);
    expect(existsSync(fixture.path("mkdir"))).toBe(true);
  });

  test("`..` after a symlink leads to the parent of its target", async () => {
    const fixture = createObservedFixture({ "dotfiles/hooks/guard": "" });
    symlinkSync(fixture.path("dotfiles/hooks"), fixture.path("hooks"));
    const result = await fixture.run("test -f hooks/../rules; test -f missing/../other");
    expect(fixture.listAttempts(result)).toEqual(["stat dotfiles/rules", "stat other"]);
  });

  test("what a warm process does before the event is not recorded", async () => {
    const fixture = createObservedFixture();
    const spec = fixture.createSpec(`test -f before; ${WAIT_AT_BARRIER} test -f after`);
    const sandbox = await SandboxProcess.prepare(spec, { implementsBarrier: true });
    expect(fixture.listAttempts(await runInSandbox(spec, RUN_OPTIONS, sandbox))).toEqual(["stat after"]);
  });

  test("past the size limit, the observation is marked as truncated and the run continues", async () => {
    const { observation, stdout } = await createObservedFixture().run(
      runPython("import os", "for i in range(2200): os.path.exists('/%04000d' % i)", "print('done')"),
    );
    expect([stdout, observation.isTruncated]).toEqual(["done\n", true]);
    expect(observation.paths.length).toBeLessThan(2200);
  });
});

describe.for(["none", "loopback", "host"])("with the network %s", (network) => {
  test("connections are recorded, and have the same result as in an unobserved run", async () => {
    const fixture = createObservedFixture();
    const [tcp, unix] = [await startListener(0, "127.0.0.1"), await startListener(fixture.path("host.sock"))];
    const { port } = tcp.address();
    const command = runPython(
      "from socket import *",
      `for family, address in (AF_INET, ('127.0.0.1', ${port})), (AF_UNIX, 'host.sock'):`,
      "  try: client = socket(family); client.connect(address); print(client.recv(99))",
      "  except OSError as error: print(error.errno)",
    );
    const [observed, unobserved] = await Promise.all(
      [true, false].map((observe) => fixture.run(command, { network, observe })),
    );

    expect(observed.observation.connections).toEqual([
      { kind: "ip", address: "127.0.0.1", port },
      { kind: "unix", path: fixture.path("host.sock") },
    ]);
    expect(observed.stdout).toBe(unobserved.stdout);
    expect(unobserved).not.toHaveProperty("observation");
    expect([tcp.connectionCount, unix.connectionCount]).toEqual([network === "host" ? 2 : 0, 0]);
  });
});

test.for(["none", "loopback"])(
  "with the network %s, a hostname and a datagram's address are recorded",
  async (network) => {
    const { observation, stdout } = await createObservedFixture().run(
      runPython(
        "from socket import *",
        "server = socket(AF_INET, SOCK_DGRAM); server.bind(('127.0.0.1', 4000))",
        "socket(AF_INET, SOCK_DGRAM).sendto(b'metric', ('127.0.0.1', 4000))",
        "try: getaddrinfo(b'Rules.invalid.', 443)",
        "except gaierror: print('unresolved')",
        "print('connected' if socket().connect_ex(('127.0.0.1', 53)) == 0 else 'refused')",
      ),
      { network },
    );
    expect(stdout).toBe("unresolved\nrefused\n");
    expect(observation.connections).toContainEqual({ kind: "lookup", hostname: "rules.invalid" });
    expect(observation.connections).toContainEqual({ kind: "ip", address: "127.0.0.1", port: 4000 });
  },
);

test("an observed run reaches a granted host through the proxy", async () => {
  const host = `localhost:${(await startListener(0, "127.0.0.1")).address().port}`;
  const spec = withProxy(createObservedFixture().createSpec(`curl -sS http://${host}`), [host]);
  const { stdout, observation } = await runInSandbox(spec, RUN_OPTIONS);
  expect(stdout).toBe("reached");
  expect(observation.connections).toContainEqual({ kind: "ip", address: "127.0.0.1", port: 3128 });
});

describe("descendants", () => {
  test("one that is left running is reported and killed", async () => {
    const fixture = createObservedFixture();
    // Until it executes `sleep`, the child has the shell's arguments, one of which also starts with "sleep".
    const result = await fixture.run("sleep 600 & until grep -qzx 600 /proc/$!/cmdline; do :; done");
    expect(result).toMatchObject({ code: 0, observation: { killedCommands: ["sleep 600"] } });
  });

  test("one that exits at the end of the command's output is not reported", async () => {
    const script =
      "mkfifo pipe; (echo >ready; while read -r _; do :; done) <pipe & exec >pipe; until test -s ready; do :; done";
    expect(await createObservedFixture().run(script)).toMatchObject({ code: 0, observation: { killedCommands: [] } });
  });

  test("a run with `background` is not observed, so its descendants can still open files afterwards", async () => {
    const fixture = createObservedFixture();
    const result = await fixture.run("timeout 60 sh -c 'until test -f go; do sleep 0.02; done; touch done' &", {
      background: true,
    });
    fixture.write({ go: "" });
    expect(result).not.toHaveProperty("observation");
    await expect.poll(() => existsSync(fixture.path("done")), { timeout: 30_000 }).toBe(true);
  });

  test("their exits do not interrupt the shell's calls", async () => {
    const script =
      "for i in $(seq 60); do : & for j in 1 2 3 4 5; do test -d /usr || echo interrupted; done; done; wait";
    expect(await createObservedFixture().run(script)).toMatchObject({ code: 0, stdout: "", stderr: "" });
  });
});

test("the command's environment, descriptors and exit code are those of an unobserved run", async () => {
  const fixture = createObservedFixture();
  const env = { PATH: "/usr/bin:/bin", PERL5OPT: "-Mmissing", LC_NAME: "xx_YY", _UNDERSCORE: "a=b" };
  const [{ observation, ...observed }, unobserved] = await Promise.all(
    [true, false].map((observe) => fixture.run("env | sort; ls /proc/self/fd; kill -USR1 $$", { env, observe })),
  );
  expect(observation).toBeDefined();
  expect(observed).toEqual({ ...unobserved, code: 138 });
});

test("as root, a run in another user's project is observed", async (context) => {
  requireRoot(context);
  const fixture = createObservedFixture();
  chownSync(fixture.project, 1234, 1234);
  const result = await fixture.run("echo >created; cat /proc/self/uid_map");
  expect(result.stdout).toContain("1234");
  expect(fixture.listAttempts(result)).toEqual(["write created"]);
});

test("a run fails if its observer does, even if the command ignores errors", async () => {
  const spy = vi.spyOn(Recorder.prototype, "addPath").mockImplementation(() => {
    throw new RangeError("Set maximum size exceeded");
  });
  onTestFinished(() => spy.mockRestore());
  expect(await createObservedFixture().run("cat rules 2>/dev/null; exit 0")).toMatchObject({
    kind: "no-sandbox",
    why: "The sandbox's supervisor failed: Set maximum size exceeded.",
  });
});

test("a sandbox that calls without pause does not block another, and neither leaks a descriptor", async () => {
  const fixture = createObservedFixture();
  const countDescriptors = () => readdirSync("/proc/self/fd").filter((fd) => isSocketOrListener(fd)).length;
  await fixture.run(":");
  await new Promise(setImmediate);
  const initialCount = countDescriptors();
  const results = await Promise.all([
    fixture.run("touch started; until test -f finished; do :; done"),
    fixture.run("until test -f started; do :; done; touch finished"),
  ]);
  expect(results).toMatchObject([{ code: 0 }, { code: 0 }]);
  await expect.poll(countDescriptors, { timeout: 30_000 }).toBeLessThanOrEqual(initialCount);
});

function isSocketOrListener(fd) {
  return existsSync(`/proc/self/fd/${fd}`) && /^socket:|seccomp/.test(readlinkSync(`/proc/self/fd/${fd}`));
}
