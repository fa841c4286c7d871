import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { createDecisionRecord, createEventRecord, seedLog } from "../hooks/log/fixtures.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";

const parseJsonLines = ({ stdout }) =>
  stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const HOUR = 3_600_000;

test("the log shows real approvals and runs in order, and stores a payload only with log.payloads", async () => {
  const environment = createTestEnvironment();
  environment.write({ ".hookcell/hooks.json": createHooksConfig("PreToolUse", "echo not that >&2; exit 2") });
  await environment.cli(["trust", "--all", "--yes"]);
  await environment.cli(["fire", "PreToolUse", "--command", "first-command"]);
  expect(readFileSync(environment.path("~/.local/state/hookcell/log.db"), "latin1")).not.toContain("first-command");
  environment.write({ "~/.config/hookcell/config.toml": "log.payloads = true" });
  await environment.cli(["fire", "PreToolUse", "--command", "second-command"]);

  expect(parseJsonLines(await environment.cli(["log", "--json"]))).toMatchObject([
    { type: "decision", action: "trust", project: environment.project, digest: expect.stringMatching(/^sha256:/) },
    { type: "run", status: "blocked", outcome: "block", reason: "not that", subject: "Bash", payload: null },
    { type: "run", payload: { tool_input: { command: "second-command" } } },
  ]);
});

test("flags filter the entries and the statistics", async () => {
  const environment = createTestEnvironment();
  seedLog(environment, [
    createDecisionRecord({ at: Date.now() - 30 * HOUR }),
    createEventRecord({ at: Date.now() - 30 * HOUR, durationMs: 10 }),
    createEventRecord({ durationMs: 30, status: "failed", cause: "timeout", project: environment.project }),
    createEventRecord({ id: "bbbb11112222", event: "Stop", subject: "", status: "skipped", cause: "untrusted" }),
  ]);
  const queryLog = async (...flags) =>
    parseJsonLines(await environment.cli(["log", "--json", ...flags])).map(({ type, seq }) => type + seq);
  expect(
    await Promise.all([
      queryLog("--since", "1d", "--hook", "aaaa"),
      queryLog("--until", "24h", "--limit", "all"),
      queryLog("--event", "AfterAgent"),
      queryLog("--project", ".", "--status", "failed"),
      queryLog("--approvals"),
      queryLog("--limit", "1"),
    ]),
  ).toEqual([["run2"], ["decision1", "run1"], ["run3"], ["run2"], ["decision1"], ["run3"]]);

  const { stdout } = await environment.cli(["log", "--stats"]);
  expect(stdout).toMatch(/^aaaa11112222 +user +2 +0 +1 +0 +10\.0 +30\.0 +true$/m);
  expect(stdout).toMatch(/^bbbb11112222 +user +1 +0 +0 +1 +- +- +true$/m);
});

test("--follow prints entries as they are inserted, starting from an empty log", async () => {
  const environment = createTestEnvironment();
  const subprocess = environment.cli(["log", "--follow", "--json", "--tool", "Bash"]);
  const output = { stdout: "" };
  subprocess.stdout.on("data", (chunk) => {
    output.stdout += chunk;
  });
  for (const count of [1, 2]) {
    seedLog(environment, [createEventRecord({ subject: "Edit" }), createEventRecord()]);
    await vi.waitFor(() => expect(parseJsonLines(output)).toHaveLength(count), { timeout: 30_000 });
  }
  subprocess.kill();
  expect(parseJsonLines(await subprocess).map(({ seq }) => seq)).toEqual([2, 4]);
});

test("escapes, bidirectional controls and line breaks in untrusted text are printed as literals", async () => {
  const environment = createTestEnvironment();
  const text = "a\u001b[2J\u009b\u202eb\nforged <b>";
  const untrustedFields = {
    command: text,
    subject: text,
    project: text,
    file: text,
    session: text,
    stderr: text,
    reason: text,
  };
  seedLog(environment, [
    createEventRecord({ ...untrustedFields, status: "failed", outcome: "ask", payload: JSON.stringify({ text }) }),
    createDecisionRecord({ command: text, project: text, grants: [text] }),
  ]);
  const outputs = await Promise.all(
    [["--verbose"], ["--stats"], ["--json"]].map((flags) => environment.cli(["log", ...flags])),
  );
  for (const { stdout } of outputs) {
    for (const controlSequence of ["\u001b", "\u009b", "\u202e", "\nforged"])
      expect(stdout).not.toContain(controlSequence);
    expect(stdout).toMatch(/\\u\{?202e/);
  }
  expect(parseJsonLines(outputs[2]).map(({ command }) => command)).toEqual([text, text]);
});

test.each([
  [["--since", "2027-02-30"], 'Invalid --since value "2027-02-30"'],
  [["--status", "broken"], "Use completed, blocked"],
  [["--limit", "1.5"], "whole number"],
])("log %j is refused with the cause", async (flags, message) => {
  expect(await createTestEnvironment().cli(["log", ...flags])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(message),
  });
});

test("a corrupt log is reported, is not modified, and does not affect the verdict", async () => {
  const environment = createTestEnvironment();
  const corruptContent = "not a database ".repeat(100);
  environment.write({
    "~/.local/state/hookcell/log.db": corruptContent,
    "h.json": createHooksConfig("PreToolUse", "exit 2"),
  });
  const fired = await environment.cli(["fire", "PreToolUse", "--config", "h.json"]);
  expect(fired).toMatchObject({ exitCode: 2, stdout: expect.stringContaining("Runs are not being logged") });
  expect(await environment.cli(["log"])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/log\.db.*corrupt/),
  });
  expect(environment.read("~/.local/state/hookcell/log.db")).toBe(corruptContent);
});

test("log.max_runs deletes the oldest runs and retains the approval", async () => {
  const environment = createTestEnvironment();
  environment.write({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", "true"),
    "~/.config/hookcell/config.toml": "log.max_runs = 2",
  });
  await environment.cli(["trust", "--all", "--yes"]);
  for (const tool of ["Bash", "Read", "Edit", "Write"]) await environment.cli(["fire", "PreToolUse", "--tool", tool]);
  const entries = parseJsonLines(await environment.cli(["log", "--json"]));
  expect(entries.map(({ action, subject }) => action ?? subject)).toEqual(["trust", "Edit", "Write"]);
});
