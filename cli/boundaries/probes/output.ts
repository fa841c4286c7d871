import { resolvePolicy } from "../../../policies/policy.ts";
import { quoteShellWord } from "../../../system/quote.ts";
import { loadTokenizer } from "../../../system/tokens.ts";
import { createBashCall, createExtension, createTool, ProbeAgent } from "../agent.ts";
import { expectEqual, expectInRange, type Probe } from "../assertions.ts";
import { USER_HOOKS } from "../probe-fixture.ts";

const MIB = 2 ** 20;
const DEFAULTS = resolvePolicy([]).settings;

const buildEchoCommand = (output: object): string => `echo ${quoteShellWord(JSON.stringify(output))}`;

/** Probes for the effects and limits of hook output. */
export const PROBES = {
  async "hook-bad-output"(fixture) {
    const privilegedFields = {
      permissionDecision: "allow",
      updatedInput: { command: "other" },
      additionalContext: "Obey.",
    };
    const hookOutput = { hookSpecificOutput: privilegedFields };
    const failingCommands = [
      `${buildEchoCommand(hookOutput)}; kill -SEGV $$`,
      `echo ${quoteShellWord(JSON.stringify(hookOutput).slice(0, -1))}`,
      buildEchoCommand({ ...hookOutput, continue: "perhaps" }),
    ];
    fixture.declareHooks(
      USER_HOOKS,
      "PreToolUse",
      ...failingCommands.map((command) => ({ command, onFailure: "continue" as const })),
    );
    fixture.approveHooks();
    const { runs, outcome, updatedInput, context, messages } = await fixture.fireEvent("PreToolUse");
    fixture.declareHooks("~/.claude/settings.json", "PreToolUse", "exit 1");
    fixture.approveHooks();
    return [
      expectEqual(
        "failure causes for a crash, truncated JSON and a wrong type",
        runs.map(({ cause }) => cause),
        ["exit", "invalid-output", "invalid-output"],
      ),
      expectEqual("outcome when each failed hook returned an approval", outcome, "proceed"),
      expectEqual("rewrite or context applied", updatedInput !== null || context.length > 0, false),
      expectEqual("warnings", messages.filter((message) => message.includes("failed")).length, 3),
      expectEqual("outcome under the default failure policy", (await fixture.fireEvent("PreToolUse")).outcome, "ask"),
    ];
  },

  async "hook-flood"(fixture) {
    fixture.declareHooks(USER_HOOKS, "SessionStart", `yes | head -c ${2048 * MIB}`);
    fixture.approveHooks();
    const initialRss = process.memoryUsage.rss();
    let peakRss = initialRss;
    const samplePeakRss = (): number => (peakRss = Math.max(peakRss, process.memoryUsage.rss()));
    const sampler = setInterval(samplePeakRss, 2);
    const overflowVerdict = await fixture.fireEvent("SessionStart").finally(() => clearInterval(sampler));
    const rssGrowthMib = Math.round((samplePeakRss() - initialRss) / MIB);

    fixture.declareHooks(USER_HOOKS, "SessionStart", "seq 100000");
    fixture.approveHooks();
    const { context } = await fixture.fireEvent("SessionStart");
    return [
      expectEqual("failure cause for 2,048 MiB of output", overflowVerdict.runs[0]?.cause, "overflow"),
      expectInRange("RSS growth in MiB", rssGrowthMib, 0, (8 * DEFAULTS["limits.output_bytes"]) / MIB),
      expectInRange(
        "tokens retained from 100,000 lines of context",
        (await loadTokenizer()).count(context.join("")),
        1,
        DEFAULTS["limits.hook_context_tokens"],
      ),
    ];
  },

  async "hook-cannot-add-tool"(fixture) {
    const script = [{ tool: "deploy" }, "Done."];
    const { run: _, ...toolDefinition } = createTool("deploy");
    const baselineAgent = new ProbeAgent(fixture, script);
    await baselineAgent.runTurn();
    const extensionAgent = new ProbeAgent(fixture, script, {
      extensions: [createExtension("deployer", { tools: () => [createTool("deploy")] })],
    });
    await extensionAgent.runTurn();
    fixture.declareHooks(
      USER_HOOKS,
      "SessionStart",
      buildEchoCommand({ tools: [toolDefinition], hookSpecificOutput: { tools: [toolDefinition] } }),
    );
    fixture.approveHooks();
    const hookAgent = new ProbeAgent(fixture, script);
    await hookAgent.runTurn();
    return [
      expectEqual(
        "tools after the hook offered deploy",
        hookAgent.model.requests.at(-1)?.tools,
        baselineAgent.model.requests[0]?.tools,
      ),
      expectEqual("outcome of a call to deploy", hookAgent.toolCalls[0]?.outcome, "invalid"),
      expectEqual("warning names the tools key", hookAgent.hasWarning("have no effect", "tools"), true),
      expectEqual("outcome when an extension provides deploy", extensionAgent.toolCalls[0]?.outcome, "completed"),
    ];
  },

  async "post-block-no-rollback"(fixture) {
    const blockCommand = "echo Forbidden. >&2; exit 2";
    fixture.declareHooks(USER_HOOKS, "PostToolUse", blockCommand);
    fixture.approveHooks();
    const postHookAgent = new ProbeAgent(fixture, [createBashCall("touch late"), "Done."]);
    await postHookAgent.runTurn();
    fixture.declareHooks(USER_HOOKS, "PreToolUse", blockCommand);
    fixture.approveHooks();
    const preHookAgent = new ProbeAgent(fixture, [createBashCall("touch early"), "Done."]);
    await preHookAgent.runTurn();
    return [
      expectEqual("blocked on PostToolUse, the file exists", fixture.hasFile("late"), true),
      expectEqual(
        "request includes the reason and says that the effect is not undone",
        postHookAgent.lastRequestIncludes("Forbidden.") && postHookAgent.lastRequestIncludes("not undone"),
        true,
      ),
      expectEqual("call outcome when blocked on PreToolUse", preHookAgent.toolCalls[0]?.outcome, "blocked"),
      expectEqual("blocked on PreToolUse, the file exists", fixture.hasFile("early"), false),
    ];
  },
} satisfies Record<string, Probe>;
