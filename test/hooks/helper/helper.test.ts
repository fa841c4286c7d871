import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { parseHookResult } from "../../../hooks/output/read.ts";
import { AGENTS, DIALECTS } from "../../../schemas/dialects.ts";
import { EVENT_NAMES, EVENTS } from "../../../schemas/events.ts";
import { createTestEnvironment, ROOT } from "../../support/environment.ts";

const BUNDLE_PATH = join(ROOT, "dist/hook.js");

/** Runs the built helper on each payload in one process, each in a fresh copy of the module. */
async function runHelper(calls) {
  const program = `
    import fs from "node:fs"; import { syncBuiltinESMExports } from "node:module";
    const [read, write, results] = [fs.readFileSync, process.stdout.write.bind(process.stdout), []];
    process.setMaxListeners(0);
    for (const [index, { event, payload, answer, dialect }] of JSON.parse(read(0, "utf8")).entries()) {
      const result = { stdout: "" };
      fs.readFileSync = (file, ...rest) => (file === 0 ? JSON.stringify(payload) : read(file, ...rest));
      syncBuiltinESMExports();
      process.stdout.write = (text) => (result.stdout += text);
      if (dialect) process.env.HOOKCELL_DIALECT = dialect; else delete process.env.HOOKCELL_DIALECT;
      const { on } = await import(${JSON.stringify(BUNDLE_PATH)} + "?" + index);
      await on(event, (received) => ((result.received = received), answer));
      results.push(result);
    }
    write(JSON.stringify(results));`;
  const { stdout } = await execa(process.execPath, ["--input-type=module", "-e", program], {
    input: JSON.stringify(calls),
  });
  return JSON.parse(stdout);
}

test("every answer that an event accepts is parsed to the expected result, in each dialect", async () => {
  const calls = AGENTS.flatMap((dialect) =>
    DIALECTS[dialect].events.flatMap((event) => {
      const { outcomes, context, rewrite, alreadyAsks } = EVENTS[event];
      const approves = alreadyAsks || DIALECTS[dialect].allowApproves;
      const getExpectedOutcome = (outcome) =>
        (outcome === "allow" && !approves) || (outcome === "ask" && alreadyAsks) ? "proceed" : outcome;
      return [
        ...outcomes.map((outcome) => [{ [outcome]: "why" }, { outcome: getExpectedOutcome(outcome) }]),
        ...(context ? [[{ context: "a fact" }, { outcome: "proceed", context: ["a fact"] }]] : []),
        ...(rewrite && !alreadyAsks
          ? [[{ rewrite: { command: "ls" } }, { outcome: "proceed", rewrite: { command: "ls" } }]]
          : []),
        [{ message: "hello" }, { messages: ["hello"] }],
      ].map(([answer, expected]) => ({
        event,
        dialect,
        payload: samplePayload(event, "/", dialect),
        answer,
        expected,
      }));
    }),
  );
  for (const [index, { stdout }] of (await runHelper(calls)).entries()) {
    const { event, dialect, expected } = calls[index];
    const parsed = parseHookResult({ kind: "exited", code: 0, stdout, stderr: "" }, event, dialect);
    expect(parsed, `${dialect} ${event} ${stdout}`).toMatchObject({ ...expected, failure: null, warnings: [] });
  }
});

test("ask, stop and an empty reason all block when Codex runs the hook directly", async () => {
  const payload = { ...samplePayload("PreToolUse", "/", "codex"), turn_id: "turn-1" };
  const answers = [{ ask: "why" }, { stop: "why" }, { block: "" }, { allow: "fine" }];
  const results = await runHelper(answers.map((answer) => ({ event: "PreToolUse", payload, answer })));
  expect(results.map(({ stdout }) => JSON.parse(stdout))).toEqual([
    { decision: "block", reason: "why" },
    { decision: "block", reason: "why" },
    { decision: "block", reason: "The hook gave no reason." },
    {},
  ]);
});

test("a handler gets and rewrites a file tool's input under Claude Code's names in Copilot CLI", async () => {
  const payload = {
    hook_event_name: "PreToolUse",
    tool_name: "Write",
    tool_input: { path: "/a", file_text: "old" },
  };
  const answer = { rewrite: { file_path: "/b", content: "new" } };
  const [{ received, stdout }] = await runHelper([{ event: "PreToolUse", dialect: "copilot", payload, answer }]);
  expect(received.tool_input).toEqual({ file_path: "/a", content: "old" });
  expect(JSON.parse(stdout).hookSpecificOutput.updatedInput).toEqual({ path: "/b", file_text: "new" });
});

test("an unknown answer key fails the hook", async () => {
  const call = { event: "PreToolUse", payload: samplePayload("PreToolUse", "/"), answer: { deny: "no" } };
  await expect(runHelper([call])).rejects.toThrow('Unknown key "deny"');
});

test.for([
  ['on("PreTooluse", () => ({ block: "no" }))', 1, "got PreToolUse, and has handlers only for: PreTooluse."],
  ['on("PreToolUse", () => true)', 1, "Expected an answer object, got boolean."],
  ['on("Stop", () => ({ block: "no" })); on("PreToolUse", () => false)', 0, ""],
])("`%s` prints no answer and exits %i", async ([code, exitCode, expectedStderr]) => {
  const program = `import { on } from ${JSON.stringify(BUNDLE_PATH)}; ${code}`;
  const input = JSON.stringify(samplePayload("PreToolUse", "/"));
  const result = await execa(process.execPath, ["--input-type=module", "-e", program], { input, reject: false });
  expect(result).toMatchObject({ exitCode, stdout: "", stderr: expect.stringContaining(expectedStderr) });
});

test.for(["gemini", "qwen"])("a handler receives %s's events and tools under Claude Code's names", async (agent) => {
  const tools = Object.keys(DIALECTS[agent].toolNames);
  const events = Object.keys(DIALECTS[agent].eventNames);
  const results = await runHelper([
    ...tools.map((tool_name) => ({
      event: "PreToolUse",
      payload: samplePayload("PreToolUse", "/", agent, { tool_name }),
    })),
    ...events.map((event) => ({ event: events, payload: samplePayload(event, "/", agent) })),
  ]);
  expect(results.splice(0, tools.length).map(({ received }) => received.tool_name)).toEqual(tools);
  expect(results.splice(0, events.length).map(({ received }) => received.hook_event_name)).toEqual(events);
});

test("the types accept exactly the fields and answer keys in each event's definition", async () => {
  const lines = EVENT_NAMES.flatMap((event) => {
    const { outcomes, context, rewrite, sample } = EVENTS[event];
    const acceptedKeys = [...outcomes, ...(context ? ["context"] : []), ...(rewrite ? ["rewrite"] : [])];
    const common = { hook_event_name: event, cwd: "/", session_id: "s", transcript_path: null };
    return [
      `(${JSON.stringify({ ...common, ...sample })}) satisfies Payload<"${event}">;`,
      ...["allow", "ask", "block", "stop", "context", "rewrite"].flatMap((key) => [
        acceptedKeys.includes(key) ? "" : "// @ts-expect-error",
        `on("${event}", () => ({ message: "m", ${key}: ${key === "rewrite" ? "{}" : '"text"'} }));`,
      ]),
    ];
  });
  const environment = createTestEnvironment();
  environment.write({
    "types.mts": `import { on, type Payload } from "hookcell/hook";\n${lines.join("\n")}\non("UserPromptSubmit", ({ prompt }) => { prompt.trim(); });`,
    "tsconfig.json": { compilerOptions: { module: "nodenext", strict: true, noEmit: true, types: [] } },
    "node_modules/.keep": "",
  });
  symlinkSync(ROOT, environment.path("node_modules/hookcell"));
  const { stdout } = await execa("tsc", ["-p", environment.project], {
    preferLocal: true,
    localDir: ROOT,
    reject: false,
  });
  expect(stdout).toBe("");
});

test("the bundle is under 6,144 bytes and imports only node:fs", () => {
  const built = readFileSync(BUNDLE_PATH, "utf8");
  expect(built.match(/\bfrom "[^"]+"|\bimport ?[("]/g)).toEqual(['from "node:fs"']);
  expect(built.length).toBeLessThan(6144);
});
