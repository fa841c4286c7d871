import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { startCollector } from "../support/collector.ts";
import { createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { createClaudePluginSettings, createPluginFiles } from "../support/plugin-report-fixture.ts";
import { requireRoot } from "../support/prerequisites.ts";

/** Creates a machine with a managed collector, on which Claude Code has the plugin `guards` 1.0.0. */
async function createMachine(policy = "") {
  const collector = await startCollector();
  const fixture = createTestEnvironment();
  const prefix = withPrivateEtc(fixture, {
    "hookcell/policy.toml": `${policy}\n[log]\notlp_endpoint = "${collector.endpoint}"`,
    "machine-id": "0123456789abcdef",
  });
  fixture.write({
    ...createPluginFiles("~/guards", { name: "guards", version: "1.0.0" }),
    ...createClaudePluginSettings({ "guards@acme": fixture.path("~/guards") }),
  });
  const runCli = (args, options) => fixture.cli(args, { prefix, ...options });
  /** Returns the latest span named `name` whose attribute `key` is `value`. */
  const findSpan = (name, key, value) =>
    collector.spans.findLast(
      (span) => span.name === `hookcell.${name}` && span.attributes[`hookcell.${key}`] === value,
    );
  return { ...fixture, prefix, collector, cli: runCli, findSpan };
}

test("a run's span names the agent, and the plugin version and digest that ran, not those of an unapproved update", async () => {
  const { cli, write, findSpan } = await createMachine();
  await cli(["trust", "--all", "--yes", "--no-trial"]);
  const [{ digest }] = JSON.parse((await cli(["list", "--json"])).stdout).hooks;
  write(createPluginFiles("~/guards", { name: "guards", version: "2.0.0" }, { script: "echo new\n" }));
  await cli(["fire", "PreToolUse", "--host", "claude"]);
  await cli(["export"]);

  const expected = { "hookcell.plugin_version": "1.0.0", "hookcell.digest": digest };
  expect(findSpan("run", "plugin", "guards").attributes).toMatchObject({ ...expected, "hookcell.agent": "claude" });
  expect(findSpan("decision", "plugin", "guards").attributes).toMatchObject(expected);
  expect(findSpan("inventory", "plugin", "guards").attributes).toMatchObject({
    "hookcell.plugin_version": "2.0.0",
    "hookcell.plugin_approved_version": "1.0.0",
    "hookcell.hook_trusts": ["modified"],
  });
});

test("with an empty log, the heartbeat tells an agent that bypasses the gateway from an idle one", async () => {
  const { cli, write, findSpan, collector } = await createMachine();
  write({ "~/.claude/projects/app/session-1.jsonl": "private prompt\n" });
  expect(await cli(["export"])).toMatchObject({ exitCode: 0, stdout: "Entries sent: 0." });

  expect(findSpan("heartbeat", "agent", "claude")).toMatchObject({
    status: { code: 2, message: "The gateway is not installed." },
    resource: { "hookcell.machine_id": expect.stringMatching(/^[0-9a-f]{16}$/) },
    attributes: { "hookcell.bypassed": true, "hookcell.gateway": "none", "hookcell.bypass_session_count": 1 },
  });
  expect(findSpan("heartbeat", "agent", "codex")).toMatchObject({
    status: { code: 0 },
    attributes: { "hookcell.bypassed": false, "hookcell.session_count": 0 },
  });
  expect(findSpan("inventory", "plugin_id", "guards@acme").attributes).toMatchObject({
    "hookcell.plugin_digest": expect.stringMatching(/^sha256:/),
    "hookcell.hook_runners": ["agent"],
    "hookcell.unsandboxed_count": 1,
  });
  expect(JSON.stringify(collector.requests)).not.toMatch(/private prompt|0123456789abcdef/);
});

test("behind an installed gateway, only a session that never called it is a bypass, even before a normal one", async () => {
  const { cli, write, findSpan, project } = await createMachine();
  write({ "~/.claude/settings.json": {} });
  expect((await cli(["install", "claude", "--yes"])).exitCode).toBe(0);
  async function recordSession(id, callsGateway) {
    const input = { hook_event_name: "SessionStart", source: "startup", session_id: id, cwd: project };
    if (callsGateway) await cli(["hook", "--host", "claude"], { input });
    write({ [`~/.claude/projects/app/${id}.jsonl`]: "{}\n" });
    await cli(["export"]);
    return findSpan("heartbeat", "agent", "claude").attributes["hookcell.bypasses"];
  }
  expect(await recordSession("first", true)).toEqual([]);
  await recordSession("bare", false);
  expect(await recordSession("third", true)).toEqual(["1 of 3 sessions never called the gateway."]);
});

test("the worker sends a heartbeat without `hookcell export`, and reads the agent's relocated directory", async () => {
  const collector = await startCollector();
  const fixture = createTestEnvironment();
  fixture.write({
    "~/.config/hookcell/config.toml": `[log]\notlp_endpoint = "${collector.endpoint}"`,
    "~/elsewhere/projects/app/session-1.jsonl": "{}\n",
    ...createPluginFiles("~/guards", { name: "guards" }),
  });
  await fixture.cli(["fire", "PreToolUse", "--plugin", fixture.path("~/guards")], {
    env: { CLAUDE_CONFIG_DIR: fixture.path("~/elsewhere") },
  });
  await expect
    .poll(() => collector.spans.map(({ attributes }) => attributes), { timeout: 50_000 })
    .toContainEqual(expect.objectContaining({ "hookcell.agent": "claude", "hookcell.session_count": 1 }));
});

test("a corrupt trust store is reported in the heartbeat", async () => {
  const { cli, write, collector } = await createMachine();
  write({ "~/.local/state/hookcell/trust.db": "not a database ".repeat(100) });
  await cli(["export"]);
  expect(collector.spans).toMatchObject([
    { name: "hookcell.heartbeat", status: { code: 2, message: expect.stringContaining("trust.db") } },
  ]);
});

test("in audit mode, a run's span has the changes that enforcing would make", async () => {
  const { cli, findSpan } = await createMachine('mode = "audit"\nmanaged_only = true');
  await cli(["fire", "PreToolUse", "--host", "claude"]);
  await cli(["export"]);
  const { attributes } = findSpan("run", "plugin", "guards");
  expect(JSON.parse(attributes["hookcell.audit"])).toMatchObject({
    digest: expect.stringMatching(/^sha256:/),
    plugin: "guards@acme",
    changes: expect.arrayContaining([expect.objectContaining({ effect: "skip" })]),
  });
});

test("a managed install's timer sends a heartbeat without any event, until the last agent is uninstalled", async (context) => {
  requireRoot(context);
  const { cli, findSpan, prefix, read, root, home } = await createMachine();
  const getUnitPath = (name) => join(root, "etc/systemd/user", name);
  const unitNames = ["hookcell-export.service", "hookcell-export.timer", "timers.target.d/hookcell.conf"];
  const listUnits = () => unitNames.filter((name) => existsSync(getUnitPath(name)));
  for (const agent of ["claude", "gemini"]) await cli(["install", agent, "--managed", "--yes"]);
  expect(read(getUnitPath("timers.target.d/hookcell.conf"))).toContain("Wants=hookcell-export.timer");

  const service = read(getUnitPath("hookcell-export.service"));
  const [program, ...args] = [...prefix, .../^ExecStart=(.*)/m.exec(service)[1].split(" ")];
  const env = { HOME: home, PATH: /^Environment=PATH=(.*)/m.exec(service)[1] };
  await execa(program, args, { cwd: "/", env, extendEnv: false });
  expect(findSpan("heartbeat", "agent", "claude").attributes["hookcell.gateway"]).toBe("managed");

  await cli(["uninstall", "claude", "--managed", "--yes"]);
  expect(listUnits()).toEqual(unitNames);
  await cli(["uninstall", "gemini", "--managed", "--yes"]);
  expect(listUnits()).toEqual([]);
});
