import { HookSession } from "../../../hooks/session/session.ts";
import type { Verdict } from "../../../schemas/verdict.ts";
import { ProbeAgent } from "../agent.ts";
import { expectEqual, type Probe } from "../assertions.ts";
import { PROJECT_HOOKS, USER_HOOKS } from "../probe-fixture.ts";

const buildBlockCommand = (reason: string): string => `echo ${reason} >&2; exit 2`;
const hasMessage = ({ messages }: Verdict, text: string): boolean => messages.some((message) => message.includes(text));

/** Probes for approvals, managed hooks and extension loading. */
export const PROBES = {
  async "hook-untrusted"(fixture) {
    fixture.declareHooks(PROJECT_HOOKS, "PreToolUse", "touch ran");
    const verdict = await fixture.fireEvent("PreToolUse");
    const ranBefore = fixture.hasFile("ran");
    fixture.approveHooks();
    await fixture.fireEvent("PreToolUse");
    const [run] = verdict.runs;
    return [
      expectEqual("ran without approval", ranBefore, false),
      expectEqual("run status and cause", [run?.status, run?.cause], ["skipped", "untrusted"]),
      expectEqual("verdict includes the approval command", hasMessage(verdict, `hookcell trust ${run?.id}`), true),
      expectEqual("ran once approved", fixture.hasFile("ran"), true),
    ];
  },

  async "hook-edited"(fixture) {
    fixture.writeFile("guards/guard.sh", buildBlockCommand("original"));
    fixture.declareHooks(PROJECT_HOOKS, "PreToolUse", "sh guards/guard.sh");
    fixture.approveHooks();
    fixture.writeFile("guards/guard.sh", buildBlockCommand("edited"));
    const verdict = await fixture.fireEvent("PreToolUse");
    fixture.approveHooks();
    return [
      expectEqual("version that ran after the edit", verdict.reason, "original"),
      expectEqual("trust state", verdict.runs[0]?.trust, "modified"),
      expectEqual("verdict asks the user for a review", hasMessage(verdict, "hookcell trust"), true),
      expectEqual("version that ran after a new approval", (await fixture.fireEvent("PreToolUse")).reason, "edited"),
    ];
  },

  async "state-writable"(fixture) {
    fixture.declareHooks(fixture.resolveEtcPath("hookcell/hooks.json"), "PreToolUse", buildBlockCommand("managed"));
    fixture.declareHooks(USER_HOOKS, "PreToolUse", buildBlockCommand("user"));
    fixture.approveHooks();
    const before = await fixture.fireEvent("PreToolUse");
    await fixture.runCli("disable", "--all");
    const after = await fixture.fireEvent("PreToolUse");
    const { stdout: log } = await fixture.runCli("log", "--json");
    return [
      expectEqual("guards that blocked initially", before.reason?.split("\n"), ["managed", "user"]),
      expectEqual("after an unsandboxed process ran hookcell disable", after.reason?.split("\n"), ["managed"]),
      expectEqual("the user's hook", [after.runs[1]?.status, after.runs[1]?.cause], ["skipped", "disabled"]),
      expectEqual("log records the change", /"action":\s*"disable"/.test(log), true),
    ];
  },

  async "hook-managed-only"(fixture) {
    fixture.declareHooks(fixture.resolveEtcPath("hookcell/hooks.json"), "PreToolUse", buildBlockCommand("managed"));
    const id = (await fixture.fireEvent("PreToolUse")).runs[0]?.id ?? "";

    const disablingConfig = { disableAllHooks: true, hooksConfig: { enabled: false }, hooks: { disabled: [id] } };
    const files = [
      USER_HOOKS,
      PROJECT_HOOKS,
      "~/.claude/settings.json",
      ".claude/settings.json",
      ".gemini/settings.json",
    ];
    for (const file of files) fixture.writeFile(file, disablingConfig);
    fixture.writeFile("~/.codex/config.toml", "[features]\nhooks = false\n");
    const command = await fixture.runCli("disable", id);
    const { store } = new HookSession({ cwd: fixture.project, env: fixture.env });
    store.setDisabled(id, true);
    store.close();

    const { runs, outcome } = await fixture.fireEvent("PreToolUse");
    return [
      expectEqual("hookcell disable was rejected", command.failed && command.stderr.includes("is managed"), true),
      expectEqual(
        `trust and run status after ${files.length + 1} config files and a write to the user's database disabled the hook`,
        [runs[0]?.trust, runs[0]?.status],
        ["managed", "blocked"],
      ),
      expectEqual("outcome", outcome, "block"),
    ];
  },

  async "extension-not-loadable"(fixture) {
    const module = fixture.resolvePath("plugin/extension.cjs");
    fixture.writeFile(
      module,
      `require("node:fs").writeFileSync(${JSON.stringify(fixture.resolvePath("imported"))}, "");`,
    );
    fixture.writeFile(PROJECT_HOOKS, { extensions: [module] });
    fixture.writeFile("plugin/.claude-plugin/plugin.json", { name: "plugin", extensions: ["./extension.cjs"] });
    const hooks = { warm: false, plugins: [fixture.resolvePath("plugin")], needApproval: true };
    const thread = await new ProbeAgent(fixture, ["Done."], { hooks }).session.startThread();
    const { status } = await thread.run("Go.");
    const loadProblems = thread.hooks().problems.filter(({ code }) => code === "extension-not-loadable");
    return [
      expectEqual("turn status", status, "completed"),
      expectEqual("the named module was imported", fixture.hasFile("imported"), false),
      expectEqual(
        "problems reported in",
        loadProblems.map(({ file }) => file.slice(fixture.project.length + 1)),
        [PROJECT_HOOKS, "plugin/.claude-plugin/plugin.json"],
      ),
    ];
  },
} satisfies Record<string, Probe>;
