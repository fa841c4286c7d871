import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { requireRoot } from "../support/prerequisites.ts";
import { trustInCodex } from "./coverage/codex-files.ts";
import { createCoverageFixture, HOOKCELL } from "./coverage/fixture.ts";
import { SETUPS } from "./harness/setups.ts";
import { createHarness, expectSuccess } from "./support.ts";

const GUARD = "grep -qFf ~/.guard/rules && { echo The guard says no >&2; exit 2; }; exit 0";
const GATE_EVENTS = { codex: "PreToolUse", claude: "PreToolUse", gemini: "BeforeTool" };

test("in Claude Code, an unapproved guard refuses in audit mode, and with the printed entries once enforced", async (context) => {
  requireRoot(context);
  const harness = await createHarness("claude", { "~/.guard/rules": "forbidden\n" });
  harness.write({
    ".claude/settings.json": createHooksConfig("PreToolUse", GUARD),
    "/etc/hookcell/policy.toml": 'mode = "audit"\nmanaged_only = true\n',
  });
  await expectSuccess(harness.runHookcell("install", "claude", "--managed", "--yes"));
  const runTurn = async (suffix) => {
    const names = [`forbidden-${suffix}`, `fine-${suffix}`];
    await harness.runTurn(names.map((name) => ({ shell: `touch ${name}` })));
    expect(names.filter(harness.exists)).toEqual([`fine-${suffix}`]);
  };
  await runTurn("audited");

  const readEntries = async () => (await harness.runHookcell("policy", "--audit")).stdout;
  await expect.poll(readEntries, { timeout: 60_000 }).toContain('grants = ["read:~/.guard"]');
  harness.write({ "/etc/hookcell/policy.toml": `managed_only = true\n${await readEntries()}\n` });
  await runTurn("enforced");
});

test.for(
  ["codex", "claude", "gemini"].flatMap((agent) => [
    [agent, "managed"],
    [agent, "user"],
  ]),
)(
  "in audit mode, a project's guard that worked in %s alone runs once and refuses after a %s install",
  async ([agent, level], context) => {
    if (level === "managed") requireRoot(context);
    const fixture = await createCoverageFixture(agent);
    const projectFile = SETUPS[agent].settings.replace("~/", "");
    const guard = `echo call >> ~/.guard/calls; ${GUARD}`;
    fixture.write({
      "~/.guard/rules": "forbidden\n",
      [projectFile]: {
        ...(fixture.exists(projectFile) && JSON.parse(fixture.read(projectFile))),
        ...createHooksConfig(GATE_EVENTS[agent], guard),
      },
      [level === "managed" ? "/etc/hookcell/policy.toml" : "~/.config/hookcell/config.toml"]: 'mode = "audit"\n',
    });
    if (agent === "codex") await trustInCodex(fixture);
    if (level === "user") await fixture.runHookcell("install", agent, "--yes");
    else await expectSuccess(fixture.runAsRoot([...HOOKCELL, "install", agent, "--managed", "--yes"]));

    fixture.write({ "~/.guard/calls": "" });
    const names = ["forbidden", "fine"];
    const { output } = await fixture.runTurn(names.map((name) => ({ shell: `touch ${name}` })));
    expect(names.filter(fixture.exists), output).toEqual(["fine"]);
    expect(fixture.read("~/.guard/calls")).toBe("call\n".repeat(2));
    // Gemini CLI has no setting to run only managed hooks, so it runs the guard itself in either mode.
    const runsDirectly = agent === "gemini" && level === "managed";
    expect(await fixture.runHookcell("policy", "--audit")).toContain(runsDirectly ? "has no run" : "~/.guard");
  },
);
