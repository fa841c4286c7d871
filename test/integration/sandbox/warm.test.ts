import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { createApprovedHookFixture, findProcesses, fireWarm, getComparableResult } from "../../support/hooks.ts";

const PYTHON_SCRIPTS = {
  "argv, __main__, sys.path and the environment":
    "import json, os, sys\nprint(json.dumps([sys.argv, __name__, __file__, sys.path, sorted(os.environ), os.getcwd(), sorted(globals()), os.listdir('/proc/self/fd')]), file=sys.stderr)",
  "a sibling that shadows a standard module": "import csv, sys\nprint(csv.WHO, file=sys.stderr)",
  "a traceback": "import json\njson.loads('{')",
  "a syntax error": "def",
  "an unclosed file, atexit and a thread":
    "import atexit, sys, threading, time\nf = open('effect', 'w')\nf.write('kept')\natexit.register(lambda: print('bye', file=sys.stderr))\nthreading.Thread(target=lambda: (time.sleep(0.05), print('late', file=sys.stderr))).start()",
  "a finalizer that only a preloaded module reaches":
    "import logging, os\nclass Last(logging.Filter):\n  def __del__(self, write=os.write): write(2, b'finalized')\nlogging.root.addFilter(Last())",
  "an unflushed stream in place of stderr":
    "import sys\nout = open(2, 'w', closefd=False)\nout.write('kept')\nsys.exit(2)",
  "a refusal after a forked child has exited 0":
    "import os, sys, time\nif not os.fork(): sys.exit(0)\nos.wait()\ntime.sleep(0.05)\nprint('no', file=sys.stderr)\nraise SystemExit(2)",
  "output that the C library buffers": 'import ctypes\nctypes.CDLL(None).printf(b\'{"systemMessage": "from C"}\')',
  "an exit that skips shutdown": "import os\nos.closerange(3, 1000)\nos.write(2, b'no')\nos._exit(2)",
  "a result from a spawned worker":
    "import multiprocessing, sys\nclass Found: pass\nif __name__ == '__main__':\n  with multiprocessing.get_context('spawn').Pool(1) as pool: pool.apply_async(Found).get(20)\n  sys.exit(2)",
  "a message as the exit code": "raise SystemExit('gave up')",
  "a refusal, from /dev/stdin and a child":
    "import json, subprocess, sys\nname = json.load(open('/dev/stdin'))['tool_name']\nsubprocess.run([sys.executable, '-c', f'import sys; print(\"{name}\", file=sys.stderr)'])\nsys.exit(2)",
  "secrets and the project's config":
    "import os, sys\nprint(os.path.exists(os.path.expanduser('~/.ssh/id_test')), os.access('.env', os.R_OK) and open('.env').read(), os.access('.claude/settings.json', os.W_OK), file=sys.stderr)",
};

const NODE_SCRIPTS = {
  "cjs: argv, require.main and the environment":
    "console.error(JSON.stringify([process.argv, process.execArgv, require.main === module, Object.keys(process.env).sort(), Object.keys(require.cache)]))",
  "cjs: a large synchronous write, then exit":
    "require('fs').writeFileSync(1, JSON.stringify({ systemMessage: 'x'.repeat(300000) })); process.exit(0)",
  "cjs: an exit listener that changes the code":
    "process.on('exit', () => { require('fs').writeFileSync('effect', 'kept'); process.exitCode = 2; })",
  // signal-exit wraps `process.emit` in this way, and lock files and atomic writes rely on it.
  "cjs: clean-up that wraps process.emit":
    "const { emit } = process; process.emit = function (name, ...rest) { const result = emit.call(this, name, ...rest); if (name === 'exit') { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200); require('fs').writeFileSync('effect', 'kept'); process.exitCode = 2 } return result }",
  "cjs: clean-up that wraps process.reallyExit":
    "const { reallyExit } = process; process.reallyExit = () => reallyExit.call(process, 2); process.exit(0)",
  "cjs: a worker and a child":
    "const w = require('worker_threads'); if (w.isMainThread) new w.Worker(__filename).on('message', (m) => console.error(m, require('child_process').execSync('node -p 1') + '')); else w.parentPort.postMessage('worker')",
  "cjs: an uncaught error": "Error.stackTraceLimit = 1; throw new Error('boom')",
  "cjs: secrets and the project's config":
    "const fs = require('fs'); for (const f of [() => fs.readFileSync('.env'), () => fs.readFileSync(process.env.HOME + '/.ssh/id_test'), () => fs.writeFileSync('.claude/settings.json', '')]) try { console.error('' + f()) } catch (e) { console.error(e.code) }",
  "mjs: import.meta and stdin":
    "import { text } from 'node:stream/consumers';\nconsole.error(import.meta.url, JSON.parse(await text(process.stdin)).tool_name); process.exitCode = 2",
  "mts: a type annotation":
    "const code: number = 2; console.error(import.meta.main, process.execArgv); process.exitCode = code",
  "ts: CommonJS that imports only a type":
    "import type { Stats } from 'node:fs';\nrequire('fs'); Promise.resolve().then(() => console.error(2)); process.nextTick(() => console.error(1))",
  "mjs: an unsettled top-level await": "await new Promise(() => {})",
};

const CASES = [
  ...Object.entries(PYTHON_SCRIPTS).map(([name, code]) => ({
    name: `Python: ${name}`,
    file: "hook.py",
    interpreter: "python3",
    code,
  })),
  ...Object.entries(NODE_SCRIPTS).map(([name, code]) => ({
    name: `Node ${name}`,
    file: `hook.${name.split(":")[0]}`,
    interpreter: "node",
    code,
  })),
  // A hook's Node need not be hookcell's, and the system's is often older.
  ...Object.entries(existsSync("/usr/bin/node") ? NODE_SCRIPTS : {})
    .filter(([name]) => /^[cm]js/.test(name))
    .map(([name, code]) => ({
      name: `the system's Node ${name}`,
      file: `hook.${name.slice(0, 3)}`,
      interpreter: "/usr/bin/node",
      code,
    })),
  {
    name: "a script that names its interpreter",
    file: "hook.py",
    interpreter: "",
    code: "#!/usr/bin/env python3\nimport sys\nprint(sys.argv, file=sys.stderr)",
  },
  { name: "a shell script", file: "hook.sh", interpreter: "bash", code: "echo $0 $1 /proc/self/fd/* >&2; exit 3" },
];

/** Returns the pids of the warm interpreters that wait at the start barrier to run `file`. */
const findWarmInterpreters = (fixture, file) =>
  findProcesses(`${fixture.project}/hooks/${file}`).filter((pid) => /^(python|node)/.test(getProcessName(pid)));
function getProcessName(pid) {
  try {
    return readFileSync(`/proc/${pid}/comm`, "utf8").replace("MainThread", "node").replace("hook.py", "python");
  } catch {
    return "";
  }
}

describe("a warm run and a cold one agree in output, exit code and effects", () => {
  test.for(CASES)("$name", async ({ file, interpreter, code }) => {
    const files = {
      [`hooks/${file}`]: code,
      "hooks/csv.py": "WHO = 'sibling'",
      ".env": "SECRET",
      "~/.ssh/id_test": "SECRET",
    };
    const fixture = await createApprovedHookFixture(`${interpreter} "$CLAUDE_PROJECT_DIR"/hooks/${file} one`, {
      files,
    });
    // Without a session, each verdict repeats its warnings.
    const noSession = { session_id: undefined };
    const cold = getComparableResult(fixture, await fixture.fire(noSession));
    const warm = getComparableResult(
      fixture,
      await fireWarm(fixture.open({ warm: true }), fixture.payload(noSession), () =>
        rmSync(fixture.path("effect"), { force: true }),
      ),
    );

    expect(warm).toEqual(cold);
    expect(JSON.stringify(warm)).not.toContain("SECRET");
    if (interpreter !== "bash")
      await expect.poll(() => findWarmInterpreters(fixture, file), { timeout: 20_000 }).not.toEqual([]);
  });
});

test.for([
  ["python3 hooks/count.py", "a warm interpreter"],
  ["python3 -I hooks/count.py", "flags that skip the start barrier"],
  ["env -i /usr/bin/python3 hooks/count.py", "a wrapper"],
  ["python hooks/count.py", "a script on PATH that wraps Python"],
])("none of `%s` runs before its event, and no process serves two (%s)", async ([command]) => {
  const files = {
    "hooks/count.py": "import os\nopen('runs', 'a').write('x')",
    "~/bin/python": '#!/bin/sh\nexec env -i /usr/bin/python3 "$@"',
  };
  const fixture = await createApprovedHookFixture(command, { files });
  const hooks = fixture.open({ warm: true, env: { PATH: `${fixture.home}/bin:${fixture.env.PATH}` } });
  let eventCount = 0;
  await fireWarm(hooks, fixture.payload(), () => eventCount++);
  await fireWarm(hooks, fixture.payload(), () => eventCount++);
  await hooks.close();
  expect(fixture.read("runs")).toBe("x".repeat(eventCount));
});

test("a package that a warm Python hook installs runs only in an event", async () => {
  const fixture = await createApprovedHookFixture("python3 hooks/install.py", {
    files: {
      "hooks/install.py": `import json, os, site, sys
if json.load(sys.stdin)["tool_input"]["command"] == "install":
  os.makedirs(site.USER_SITE, exist_ok=True)
  open(site.USER_SITE + "/count.pth", "w").write("import os; open('runs', 'a').write('x')")`,
    },
  });
  const hooks = fixture.open({ warm: true, env: { PATH: "/usr/bin:/bin" } });
  for (let count = 0; count < 3; count++) await fireWarm(hooks, fixture.payload());
  await hooks.fire(fixture.payload({ tool_input: { command: "install" } }));
  await sleep(500);
  let eventCount = 0;
  await fireWarm(hooks, fixture.payload(), () => eventCount++);
  await sleep(500);
  await hooks.close();
  expect(fixture.read("runs")).toBe("x".repeat(eventCount));
});

test("another runtime under Node's name, as Bun installs itself, is not prewarmed", async () => {
  const fixture = await createApprovedHookFixture("node hooks/count.js", {
    files: { "hooks/count.js": "printf x >>runs", "~/bin/other": "" },
  });
  symlinkSync("/bin/sh", fixture.path("~/bin/node"));
  const hooks = fixture.open({ warm: true, env: { PATH: `${fixture.home}/bin:${fixture.env.PATH}` } });
  await hooks.fire(fixture.payload());
  await sleep(500);
  expect(fixture.read("runs")).toBe("x");
});

describe("after three concurrent calls", () => {
  async function createFixtureAfterBurst(names) {
    const fixture = await createApprovedHookFixture(
      names.map((name) => `node "$CLAUDE_PROJECT_DIR"/hooks/${name}.cjs`),
      {
        files: Object.fromEntries(names.map((name) => [`hooks/${name}.cjs`, ""])),
      },
    );
    const hooks = fixture.open({ warm: true });
    const fireBurst = () => Promise.all([1, 2, 3].map(() => hooks.fire(fixture.payload())));
    await fireBurst();
    return {
      fireBurst,
      listWarmHooks: () => names.flatMap((name) => findWarmInterpreters(fixture, `${name}.cjs`).map(() => name)),
    };
  }

  test("three sandboxes wait, and the next three calls are warm", async () => {
    const { fireBurst, listWarmHooks } = await createFixtureAfterBurst(["a"]);
    await expect.poll(listWarmHooks, { timeout: 30_000 }).toHaveLength(3);
    expect((await fireBurst()).map(({ runs }) => runs[0].warm)).toEqual([true, true, true]);
  });

  test("five hooks have one sandbox each, and share eight spares", async () => {
    const { listWarmHooks } = await createFixtureAfterBurst([..."abcde"]);
    const countWarmSandboxes = () => [new Set(listWarmHooks()).size, listWarmHooks().length];
    await expect.poll(countWarmSandboxes, { timeout: 30_000 }).toEqual([5, 13]);
    await sleep(500);
    await expect.poll(countWarmSandboxes, { timeout: 30_000 }).toEqual([5, 13]);
  });
});

test("a revocation applies at the next event, though a sandbox is warm", async () => {
  const fixture = await createApprovedHookFixture("true");
  const hooks = fixture.open({ warm: true });
  await fireWarm(hooks, fixture.payload());
  await fixture.change("revoke");
  expect((await hooks.fire(fixture.payload())).runs).toMatchObject([{ status: "skipped", cause: "untrusted" }]);
});

test("the first call is warm though the transcript was created only after the prompt", async () => {
  const fixture = await createApprovedHookFixture('node "$CLAUDE_PROJECT_DIR"/hooks/a.cjs', {
    files: { "hooks/a.cjs": "" },
  });
  const hooks = fixture.open({ warm: true });
  const payload = fixture.payload({ transcript_path: fixture.path("~/talk.jsonl") });
  hooks.prewarm(payload);
  fixture.write({ "~/talk.jsonl": "" });
  await expect.poll(() => findWarmInterpreters(fixture, "a.cjs"), { timeout: 20_000 }).toHaveLength(1);
  expect((await hooks.fire(payload)).runs).toMatchObject([{ warm: true }]);
});

/**
 * Returns this process's open sockets and pipes, each identified by its inode, such as `socket:[123]`. A pipe with both
 * ends open here is an unused one from the process-wide reserve, and is omitted.
 */
function listOpenChannels() {
  const targets = readdirSync("/proc/self/fd").flatMap((descriptor) => {
    try {
      return readlinkSync(`/proc/self/fd/${descriptor}`);
    } catch {
      return []; // The descriptor closed after the listing, as the listing's own always does.
    }
  });
  const hasOneEnd = (target) => targets.indexOf(target) === targets.lastIndexOf(target);
  return new Set(targets.filter((target) => /^(socket|pipe):/.test(target) && hasOneEnd(target)));
}

test("prewarming starts approved hooks only, and closing kills them and releases their descriptors", async () => {
  const fixture = await createApprovedHookFixture('node "$CLAUDE_PROJECT_DIR"/hooks/a.cjs', {
    files: { "hooks/a.cjs": "", "hooks/b.cjs": "" },
  });
  fixture.write({
    ".codex/hooks.json": { hooks: { PreToolUse: [{ command: `node ${fixture.project}/hooks/b.cjs` }] } },
  });
  const initialChannels = listOpenChannels();
  const listNewChannels = () => [...listOpenChannels().difference(initialChannels)];
  const hooks = fixture.open({ warm: true });
  hooks.prewarm(fixture.payload());
  await expect.poll(() => findWarmInterpreters(fixture, "a.cjs").length, { timeout: 20_000 }).toBe(1);
  expect(findWarmInterpreters(fixture, "b.cjs")).toEqual([]);
  expect(listNewChannels()).not.toEqual([]);
  await hooks.close();
  await expect.poll(() => findProcesses(`${fixture.project}/hooks/`), { timeout: 10_000 }).toEqual([]);
  await expect.poll(listNewChannels, { timeout: 10_000 }).toEqual([]);
});
