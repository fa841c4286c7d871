import {
  copyFileSync,
  existsSync,
  globSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { createApprovedHookFixture, fireWarm } from "../support/hooks.ts";

const CACHES = "~/.local/state/hookcell/compiled";
const POLL = { interval: 200, timeout: 60_000 };

/** Each hook refuses with its library's word, and with whether both of its files came from the cache. */
const PYTHON = {
  name: "Python",
  command: "python3 hooks/guard.py",
  createFiles: (word) => ({
    "hooks/guard.py": `import gc, sys
compiled = []
sys.addaudithook(lambda event, args: event == "compile" and compiled.append(args[1]))
import library
# Python runs a cached script through this class.
is_cached = not compiled and any(type(value).__name__ == "ScriptRunner" for value in gc.get_objects())
print(library.WORD, "cached" if is_cached else "compiled", file=sys.stderr)
sys.exit(2)
`,
    "hooks/library.py": `WORD = "${word}"\n`,
  }),
};

/** Starts a second Node, whose debug output tells whether V8 accepted the cache. */
const createNodeCase = (name, extension, importLine, exportLine) => ({
  name,
  command: "node hooks/start.cjs",
  createFiles: (word) => ({
    "hooks/start.cjs": `const env = { ...process.env, NODE_DEBUG_NATIVE: "COMPILE_CACHE" };
const { stdout, stderr } = require("child_process").spawnSync(process.execPath, [__dirname + "/guard.${extension}"], { env });
const acceptedCount = String(stderr).match(/(guard|library)\\.${extension} was accepted/g)?.length;
console.error(String(stdout).trim(), acceptedCount === 2 ? "cached" : "compiled");
process.exit(2);`,
    [`hooks/guard.${extension}`]: `${importLine}; console.log(word);`,
    [`hooks/library.${extension}`]: `${exportLine} "${word}";`,
  }),
});

const CASES = [
  PYTHON,
  createNodeCase("CommonJS", "cjs", 'const word = require("./library.cjs")', "module.exports ="),
  createNodeCase("an ES module", "mjs", 'import word from "./library.mjs"', "export default"),
];

async function createCacheFixture(command, files, createEnv = (_fixture) => ({})) {
  const fixture = await createApprovedHookFixture(command, { files });
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...createEnv(fixture) };
  const hooks = fixture.open({ warm: true, env });
  const listCacheFiles = (pattern) =>
    globSync(`${fixture.path(CACHES)}/${pattern}`, { withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => `${parentPath}/${name}`);
  const getReason = async () => (await hooks.fire(fixture.payload())).runs[0].stderr;
  return {
    ...fixture,
    hooks,
    listCacheFiles,
    getReason,
    getColdReason: async () => (await fixture.fire({}, { env })).runs[0].stderr,
    waitForReason: (reason) => expect.poll(getReason, POLL).toBe(reason),
    async waitForBuild() {
      const hasBuild = (path) => JSON.parse(readFileSync(path, "utf8")).builds.length > 0;
      await expect.poll(() => getReason().then(() => listCacheFiles("*/index.json").some(hasBuild)), POLL).toBe(true);
    },
  };
}

describe.for(CASES)("the compile cache of $name", ({ command, createFiles }) => {
  async function createFilledFixture() {
    const fixture = await createCacheFixture(command, createFiles("one"));
    expect(await fixture.getReason()).toBe("one compiled");
    await fixture.waitForReason("one cached");
    return fixture;
  }

  test("runs the approved code after an edit and the new code after an approval, and is deleted with its snapshot", async () => {
    const fixture = await createFilledFixture();
    const [oldIndex] = fixture.listCacheFiles("*/index.json");
    fixture.write(createFiles("two"));
    expect([await fixture.getReason(), await fixture.getColdReason()]).toEqual(["one cached", "one cached"]);
    await fixture.hooks.close();
    await fixture.trust();
    expect(await fixture.getColdReason()).toBe("two compiled");
    await fixture.change("revoke");
    const oldSnapshots = JSON.parse(readFileSync(oldIndex, "utf8")).snapshots;
    for (const hash of oldSnapshots)
      await execa("touch", ["-d", "2 days ago", fixture.path(`${CACHES}/../code/${hash}`)]);
    await fixture.trust();
    expect(existsSync(fixture.path(`${CACHES}/../code/${oldSnapshots[0]}`))).toBe(false);
    expect(existsSync(dirname(oldIndex))).toBe(false);
    expect(fixture.listCacheFiles("*/index.json")).toHaveLength(1);
  });

  test("changes no result if it is corrupt, and fills again if it is missing", async () => {
    const fixture = await createFilledFixture();
    const corruptions = [
      (bytes) => Buffer.from(bytes.toString("latin1").replace(/(.*)one/s, "$1bad"), "latin1"),
      (bytes) => bytes.subarray(0, bytes.length / 2),
      () => "",
    ];
    for (const corrupt of corruptions) {
      for (const path of fixture.listCacheFiles("*/code/**")) writeFileSync(path, corrupt(readFileSync(path)));
      expect(await fixture.getColdReason()).toBe("one compiled");
    }
    writeFileSync(fixture.listCacheFiles("*/index.json")[0], '{"modules":7');
    await fixture.waitForReason("one cached");
    renameSync(fixture.path(CACHES), fixture.path("~/removed"));
    expect(await fixture.getReason()).toMatch(/^one /);
    await fixture.waitForReason("one cached");
  });
});

describe("a warm Node that compiles its hook before the event", () => {
  const RECORD_RUN = 'process.getBuiltinModule("fs").appendFileSync("runs", "x");';

  async function fireUntilPrecompiled(script, files) {
    const fixture = await createCacheFixture(`node hooks/${script}`, files);
    let eventCount = 0;
    const fireEvent = async () => {
      eventCount++;
      return (await fixture.hooks.fire(fixture.payload())).runs[0];
    };
    await expect.poll(() => fireEvent().then(() => fixture.listCacheFiles("*/code/node/*.json")), POLL).not.toEqual([]);
    // The process that serves the first of these may have started before the index existed.
    for (const _ of [1, 2]) await expect.poll(fireEvent, POLL).toMatchObject({ warm: true });
    const index = JSON.parse(readFileSync(fixture.listCacheFiles("*/code/node/*.json")[0], "utf8"));
    return { ...fixture, index, fireEvent, getEventCount: () => eventCount };
  }

  test.for([
    ["cjs", "scripts", 'require("./library.cjs"); console.error(require.main === module)'],
    ["mjs", "modules", 'import "./library.mjs"; console.error(import.meta.main)'],
  ])("runs a .%s file only for an event, and as the main module", async ([extension, listName, source]) => {
    const fixture = await fireUntilPrecompiled(`guard.${extension}`, {
      [`hooks/guard.${extension}`]: source,
      [`hooks/library.${extension}`]: RECORD_RUN,
    });
    expect(fixture.index[listName]).toContain(fixture.path(`hooks/guard.${extension}`));
    expect(await fixture.fireEvent()).toMatchObject({ stderr: "true" });
    await fixture.hooks.close();
    expect(fixture.read("runs")).toHaveLength(fixture.getEventCount());
  });

  test("reads an imported file that can change only at the event", async () => {
    const fixture = await fireUntilPrecompiled("guard.mjs", {
      "hooks/guard.mjs": 'import word from "../word.json" with { type: "json" }; console.error(word)',
      "word.json": '"one"',
    });
    fixture.write({ "word.json": '"two"' });
    expect(await fixture.fireEvent()).toMatchObject({ stderr: "two" });
  });
});

test("a planted .pyc never runs, before or after the cache fills", async () => {
  const fixture = await createCacheFixture(PYTHON.command, PYTHON.createFiles("one"));
  fixture.write(PYTHON.createFiles("planted"));
  await execa("/usr/bin/python3", ["-m", "compileall", "--invalidation-mode=unchecked-hash", fixture.path("hooks")]);
  fixture.write(PYTHON.createFiles("one"));
  await fixture.trust();
  expect(await fixture.getReason()).toBe("one compiled");
  await fixture.waitForReason("one cached");
});

test("a replaced interpreter gets its own bytecode", async () => {
  const fixture = await createCacheFixture(PYTHON.command, PYTHON.createFiles("one"), ({ home }) => ({
    PATH: `${home}/toolchain/bin:/usr/bin:/bin`,
  }));
  const path = fixture.path("~/toolchain/bin/python3");
  mkdirSync(dirname(path), { recursive: true });
  copyFileSync("/usr/bin/python3", path);
  await fixture.waitForReason("one cached");

  // Another build date changes sys.version, as a patch release does.
  const { stdout: version } = await execa(path, ["-c", "import sys; print(sys.version)"]);
  const binary = readFileSync(path);
  binary.write("99", binary.indexOf(/\d\d:\d\d:\d\d/.exec(version)[0]));
  rmSync(path);
  writeFileSync(path, binary, { mode: 0o755 });
  expect(await fixture.getColdReason()).toBe("one compiled");
  await expect.poll(() => fixture.getReason().then(fixture.getColdReason), POLL).toBe("one cached");
});

test("a run cannot write, add or delete an entry", async () => {
  const fixture = await createCacheFixture("python3 hooks/guard.py", {
    "hooks/guard.py": `import errno, glob, os, sys
def attempt(action, *args):
    try:
        action(*args)
    except OSError as error:
        return errno.errorcode[error.errno]
for entry in glob.glob("/run/hookcell/compiled/python/*")[:1]:
    print(attempt(open, entry, "w"), attempt(open, entry + "0", "w"), attempt(os.remove, entry), file=sys.stderr)
`,
  });
  await fixture.waitForReason("EROFS EROFS EROFS");
});

test("false reports make no code of the hook or the project run, in the compiler or before an event", async () => {
  const fixture = await createCacheFixture(
    "python3 hooks/guard.py",
    {
      "hooks/guard.py": `import os, sys
preloaded = [name for name in ("this", "planted", "unittest", "venv", "asyncio.__main__", "csv") if name in sys.modules]
for name in ("this", "planted", "unittest/__main__", "venv/__main__", "asyncio/__main__", "csv"):
    try:
        open("/missing/python3.11/%s.py" % name)
    except OSError:
        os.access("/run/hookcell/report/module/" + name, os.F_OK)
open("planted.py")
os.access("/run/hookcell/report/interpreter" + os.path.abspath("bin/python3"), os.F_OK)
print(*preloaded, file=sys.stderr)
`,
      "planted.py": "open('effect', 'w')",
      "bin/keep": "",
    },
    ({ project }) => ({ PATH: `/usr/bin:/bin:${project}/bin` }),
  );
  copyFileSync(realpathSync("/usr/bin/python3"), fixture.path("bin/python3"));
  await fixture.waitForReason("csv");
  await fixture.waitForBuild();
  await sleep(1000);
  const index = JSON.parse(readFileSync(fixture.listCacheFiles("*/index.json")[0], "utf8"));
  expect(index).toMatchObject({ files: [fixture.path("hooks/guard.py")], builds: [expect.any(String)] });
  expect(existsSync(fixture.path("effect"))).toBe(false);
});

test.for([
  ["py", "python3", "import os\nos.makedirs('/run/hookcell/compiled/executed')"],
  ["cjs", "node", "require('fs').mkdirSync('/run/hookcell/compiled/executed')"],
  ["mjs", "node", "import fs from 'fs'; fs.mkdirSync('/run/hookcell/compiled/executed')"],
])("the compiler does not run a .%s file", async ([extension, interpreter, code]) => {
  const fixture = await createCacheFixture(`${interpreter} hooks/guard.${extension}`, {
    [`hooks/guard.${extension}`]: code,
  });
  await fixture.waitForBuild();
  const entries = fixture.listCacheFiles("*/code/**").map((path) => readFileSync(path, "latin1"));
  expect(entries).toContainEqual(expect.stringContaining("compiled/executed"));
  expect(globSync(`${fixture.path(CACHES)}/*/code/executed`)).toEqual([]);
});

test.for([
  ["py", "python3", "import sys\nprint('csv' in sys.modules, file=sys.stderr)\n__import__('c' + 'sv')", "True"],
  ["cjs", "node", "console.error(process.moduleLoadList.includes('NativeModule zlib'));require('z'+'lib')", "true"],
  [
    "js",
    "node",
    "export{};console.error(process.moduleLoadList.includes('NativeModule zlib'));await import('z'+'lib')",
    "true",
  ],
])(
  "a warm interpreter preloads what a .%s script imported by a computed name",
  async ([extension, interpreter, code, expected]) => {
    const fixture = await createCacheFixture(`${interpreter} hooks/guard.${extension}`, {
      [`hooks/guard.${extension}`]: code,
    });
    expect(await fixture.getReason()).toMatch(/^false$/i);
    await fixture.waitForReason(expected);
  },
);

const PYTHON_SCRIPTS = Object.entries({
  "its globals, path and stack":
    "import sys, traceback\nprint(sys.argv, __name__, __file__, __spec__, __doc__, type(__loader__), sys.path, sorted(globals()), 'runpy' in sys.modules, traceback.format_stack(), file=sys.stderr)",
  "a traceback through a library": "import library\nlibrary.fail()",
  "a syntax error in a library": "import broken",
  "a compiler warning": "print(1 is 1, file=__import__('sys').stderr)",
  "StopIteration at the top level":
    "import sys\nsys.excepthook = lambda _, error, __: print(repr(error), file=sys.stderr)\nnext(iter([]))",
  "an exit handler that skips the shutdown":
    'import atexit, os, sys\natexit.register(os._exit, 0)\nprint(\'{"decision": "block", "reason": "no"}\')\nsys.exit()',
  "GeneratorExit at the top level": "raise GeneratorExit",
  "an exit code that a later one replaces":
    "import sys\ntry: sys.exit(0)\nexcept SystemExit: print('no', file=sys.stderr)\nraise SystemExit(2)",
  "an exit code that is out of range": "import sys\nprint('no', file=sys.stderr)\nsys.exit(258)",
  "a message as the exit code": "raise SystemExit('no')",
  "output from an exit handler and a thread":
    "import atexit, sys, threading\natexit.register(sys.stderr.write, 'last')\nthreading.Timer(0.05, sys.stderr.write, ['late ']).start()\nsys.exit(2)",
  "output that an unclosed file buffers": "out = open(2, 'w', closefd=False)\nout.write('no')\nraise SystemExit(2)",
  "output that the C library buffers":
    'import ctypes\nctypes.CDLL(None).printf(b\'{"decision": "block", "reason": "no"}\')',
  "a flush that fails": "import os\nprint('lost')\nos.close(1)",
  "regular expressions with flags, warnings and errors":
    "import re, sys\nWORD = r'(?P<word>a+)'\nprint(re.compile(WORD + '$', re.I | re.M), re.search(WORD, 'bAa', flags=re.I).groupdict(), re.sub(rb'a', b'c', b'aA', 0, re.I), file=sys.stderr)\nre.compile('[[a]')\nre.compile('(')",
  "a spawned worker":
    "import multiprocessing, sys\ndef work(): return 2\nif __name__ == '__main__':\n  with multiprocessing.get_context('spawn').Pool(1) as pool: sys.exit(pool.apply(work))",
});

// The way in which Python starts a script, and so `hookcell_script.py`, differs between versions.
const PYTHON_DIRECTORIES = ["/usr/bin", process.env.HOOKCELL_TEST_PYTHON_DIRECTORY].filter(Boolean);

describe.for(PYTHON_DIRECTORIES)("with the Python in %s", (directory) => {
  const createEnv = () => ({ PATH: `${directory}:/usr/bin:/bin` });

  test("a script and its library run from the cache", async () => {
    const fixture = await createCacheFixture(PYTHON.command, PYTHON.createFiles("one"), createEnv);
    await fixture.waitForReason("one cached");
  });

  test.for(PYTHON_SCRIPTS)("a cached script and a compiled one agree in %s", async ([, code]) => {
    const files = {
      "hooks/guard.py": code,
      "hooks/library.py": "def fail():\n  raise ValueError('no')",
      "hooks/broken.py": "def",
    };
    const fixture = await createCacheFixture("python3 hooks/guard.py one", files, createEnv);
    const summarize = ({ outcome, runs: [{ exitCode, stderr }] }) => ({ outcome, exitCode, stderr });
    const compiled = summarize(await fixture.hooks.fire(fixture.payload()));
    await fixture.waitForBuild();
    expect(summarize(await fireWarm(fixture.hooks, fixture.payload()))).toEqual(compiled);
    expect(await fixture.getColdReason()).toBe(compiled.stderr);
  });
});

test("a warm Python run finds the constant patterns of its code compiled, and none from an earlier event", async () => {
  const fixture = await createCacheFixture("python3 hooks/guard.py", {
    "hooks/guard.py": `import json, re, sys
COMMANDS = "|".join(("rm", "dd"))
def match_command(text): return re.search(rf"^({COMMANDS}) ", text, re.I)
print(*[key[1:] for key in re._cache if "dd" in key[1] or "Bash" in key[1]], file=sys.stderr)
re.compile(json.load(sys.stdin)["tool_name"])`,
  });
  await fixture.waitForReason("('^(rm|dd) ', 2)");
});
