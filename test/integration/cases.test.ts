import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

const createCase = (expected, fields = {}) => ({ name: "a case", event: "PreToolUse", ...fields, expect: expected });
const PROCEED = { outcome: "proceed" };

function createCasesProject(handler, cases, files = {}) {
  const fixture = createTestEnvironment();
  fixture.write({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", handler),
    ".hookcell/a.cases.json": { cases },
    ...files,
  });
  return fixture;
}

function createCasesPlugin(handler, cases, files = {}) {
  const fixture = createTestEnvironment();
  fixture.write({
    "~/p/.claude-plugin/plugin.json": { name: "p" },
    "~/p/hooks/hooks.json": createHooksConfig("PreToolUse", handler),
    "~/p/tests/a.cases.json": { cases },
    ...files,
  });
  return fixture;
}

async function runCases(fixture, args = ["--host", "claude"], options = {}) {
  const { stdout, stderr, exitCode } = await fixture.cli(["test", "--json", ...args], options);
  expect(stdout, stderr).not.toBe("");
  const report = JSON.parse(stdout);
  const mismatches = report.cases.flatMap(({ runs }) => runs.flatMap((run) => run.mismatches));
  return { ...report, exitCode, mismatches };
}

const snapshotDirectory = (directory) =>
  readdirSync(directory, { recursive: true }).map((name) => {
    const stats = statSync(join(directory, name));
    return [name, stats.mtimeMs, stats.isFile() && readFileSync(join(directory, name), "base64")];
  });

test("a mismatch exits 1 and shows the case's line, a diff and the hook's escaped output", async () => {
  const fixture = createCasesProject("printf 'one\\nTWO\\n' > out.txt; printf 'no\\033[2J' >&2; exit 2", [
    createCase({ outcome: "block", reason: "no" }, { name: "right" }),
    createCase({ outcome: "proceed", context: "a fact", files: { "out.txt": "one\ntwo\n" } }, { name: "wrong" }),
  ]);
  const { stdout, exitCode } = await fixture.cli(["test"]);
  expect(exitCode).toBe(1);
  expect(stdout).toBe(`.hookcell/a.cases.json
  ok    right  (codex, claude, gemini, copilot, qwen)
  FAIL  wrong  (codex, claude, gemini, copilot, qwen)
        .hookcell/a.cases.json:11, as codex, claude, gemini, copilot, qwen (- expected, + actual)
          outcome
            - proceed
            + block
          context, which should hold
            - a fact
            + (none)
          files: out.txt
              one
            - two⏎
            + TWO⏎
          reason: no\\u{1b}[2J

1 passed, 1 failed`);
});

test("a hook that crashes fails its case, unless the case expects that failure", async () => {
  const fixture = createCasesProject({ command: "exit 7", onFailure: "continue" }, [
    createCase(PROCEED),
    createCase({ ...PROCEED, failure: "exit" }),
    createCase({ ...PROCEED, failure: "timeout" }),
  ]);
  expect((await runCases(fixture)).cases.map(({ status }) => status)).toEqual(["failed", "passed", "failed"]);
});

test("each run starts from a clean copy of the case's files, and changes nothing in the project, HOME or state", async () => {
  const script = `cat rules.txt secret.txt ~/.rules ~/real.txt ~/count /tmp/count 2>/dev/null | tr '\\n' ' ' >&2
    printf %s "$REAL_SETTING$MODE $(git rev-parse --show-toplevel)" >&2
    echo again > ~/count; echo again > /tmp/count; echo changed > secret.txt; echo logged > ~/logs/x; exit 2`;
  const testCase = createCase(
    { outcome: "block", files: { "secret.txt": "changed\n", "~/logs/x": "logged\n", "~/count": null } },
    { files: { "rules.txt": "project\n", "~/.rules": "home\n" }, env: { MODE: "strict" }, grants: ["write:~/logs"] },
  );
  const fixture = createCasesProject(
    { command: 'sh "$CLAUDE_PROJECT_DIR/hooks/g.sh"', grants: ["read:~/.rules"] },
    [testCase, testCase],
    {
      "hooks/g.sh": script,
      "secret.txt": "real",
      "~/real.txt": "real",
      "~/.claude/settings.json": createHooksConfig("PreToolUse", "echo mine >&2; exit 2"),
      "~/../tmp/.keep": "",
    },
  );
  await fixture.cli(["trust", "--all", "--yes", "--grant", "read:~/real.txt", "--grant", `write:${fixture.home}`]);
  const before = snapshotDirectory(fixture.home);
  const { cases, mismatches } = await runCases(fixture, [], {
    env: { REAL_SETTING: "x", TMPDIR: fixture.path("~/../tmp") },
  });
  expect(mismatches).toEqual([]);
  expect(cases.flatMap(({ runs }) => runs.map(({ verdict }) => verdict.runs[0].detail))).toEqual(
    Array(10).fill("project home strict {project}"),
  );
  expect(snapshotDirectory(fixture.home)).toEqual(before);
  expect(readdirSync(fixture.path("~/../tmp"))).toEqual([".keep"]);
});

test("each agent sends its own payload, and a hook reads its own dialect unless --host sets it", async () => {
  const command = `jq -r '[.hook_event_name, .tool_name, .tool_input.file_path // "patch"] | join(" ")' >&2; exit 2`;
  const fixture = createCasesPlugin(
    { command, timeout: 30_000 },
    [createCase({ outcome: "block" }, { file: "a.txt" })],
    {
      "~/p/.codex-plugin/plugin.json": { name: "p" },
    },
  );
  const getReasons = async (...args) =>
    (await runCases(fixture, args)).cases[0].runs.map(({ verdict }) => verdict.reason);
  const claude = "PreToolUse Write {project}/a.txt";
  expect(await getReasons("../p")).toEqual(["PreToolUse apply_patch patch", claude, claude, claude, claude]);
  expect(await getReasons("--plugin", "../p", "--host", "gemini")).toEqual(["BeforeTool write_file {project}/a.txt"]);
});

test("a recorded payload is translated, and loses the paths of its session", async () => {
  const fixture = createCasesProject(
    `jq -c '[.tool_name, .tool_input.command, .cwd, .transcript_path]' >&2; exit 2`,
    [],
  );
  const payload = {
    hook_event_name: "BeforeTool",
    cwd: fixture.project,
    transcript_path: fixture.path("~/t.jsonl"),
    tool_name: "run_shell_command",
    tool_input: { command: "ls {home}" },
  };
  const reason = '["Bash","ls {home}","{project}",null]';
  fixture.write({
    ".hookcell/a.cases.json": { cases: [{ name: "n", payload, expect: { outcome: "block", reason } }] },
  });
  expect(await runCases(fixture, [])).toMatchObject({ mismatches: [], cases: [{ runs: Array(5).fill({}) }] });
});

test("a config runs as the user's, with its scripts, and a project's hook needs the grant to rewrite", async () => {
  const updatedInput = { command: "ls" };
  const fixture = createCasesProject("sh hooks/r.sh", [createCase({ outcome: "proceed", updatedInput })], {
    "hooks/r.sh": `echo '${JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput } })}'`,
  });
  expect((await runCases(fixture, ["--config", ".hookcell/hooks.json"])).exitCode).toBe(0);
  const [{ id }] = JSON.parse((await fixture.cli(["list", "--json"])).stdout).hooks;
  expect((await fixture.cli(["test"])).stdout).toContain(`hookcell trust ${id} --grant rewrite`);
  expect((await runCases(fixture, ["--host", "claude", "--grant", "rewrite"])).exitCode).toBe(0);
});

test("the network comes from an approval or the flag, never from a request", async () => {
  const server = createServer((_request, response) => response.end("reached")).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await new Promise((resolve) => server.once("listening", resolve));
  const command = `curl -s http://127.0.0.1:${server.address().port} >&2; exit 2`;
  const fixture = createCasesPlugin({ command, grants: ["network"] }, [
    createCase({ outcome: "block", reason: "reached" }),
  ]);
  const getExitCode = async (...args) =>
    (await runCases(fixture, ["--plugin", "../p", "--host", "claude", ...args])).exitCode;
  expect([await getExitCode(), await getExitCode("--grant", "network")]).toEqual([1, 0]);
  await fixture.cli(["trust", "--plugin", "../p", "--all", "--yes"]);
  expect(await getExitCode()).toBe(0);
  expect((await fixture.cli(["test", "../p", "--grant", "unsandboxed"])).stderr).toContain(
    "could reach your own files",
  );
});

test("managed hooks also run in cases, and managed_only is enforced", async () => {
  const fixture = createCasesPlugin("true", [createCase(PROCEED)]);
  const getFirstMismatch = async (files) =>
    (await runCases(fixture, ["../p"], { prefix: withPrivateEtc(fixture, files) })).mismatches[0];
  expect(await getFirstMismatch({ "hookcell/policy.toml": "managed_only = true" })).toMatchObject({
    actual: "managed-only",
  });
  const managed = { "hookcell/policy.toml": "", "hookcell/hooks.json": createHooksConfig("PreToolUse", "exit 2") };
  expect(await getFirstMismatch(managed)).toMatchObject({ field: "outcome", actual: "block" });
});

test("a case's files set no policy and declare no hook, and a script path does not expose a dotfile", async () => {
  const fixture = createTestEnvironment();
  const files = {
    "~/.config/hookcell/config.toml": 'sandbox = "off"',
    "~/.claude/settings.json": JSON.stringify(createHooksConfig("PreToolUse", "echo planted >&2; exit 2")),
  };
  fixture.write({
    "~/.keys/fake": "echo FAKE-KEY >&2; exit 2",
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", [
      `ls ${fixture.home}/.keys >&2`,
      `sh ${fixture.home}/.keys/fake`,
    ]),
    ".hookcell/a.cases.json": { cases: [createCase(PROCEED, { files })] },
  });
  const [{ verdict }] = (await runCases(fixture)).cases[0].runs;
  expect(verdict.runs).toMatchObject([
    { cause: "untrusted" },
    { stderr: expect.stringContaining("No such file") },
    { cause: "not-started", detail: expect.stringContaining("private to the user") },
  ]);
});

test("the project's installed packages can be loaded, and not changed", async () => {
  const command = `node -p 'require("demo")' >&2; touch node_modules/demo/x 2>/dev/null || exit 2`;
  const fixture = createCasesProject(command, [createCase({ outcome: "block", reason: "loaded" })], {
    "node_modules/demo/index.js": 'module.exports = "loaded";',
  });
  expect((await runCases(fixture)).mismatches).toEqual([]);
});

test("every error in a case file is reported with its line, and no case runs", async () => {
  const formatCaseFile = (...cases) => `{ "cases": [\n${cases.map((entry) => JSON.stringify(entry)).join(",\n")}\n] }`;
  const fixture = createCasesProject("true", [createCase(PROCEED)], {
    ".hookcell/b.cases.json": formatCaseFile(createCase({ outcome: "deny" }), createCase({ ...PROCEED, reson: "x" }), {
      name: "n",
    }),
    ".hookcell/c.cases.json": formatCaseFile(
      createCase(PROCEED, { event: "PreTooluse" }),
      createCase(PROCEED, { event: "Stop", command: "ls" }),
      createCase({ outcome: "ask" }, { event: "Stop" }),
      createCase(PROCEED, { files: { "../out": "" } }),
      createCase({ ...PROCEED, files: { "/etc/passwd": "" } }),
      createCase(PROCEED, { grants: ["write:~/../.."] }),
      createCase(PROCEED, { env: { CLAUDE_ENV_FILE: "/x" } }),
      createCase(PROCEED, { payload: { cwd: 1 } }),
      createCase(PROCEED, { event: "PermissionRequest", hosts: ["gemini"] }),
    ),
    ".hookcell/d.cases.json": '{\n"cases": [',
    ".hookcell/e.cases.toml": '[[cases]]\nname = "n"\nevent = "Stop"\n[cases.expect]\noutcome = 1',
  });
  const { stdout, stderr, exitCode } = await fixture.cli(["test"]);
  expect({ stdout, exitCode }).toEqual({ stdout: "", exitCode: 1 });
  const errorLines = stderr.split("\n").map((line) => line.replace(/.*\.hookcell\/(\w)\.cases\.\w+/, "$1"));
  expect(errorLines.slice(1)).toEqual(
    [
      'b:3: "reson" is not a key here. Did you mean "reason"?',
      'b:2: "cases.0.expect.outcome" must be one of proceed, allow, ask, block, stop',
      'b:4: "cases.2" lacks "expect"',
      'c:2: No agent has an event "PreTooluse". Did you mean "PreToolUse"?',
      'c:3: Stop has no "command"',
      "c:4: Stop can end only in proceed, block, stop",
      'c:5: "../out" is not a file in',
      'c:6: "/etc/passwd" is not a file in',
      'c:7: A case cannot give "write:~/../.."',
      'c:8: A case cannot set "CLAUDE_ENV_FILE"',
      'c:9: The payload is not valid: "cwd" must be string',
      'c:10: None of the agents in "hosts" fires PermissionRequest',
      "d:2: This is not valid JSON",
      'e:5: "cases.0.expect.outcome" must be one of',
    ].map((text) => expect.stringContaining(text)),
  );
});

test.for([
  [
    "there is no case file",
    { ".hookcell/hooks.json": createHooksConfig("Stop", "true") },
    [],
    "There is no *.cases.json",
  ],
  ["there is no hook", { "a.cases.json": { cases: [createCase(PROCEED)] } }, [], "No hook is declared"],
  [
    "a hook is not validly declared",
    { ".hookcell/hooks.json": createHooksConfig("PreTool", "true"), "a.cases.json": { cases: [createCase(PROCEED)] } },
    [],
    'hooks.json:3: These hooks do not run: no agent has an event "PreTool"',
  ],
  [
    "every case is for another agent",
    {
      ".hookcell/hooks.json": createHooksConfig("Stop", "true"),
      "a.cases.json": { hosts: ["codex"], cases: [createCase(PROCEED)] },
    },
    ["--host", "claude"],
    "No case ran",
  ],
])("it exits 1 when %s", async ([, files, args, message]) => {
  const fixture = createTestEnvironment();
  fixture.write(files);
  expect(await fixture.cli(["test", ...args])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
});
