import { existsSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createApprovedHookFixture, findProcesses, fireWarm } from "../support/hooks.ts";
import { requireProgram } from "../support/prerequisites.ts";

const HOOKS = '"$CLAUDE_PROJECT_DIR"/hooks';
/** Without a session, each verdict repeats its warnings. */
const NO_SESSION = { session_id: undefined };

// Each script first records in `kinds` whether its interpreter was preloaded.
const PYTHON_HEADER = `import gc, json, os, signal, sys, time
with open("kinds", "a") as file: file.write("warm " if gc.get_freeze_count() > 1000 else "cold ")
`;
const NODE_HEADER = `const fs = process.getBuiltinModule("fs");
fs.appendFileSync("kinds", process.listenerCount("exit") ? "warm " : "cold ");
`;
const PYTHON_STATE = `print(json.dumps([sys.argv, sys.orig_argv, sys.executable, sys.path, list(sys.flags), os.getcwd(), sorted(os.environ.items()), os.listdir("/proc/self/fd"), sys.stdin.read()]), file=sys.stderr)`;
const NODE_STATE = `console.error(JSON.stringify([process.argv, process.execArgv, process.cwd(), Object.entries(process.env).sort(), fs.readFileSync(0, "utf8")]))`;

/** Verdicts keep only the end of stderr, so a case that prints much redirects it to the file `effect`. */
const createWrapperCase = (wrapper, script, expectedKinds = "warm ") => ({
  command: `bash ${HOOKS}/run.sh`,
  files: {
    "hooks/run.sh": wrapper.replaceAll(/\bPY\b/g, `python3 ${HOOKS}/a.py`).replaceAll("JS", `node ${HOOKS}/a.js`),
  },
  script,
  expectedKinds,
});
const createParentCase = (parent, script, expectedKinds = "warm ") => ({
  command: `node ${HOOKS}/parent.js`,
  files: {
    "hooks/parent.js": `const { spawn, spawnSync } = require("child_process"); const script = require.resolve("./a.js");\n${parent}`,
  },
  script,
  expectedKinds,
});
const WAIT_UNTIL_STARTED = "until [ -s effect ]; do sleep 0.01; done";
const PYTHON_MARK_STARTED = 'with open("effect", "w") as file: file.write("started")\n';

const CASES = {
  "Python: arguments, variables and streams": createWrapperCase(
    "export ADDED='a=b\nc'; unset USER; exec PY one '' 'é two' 2>effect",
    PYTHON_STATE,
  ),
  "Python: a version probe, and startup variables": createWrapperCase(
    `export PYTHONUTF8=1; v=$(PYTHONSAFEPATH=1 python3 -c '${PYTHON_HEADER}print(sys.argv, sys.flags)' x); echo "$v" | PY 2>effect`,
    PYTHON_STATE,
    "warm warm ",
  ),
  "Python: code on standard input": createWrapperCase(
    `python3 - one 2>effect <<'END'\n${PYTHON_HEADER}${PYTHON_STATE}\nEND`,
    "",
  ),
  "Python: seekable streams": createWrapperCase(
    "echo abcdef >input; { echo first; PY; echo last; } <input >effect",
    "sys.stdin.seek(2); print(sys.stdin.read(), sys.stdout.tell(), sys.stdout, sys.stdout.buffer)",
  ),
  "Python: a traceback and an exit code": createWrapperCase("PY; echo $? >effect; exit 2", "json.loads('{')"),
  "Python: the parent's id": createWrapperCase("PY $$; exit $?", "sys.exit(2 * (os.getppid() == int(sys.argv[1])))"),
  "Python: death by a signal": createWrapperCase(
    "exec 2>/dev/null; PY; echo $? >effect",
    "os.kill(os.getpid(), signal.SIGUSR1); time.sleep(30)",
  ),
  "Python: a signal that it handles": createWrapperCase(
    `(${WAIT_UNTIL_STARTED}; kill -TERM $$) & exec PY`,
    `signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))\n${PYTHON_MARK_STARTED}time.sleep(30)`,
  ),
  "Python: SIGKILL closes its output": createWrapperCase(
    `exec 2>/dev/null; ( (${WAIT_UNTIL_STARTED}; kill -KILL $(cat pid)) & echo $BASHPID >pid; exec PY) | cat; echo \${PIPESTATUS} >effect`,
    `${PYTHON_MARK_STARTED}time.sleep(600)`,
  ),
  "Python: concurrent starts": createWrapperCase(
    "PY | PY | PY; tr ' ' '\\n' <kinds | sort | xargs >sorted; mv sorted kinds",
    "print(sys.stdin.read(), file=sys.stdout)",
    "cold cold warm\n",
  ),
  "Python: a second start is real": createWrapperCase("PY; PY", "print(1, file=sys.stderr)", "warm cold "),
  "Python: a further descriptor": createWrapperCase("PY 5>effect", "os.write(5, b'five')", "cold "),
  "Python: another umask": createWrapperCase("umask 077; PY", "print(os.umask(0), file=sys.stderr)", "cold "),
  "Python: another limit": createWrapperCase("ulimit -n 300; PY 2>effect", PYTHON_STATE, "cold "),
  "Python: another time zone": createWrapperCase("TZ=AAA-3 PY", "print(time.tzname, file=sys.stderr)", "cold "),
  "Python: an ignored signal": createWrapperCase(
    "trap '' HUP; PY",
    "print(signal.getsignal(1), file=sys.stderr)",
    "cold ",
  ),
  "Python: another process group": createWrapperCase("timeout 60 PY", "sys.exit(2)", "cold "),
  "Python: a closed stream": createWrapperCase("PY <&-", "print(sys.stdin, file=sys.stderr)", "cold "),
  "Node: arguments, variables and streams": createWrapperCase("ADDED=1 JS --one é 2>effect; exit 2", NODE_STATE),
  "Node: a stream is blocking again afterwards": createWrapperCase(
    "{ JS; grep flags /proc/self/fdinfo/1; } | cat >effect",
    "console.log('first')",
  ),
  "Node: an ES module": {
    command: `true; node ${HOOKS}/b.mjs one 2>effect`,
    files: { "hooks/b.mjs": NODE_HEADER + NODE_STATE },
    expectedKinds: "warm ",
  },
  "Node: a compound command": {
    command: `command -v node >/dev/null || exit 0; node ${HOOKS}/a.js 2>effect`,
    script: NODE_STATE,
    expectedKinds: "warm ",
  },
  "Node: spawnSync": createParentCase(
    `const { pid, ...result } = spawnSync(process.execPath, [script, "one"], { input: "text", encoding: "utf8", env: { ...process.env, ADDED: "1" } });
require("fs").writeFileSync("effect", JSON.stringify([result, Object.keys(process.env).sort()]))`,
    `${NODE_STATE}; process.exitCode = 3`,
  ),
  "Node: spawn and kill": createParentCase(
    `const child = spawn("node", [script]);
child.stdout.once("data", (ppid) => { console.error(Number(ppid) === process.pid); child.kill("SIGKILL"); });
child.on("close", (...status) => console.error(status, child.spawnfile, child.spawnargs));`,
    "process.stdout.write(String(process.ppid)); setTimeout(() => {}, 600_000)",
  ),
  "Node: a detached child, whose group is killed": createParentCase(
    `const child = spawn("node", [script], { detached: true });
child.stdout.once("data", (text) => { console.error(String(text)); process.kill(-child.pid, "SIGKILL"); });
child.on("close", console.error);`,
    `require("child_process").spawn("sleep", ["600"], { stdio: "inherit" });
const [pid, , , , groupId, sessionId] = fs.readFileSync("/proc/self/stat", "utf8").split(" ");
process.stdout.write(String([pid === groupId, pid === sessionId]))`,
  ),
  "Node: an IPC channel": createParentCase(
    'require("child_process").fork(script).on("message", console.error)',
    'process.send("message")',
    "cold ",
  ),
  "Node: inline code that starts a script": {
    command: `node -e "console.error(process.argv.slice(2), require('child_process').execFileSync(process.execPath, [process.argv[1]]) + '')" ${HOOKS}/a.js one`,
    script: "console.log('child')",
    expectedKinds: "warm ",
  },
  "Node: inline code": {
    command: `node -e '${NODE_HEADER}${NODE_STATE.replace("Object.entries", "Object.keys")}' one`,
    expectedKinds: "warm ",
  },
  "Python: inline code": {
    command: `python3 -c '${PYTHON_HEADER}print(sys.argv, sys.path, file=sys.stderr); sys.exit(2)' one`,
    expectedKinds: "warm ",
  },
};

async function compareWarmWithCold(fixture, expectedKinds, env = {}) {
  async function fireEvent(fire) {
    for (const name of ["effect", "kinds"]) rmSync(fixture.path(name), { force: true });
    const { runs, ...verdict } = await fire();
    const [{ durationMs, warm, ...run }] = runs;
    const effect = existsSync(fixture.path("effect")) && fixture.read("effect");
    return { warm, kinds: fixture.read("kinds"), result: { verdict, run, effect } };
  }
  const hooks = fixture.open({ warm: true, env });
  const fire = () => hooks.fire(fixture.payload(NO_SESSION));
  const cold = await fireEvent(fire);
  expect(cold).toMatchObject({ warm: false, kinds: expectedKinds.replaceAll("warm", "cold") });
  let latest;
  await expect
    .poll(async () => (latest = await fireEvent(fire)), { interval: 200, timeout: 20_000 })
    .toMatchObject({ warm: true, kinds: expectedKinds });
  expect(latest.result).toEqual(cold.result);
  return hooks;
}

/** A version manager's shim would hide the interpreter's own variables. */
const SEARCH_PATH = `${process.execPath.replace(/\/node$/, "")}:/usr/bin:/bin`;

describe("an interpreter that the hook starts behaves as in a cold run", () => {
  test.for(Object.keys(CASES))("%s", async (name) => {
    const { command, files, script = "", expectedKinds } = CASES[name];
    const fixture = await createApprovedHookFixture(command, {
      files: { "hooks/a.py": PYTHON_HEADER + script, "hooks/a.js": NODE_HEADER + script, ...files },
    });
    await compareWarmWithCold(fixture, expectedKinds, { PATH: SEARCH_PATH });
  });
});

test("a standby runs nothing before its event, serves one event, and ends with the session", async () => {
  const fixture = await createApprovedHookFixture(`true; python3 ${HOOKS}/a.py`, {
    files: { "hooks/a.py": `${PYTHON_HEADER}sys.exit(2 * hasattr(json, "is_used") or setattr(json, "is_used", 1))` },
  });
  const hooks = await compareWarmWithCold(fixture, "warm ", { PATH: SEARCH_PATH });
  const findStandbys = () => findProcesses(`python3\0${fixture.project}/hooks/a.py`);
  await expect.poll(findStandbys, { timeout: 20_000 }).not.toEqual([]);
  expect(fixture.read("kinds")).toBe("warm ");
  expect((await hooks.fire(fixture.payload())).runs).toMatchObject([{ warm: true, exitCode: 0 }]);
  await hooks.close();
  expect(fixture.read("kinds")).toBe("warm warm ");
  await expect.poll(findStandbys, { timeout: 20_000 }).toEqual([]);
});

test("a standby also serves a run that is not observed", async () => {
  const fixture = await createApprovedHookFixture(`true; python3 ${HOOKS}/a.py`, {
    event: "PostToolUse",
    files: { "hooks/a.py": PYTHON_HEADER },
  });
  const hooks = fixture.open({ warm: true, env: { PATH: SEARCH_PATH } });
  const payload = fixture.payload({ hook_event_name: "PostToolUse", tool_response: {} });
  // Only the first three clean runs are observed.
  for (let runCount = 0; runCount < 4; runCount++) await hooks.fire(payload);
  const { runs } = await fireWarm(hooks, payload, () => rmSync(fixture.path("kinds")));
  expect([runs[0].exitCode, fixture.read("kinds")]).toEqual([0, "warm "]);
});

test.for([
  ["a program that the hook wrote", 'mkdir -p /tmp/bin; cp /usr/bin/python3 /tmp/bin; python3 "${0%/*}"/a.py'],
  ["a script that the hook wrote", 'cp "${0%/*}"/a.py /tmp/a.py; python3 /tmp/a.py'],
  ["code that contains the event", 'python3 -c "$(cat "${0%/*}"/a.py) # $(cat)"'],
])("%s gets no standby", async ([, wrapper]) => {
  const fixture = await createApprovedHookFixture(`bash ${HOOKS}/run.sh`, {
    files: { "hooks/run.sh": wrapper, "hooks/a.py": PYTHON_HEADER },
  });
  await compareWarmWithCold(fixture, "cold ", { PATH: `/tmp/bin:${SEARCH_PATH}` });
});

describe("uv run", () => {
  const METADATA = '# /// script\n# requires-python = ">=3.8"\n# dependencies = []\n# ///\n';
  const PRINT_STATE = `print(sys.version, sys.argv, [path for path in sys.path if "packages" not in path], sys.stdin.read(), file=sys.stderr); sys.exit(2)`;

  test.for([
    ["a script without dependencies", `uv run ${HOOKS}/a.py one`, METADATA, PRINT_STATE, "warm "],
    [
      "a script that requires only a version",
      `uv run ${HOOKS}/a.py`,
      METADATA.replace(/# dep.*\n/, ""),
      PRINT_STATE,
      "warm ",
    ],
    ["a shebang", `${HOOKS}/a.py`, "#!/usr/bin/env -S uv run --script\n# /// script\n# ///\n", PRINT_STATE, "warm "],
    ["a script that reads its environment's path", `uv run ${HOOKS}/a.py`, METADATA, "sys.prefix", "cold "],
    ["a script without metadata", `uv run ${HOOKS}/a.py`, "", PRINT_STATE, "cold "],
  ])("%s behaves as in a cold run", async ([, command, header, script, expectedKinds], context) => {
    const uvDirectory = requireProgram(context, "uv");
    const fixture = await createApprovedHookFixture(command, {
      files: { "hooks/a.py": header + PYTHON_HEADER + script },
    });
    await compareWarmWithCold(fixture, expectedKinds, { PATH: `${uvDirectory}:${SEARCH_PATH}` });
  });
});
