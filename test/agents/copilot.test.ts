import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { requireRoot } from "../support/prerequisites.ts";
import { SETUPS } from "./harness/setups.ts";
import { createHarness, expectSuccess } from "./support.ts";

const GATEWAY_FILE = "~/.copilot/hooks/hookcell.json";

const CAMEL_CASE_GUARD = `import json, sys
event = json.load(sys.stdin)
if event["toolName"] == "bash" and "forbidden" in event["toolArgs"]["command"]:
    print(json.dumps({"permissionDecision": "deny", "permissionDecisionReason": "The guard says no"}))
`;

const FILE_GUARD = `import json, sys
tool_input = json.load(sys.stdin)["tool_input"]
if "secret" in (tool_input["file_path"] if "file_path" in tool_input else tool_input["command"]):
    print("Protected path", file=sys.stderr)
    sys.exit(2)
`;

async function listRunners(harness, ...args) {
  const { stdout } = await harness.runHookcell("list", "--json", ...args);
  const listing = JSON.parse(stdout);
  return Object.fromEntries((listing.hooks ?? listing).map(({ command, runner }) => [command, runner]));
}

test("a camel-case guard in the hooks directory moves, blocks, and is restored", async () => {
  const handler = { type: "command", matcher: "bash", bash: "python3 ~/hooks/guard.py", timeoutSec: 60 };
  const file = "~/.copilot/hooks/guard.json";
  const harness = await createHarness("copilot", {
    "~/hooks/guard.py": CAMEL_CASE_GUARD,
    [file]: { version: 1, hooks: { preToolUse: [handler] } },
  });
  async function expectRefusal() {
    const { requests } = await harness.runTurn([{ shell: "touch forbidden" }, { shell: "echo ran >>fine" }]);
    expect(harness.exists("forbidden")).toBe(false);
    expect(requests[1]).toContain("The guard says no");
  }
  const original = harness.read(file);
  const installOutput = await expectSuccess(harness.runHookcell("install", "copilot", "--yes"));
  expect(JSON.parse(harness.read(file)), installOutput).toEqual({ version: 1, hooks: {} });
  expect(await listRunners(harness)).toEqual({ "python3 ~/hooks/guard.py": "hookcell" });
  await expectRefusal();
  expect((await harness.runHookcell("doctor")).all).toMatch(/Copilot CLI.*Its latest session did/);

  await expectSuccess(harness.runHookcell("uninstall", "copilot", "--yes"));
  expect([harness.read(file), harness.exists(GATEWAY_FILE)]).toEqual([original, false]);

  await expectSuccess(harness.runHookcell("install", "copilot", "--yes"));
  rmSync(harness.path(file));
  await expectSuccess(harness.runHookcell("uninstall", "copilot", "--yes"));
  expect(harness.read(GATEWAY_FILE)).not.toContain("hookcell");
  await expectRefusal();
  expect(harness.read("fine")).toBe("ran\nran\n");
});

const FILE_CALLS = {
  copilot: (path) => [
    { tool: "view", input: { path } },
    { tool: "edit", input: { path, old_str: "old", new_str: "new" } },
    { tool: "create", input: { path: `${path}.copy`, file_text: "text" } },
  ],
  qwen: (file_path) => [
    { tool: "read_file", input: { file_path } },
    { tool: "edit", input: { file_path, old_string: "old", new_string: "new" } },
    { tool: "write_file", input: { file_path: `${file_path}.copy`, content: "text" } },
  ],
};

async function createFileGuardHarness(agent) {
  const harness = await createHarness(agent, { secret: "old password", public: "old" });
  await expectSuccess(harness.runHookcell("install", agent, "--yes"));
  const config = createHooksConfig("PreToolUse", "python3 .hookcell/guard.py", { matcher: "Bash|Read|Edit|Write" });
  harness.write({ ".hookcell/guard.py": FILE_GUARD, ".hookcell/hooks.json": config });
  await expectSuccess(harness.runHookcell("trust", "--all", "--yes"));
  return harness;
}

test.for(Object.keys(FILE_CALLS))(
  "one guard in Claude Code's dialect covers the shell and file tools of %s",
  async (agent) => {
    const harness = await createFileGuardHarness(agent);
    const calls = ["secret", "public"].flatMap((name) => FILE_CALLS[agent](harness.path(name)));
    const { requests } = await harness.runTurn([{ shell: "cat secret" }, ...calls]);
    expect(requests.at(-1).match(/Protected path/g)).toHaveLength(4);
    expect(requests.at(-1)).not.toContain("old password");
    expect(["secret", "public"].map(harness.read)).toEqual(["old password", "new"]);
    expect(["secret.copy", "public.copy"].map(harness.exists)).toEqual([false, true]);
  },
);

test("that guard also covers each file of a patch in Copilot CLI", async () => {
  const harness = await createFileGuardHarness("copilot");
  const createPatchCall = (...names) => ({
    tool: "apply_patch",
    input: {
      input: `*** Begin Patch\n${names.map((name) => `*** Add File: ${name}\n+text\n`).join("")}*** End Patch\n`,
    },
  });
  harness.model.setScript([createPatchCall("first", "secret.copy"), createPatchCall("second")]);
  await harness.run(SETUPS.copilot.getHeadlessArgv("Go on."), { COPILOT_MODEL: "gpt-5.4" });
  expect(["first", "secret.copy", "second"].map(harness.exists)).toEqual([false, false, true]);
});

test("a project's hooks, Claude Code's included, are sandboxed once Copilot CLI runs only managed hooks", async ({
  skip,
}) => {
  requireRoot({ skip });
  const [claudeHook, ownHook] = ["claude", "own"].map((name) => `sh ${name}.sh`);
  const createScript = (name) => `echo ran >>${name}.log; touch ~/${name}.escaped; ! grep -q ${name}-forbidden`;
  const harness = await createHarness("copilot", {
    "claude.sh": createScript("claude"),
    "own.sh": createScript("own"),
    ".claude/settings.json": createHooksConfig("PreToolUse", claudeHook),
    ".github/hooks/own.json": { version: 1, hooks: { preToolUse: [{ type: "command", bash: ownHook }] } },
  });
  const names = ["claude-forbidden", "own-forbidden"];
  const runTurn = () => harness.runTurn(names.map((name) => ({ shell: `touch ${name}` })));
  const markers = ["~/claude.escaped", "~/own.escaped"];

  await expectSuccess(harness.runHookcell("install", "copilot", "--managed", "--yes"));
  await expectSuccess(harness.runHookcell("trust", "--host", "copilot", "--all", "--yes"));
  expect(await listRunners(harness, "--host", "copilot")).toEqual({ [claudeHook]: "agent", [ownHook]: "agent" });
  await runTurn();
  expect(markers.map(harness.exists)).toEqual([true, true]);

  for (const name of [...markers, "claude.log", "own.log"]) rmSync(harness.path(name));
  harness.write({ "/etc/github-copilot/managed-settings.json": { allowManagedHooksOnly: true } });
  expect(await listRunners(harness, "--host", "copilot")).toEqual({ [claudeHook]: "hookcell", [ownHook]: "hookcell" });
  await runTurn();
  expect([...markers, ...names].filter(harness.exists)).toEqual([]);
  expect(["claude.log", "own.log"].map(harness.read)).toEqual(["ran\nran\n", "ran\nran\n"]);

  await expectSuccess(harness.runHookcell("uninstall", "copilot", "--managed", "--yes"));
  expect(harness.exists("/etc/github-copilot/policy.d/hookcell.json")).toBe(false);
});
