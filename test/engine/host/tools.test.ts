import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { HookcellError } from "../../../system/errors.ts";
import { loadTokenizer } from "../../../system/tokens.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { createBashCall, createExtension, createTestHost, createTool, waitForever } from "../../support/host.ts";

const createReadCall = (file_path, rest) => ({ tool: "Read", input: { file_path, ...rest } });
const createWriteCall = (file_path, content = "new") => ({ tool: "Write", input: { file_path, content } });
const createEditCall = (file_path, old_string, new_string, rest) => ({
  tool: "Edit",
  input: { file_path, old_string, new_string, ...rest },
});

async function runToolCalls(calls, { files = {}, thread, fixture = createTestEnvironment(), ...options } = {}) {
  fixture.write(files);
  const env = { ...fixture.env, OPENAI_API_KEY: "fake-key" };
  const host = createTestHost([{ calls }, "Done."], { fixture, env, ...options });
  expect((await host.run("Go.", thread)).status).toBe("completed");
  return { ...host, results: host.getToolCalls() };
}

test("files are written, edited and read in pages, under any name", async () => {
  const name = "-a dir/it's $(odd).txt";
  const { results } = await runToolCalls([
    createWriteCall(name, "one\ntwo\nthree\nfour"),
    createEditCall(name, "two", "$&é"),
    createReadCall(name, { offset: 2, limit: 2 }),
    createReadCall(name, { offset: 4 }),
  ]);
  expect(results.slice(2).map(({ output }) => output)).toEqual(["$&é\nthree\n[More follows, from offset 4.]", "four"]);
});

test("an edit keeps a BOM, CRLF and bytes that are not UTF-8", async () => {
  const createContent = (middle) => Buffer.from(`\xef\xbb\xbfcaf\xe9\r\n${middle}\r\n`, "latin1");
  const { path } = await runToolCalls([createEditCall("f", "a\nb", "c\nd")], { files: { f: createContent("a\r\nb") } });
  expect(readFileSync(path("f"))).toEqual(createContent("c\r\nd"));
});

test("failures go back to the model with a code", async () => {
  const rejectCall = () => Promise.reject(new HookcellError("mine", "It broke.", ""));
  const listTools = () => [createTool("fails", rejectCall), createTool("hangs", waitForever, { timeoutMs: 20 })];
  const calls = [
    createBashCall("echo out; exit 3"),
    createBashCall("sleep 60", { timeout: 100 }),
    createReadCall("none"),
    createEditCall("f", "x", "y"),
  ];
  const {
    results,
    model,
    read: text,
  } = await runToolCalls(
    [
      ...calls,
      createEditCall("f", "a", "b"),
      { tool: "Bash", input: { cmd: "ls" } },
      { tool: "fails" },
      { tool: "hangs" },
    ],
    { files: { f: "a a" }, extensions: [createExtension("x", { tools: listTools })] },
  );
  expect(results.map(({ errorCode }) => errorCode)).toEqual([
    ...["exit", "timeout", "exit", "edit-no-match"],
    ...["edit-ambiguous", "bad-input", "mine", "tool-failed"],
  ]);
  expect(model.requests[1].text).toMatch(/Exit code 3\nout.*lacks "command".*It broke/s);
  expect(text("f")).toBe("a a");
});

test("a long result is cut before it enters history", async () => {
  const { results } = await runToolCalls([createBashCall("seq 100000")], { limits: { toolResultTokens: 200 } });
  expect(results[0].output).toMatch(/^1\n2\n.*cut to fit.*100000\n$/s);
  expect((await loadTokenizer()).count(results[0].output)).toBeLessThanOrEqual(200);
});

test("tools cannot read the model's key, the user's files or hookcell's state", async () => {
  const fixture = createTestEnvironment();
  symlinkSync(fixture.path("~/notes.txt"), fixture.path("link"));
  const files = { "~/notes.txt": "fake-note", "~/.local/state/hookcell/planted": "fake-state" };
  const calls = [
    createBashCall("env; cat ~/notes.txt ~/.local/state/hookcell/planted"),
    createReadCall("link"),
    createReadCall("../notes.txt"),
  ];
  const { results } = await runToolCalls(calls, { files, fixture });
  expect(results[0].output).toContain("PATH=");
  expect(results.map(({ output }) => output).join()).not.toContain("fake-");
});

test("tools cannot change hook config, the .git directory or anything outside the workspace", async () => {
  const files = { ".hookcell/hooks.json": "{}", "~/notes.txt": "old" };
  const calls = [
    createWriteCall(".hookcell/hooks.json"),
    createBashCall("rm -r .hookcell"),
    createWriteCall(".git/hooks/pre-commit"),
  ];
  const host = await runToolCalls(
    [...calls, createWriteCall("../notes.txt"), createWriteCall(".claude/settings.json", "{}")],
    { files },
  );
  expect(host.results.map(({ outcome }) => outcome)).toEqual(Array(5).fill("failed"));
  expect([host.read(".hookcell/hooks.json"), host.read("~/notes.txt")]).toEqual(["{}", "old"]);
  expect([".git/hooks", ".claude/settings.json"].filter((name) => existsSync(host.path(name)))).toEqual([]);
});

test.each([true, false])(
  "a command leaves the sandbox only with approval (%s), and never with the key",
  async (approved) => {
    const call = createBashCall("env > ~/outside", { dangerouslyDisableSandbox: true });
    const host = await runToolCalls([call], { approve: () => approved });
    expect(existsSync(host.path("~/outside"))).toBe(approved);
    if (approved) expect(host.read("~/outside")).not.toContain("fake-key");
  },
);

test("plan mode changes no file, by any tool, and requests no approval", async () => {
  const calls = [
    createWriteCall("a"),
    createBashCall("touch b"),
    createBashCall("touch c", { dangerouslyDisableSandbox: true }),
    { tool: "acts" },
  ];
  const extensions = [
    createExtension("x", { tools: () => [createTool("acts"), createTool("looks", () => "ok", { readOnly: true })] }),
  ];
  const host = await runToolCalls([...calls, createBashCall("cat f")], {
    files: { f: "seen" },
    thread: { mode: "plan" },
    approve: () => true,
    extensions,
  });
  expect(host.results.map(({ outcome }) => outcome)).toEqual(["denied", "failed", "failed", "denied", "completed"]);
  expect(["a", "b", "c"].filter((name) => existsSync(host.path(name)))).toEqual([]);
  expect(host.model.requests[0].tools).toEqual(["Bash", "Read", "Agent", "looks"]);
  expect(host.getEvents("approval.requested")).toEqual([]);
});

test.each([
  ["of a thread in plan mode", "plan", undefined, "subagent"],
  ["that reviews", "default", "review", "review"],
])("a subagent %s changes no file", async (_, mode, subagent_type, kind) => {
  const threads = [];
  const host = createTestHost(
    [{ tool: "Agent", input: { prompt: "Try.", subagent_type } }, createBashCall("touch a"), "I failed.", "Done."],
    {
      extensions: [createExtension("x", { tokenUsage: ({ thread }) => threads.push(thread) })],
    },
  );
  const { thread } = await host.run("Private.", { mode });
  expect(host.getToolCalls()).toMatchObject([{ outcome: "failed" }, { name: "Agent", output: "I failed." }]);
  expect(host.model.requests[1].text).not.toContain("Private.");
  expect(threads[1]).toMatchObject({ kind, rootId: thread.id, parentId: thread.id });
});

test("an interrupt reaches a subagent's command; history records that nothing was rolled back", async () => {
  const host = createTestHost([
    { tool: "Agent", input: { prompt: "Work." } },
    createBashCall("touch begun; sleep 60"),
    "Fine.",
  ]);
  const thread = await host.session.startThread();
  await thread.send("Go.");
  await vi.waitUntil(() => existsSync(host.path("begun")), 20_000);
  await thread.interrupt();
  expect(host.getEvents("turn.ended").map(({ status }) => status)).toEqual(["interrupted", "interrupted"]);
  expect(host.getToolCalls().map(({ outcome }) => outcome)).toEqual(["cancelled", "cancelled"]);
  await thread.run("And?");
  expect(host.model.requests[2].text).toContain("Nothing was rolled back");
});

test("with the sandbox off, plan mode runs no command", async () => {
  const files = { "~/.config/hookcell/config.toml": 'sandbox = "off"' };
  const { results, path } = await runToolCalls([createBashCall("touch a")], { files, thread: { mode: "plan" } });
  expect([results[0].errorCode, existsSync(path("a"))]).toEqual(["read-only", false]);
});

test("a write that the sandbox would discard is a failure: to a masked file, or with HOME as the workspace", async () => {
  const masked = await runToolCalls([createWriteCall(".env"), createReadCall(".env")], {
    files: { ".env": "KEY=fake-env" },
  });
  const home = await runToolCalls([createWriteCall("notes.txt")], { thread: { cwd: ".." } });
  expect([...masked.results, ...home.results].map(({ outcome }) => outcome)).toEqual(["failed", "failed", "failed"]);
  expect(masked.read(".env")).toBe("KEY=fake-env");
});

test("a model that makes only invalid calls is stopped", async () => {
  const host = createTestHost(() => ({ tool: "nothing" }));
  expect((await host.run()).error.kind).toBe("bad-tool-call");
  expect(host.model.requests).toHaveLength(5);
});

test("dynamic tools are stored with the thread, and old calls to a changed one are marked", async () => {
  const createDefinition = (name, description = name) => ({ name, description, inputSchema: { type: "object" } });
  const onDynamicCall = ({ name }) => `answered ${name}`;
  const host = createTestHost([{ calls: [{ tool: "a" }, { tool: "b" }] }, "Done.", "Resumed.", "Forked."]);
  const { thread } = await host.run("Go.", {
    dynamicTools: [createDefinition("a"), createDefinition("b")],
    onDynamicCall,
  });
  await thread.close();
  await (await host.session.resumeThread(thread.id, { onDynamicCall })).run("Again.");
  const fork = await host.session.forkThread(thread.id, {
    dynamicTools: [createDefinition("a"), createDefinition("b", "New.")],
    onDynamicCall,
  });
  await fork.run("Again.");
  expect(host.model.requests[2].tools).toEqual(expect.arrayContaining(["a", "b"]));
  expect(
    fork
      .history()
      .slice(1, 3)
      .map(({ output, unavailable }) => [output, unavailable]),
  ).toEqual([
    ["answered a", undefined],
    ["answered b", true],
  ]);
  expect(host.model.requests.slice(2).map(({ text }) => /changed or gone.*: b\./.test(text))).toEqual([false, true]);
  await expect(host.session.startThread({ dynamicTools: [createDefinition("Bash")] })).rejects.toMatchObject({
    code: "bad-tool",
  });
});

test("~ is HOME and not a project directory, and a write to /tmp says that it is private", async () => {
  const createWriteCall = (file_path) => ({ tool: "Write", input: { file_path, content: "x" } });
  const host = createTestHost([
    createWriteCall("~/notes"),
    createWriteCall("~/app/notes"),
    createWriteCall("/tmp/notes"),
    "Done.",
  ]);
  await host.run();
  expect(host.getToolCalls()).toMatchObject([
    { errorCode: "outside-workspace" },
    { output: `Wrote ${host.path("notes")}.` },
    { output: expect.stringContaining("private /tmp") },
  ]);
  expect(existsSync(`${host.project}/~`)).toBe(false);
});

test("a command or a file over its size limit is refused with a hint", async () => {
  const host = createTestHost(
    [createBashCall(`echo ${"x".repeat(200_000)}`), { tool: "Read", input: { file_path: "big" } }, "Done."],
    {
      limits: { contextWindow: 1_000_000 },
    },
  );
  host.write({ big: "x".repeat(17 * 2 ** 20) });
  await host.run();
  expect(host.getToolCalls().map(({ output }) => output)).toEqual([
    expect.stringContaining("with Write"),
    expect.stringContaining("too large"),
  ]);
});

test("a call that is interrupted while it waits for approval is reported as not run", async () => {
  const host = createTestHost([createBashCall("true", { dangerouslyDisableSandbox: true })], {
    approve: ({ threadId }) => host.session.thread(threadId).interrupt(),
  });
  await host.run();
  expect(host.getToolCalls()).toMatchObject([{ outcome: "cancelled", output: expect.stringContaining("did not run") }]);
});

test("a file that cannot be read, or an offset past its end, is not reported as an empty file", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ locked: "text", short: "one\n", empty: "" });
  chmodSync(fixture.path("locked"), 0);
  const { results } = await runToolCalls(
    [createReadCall("locked"), createReadCall("short", { offset: 2 }), createReadCall("empty")],
    { fixture },
  );
  expect(results).toMatchObject([
    { outcome: "failed", output: expect.stringContaining("Permission denied") },
    { errorCode: "past-end" },
    { outcome: "completed", output: "" },
  ]);
});

test("tools can read the context that was cut in their own project, and not another's", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ "~/other/.git/HEAD": "" });
  const search = [createBashCall("grep -rh PRIVATE ~/.local/state")];
  const hooks = { SessionStart: "seq 4000; echo PRIVATE; seq 4000" };
  expect((await runToolCalls(search, { fixture, hooks })).results[0].output).toBe("PRIVATE\n");
  const other = await runToolCalls(search, { fixture, cwd: fixture.path("~/other") });
  expect(other.results[0]).toMatchObject({ output: "Exit code 1" });
});
