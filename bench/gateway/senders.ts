import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { samplePayload } from "../../agents/sample.ts";
import { buildGatewayGroup } from "../../engine/gateway/entries.ts";
import type { EventName } from "../../schemas/events.ts";
import type { Fixture } from "../measure.ts";
import type { HookCase, Job } from "./case.ts";
import { getLauncherPath, getPluginRoot } from "./install.ts";

export interface Verdict {
  decision: "refuse" | "ask" | "proceed";
  /** The stdout and stderr of all handlers. */
  output: string;
}

export type Sender = (event: EventName, fields: Record<string, unknown>) => Promise<Verdict>;

/** Returns functions that send an event as Claude Code does: to the hooks themselves, or to the gateway's entry. */
export function createSenders(fixture: Fixture, hooks: Job["hooks"]): Record<"direct" | "gateway", Sender> {
  const { project } = fixture;
  const agentEnv = Object.assign({ CLAUDE_PROJECT_DIR: project }, ...Object.values(hooks).map(({ env }) => env));

  async function runHandler({ command, args }: HookCase["handler"], input: string, root?: string): Promise<Verdict> {
    const [program = "", ...argv] = args
      ? [command, ...args].map((word) => word.replaceAll(/\$\{CLAUDE_PLUGIN_ROOT\}/g, root ?? ""))
      : ["/bin/sh", "-c", command];
    const child = spawn(program, argv, {
      cwd: project,
      env: { ...fixture.env, ...agentEnv, CLAUDE_PLUGIN_ROOT: root },
    });
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    if (code !== 0 && code !== 2) throw new Error(`${command} exited with code ${code}: ${stderr}`);
    const isRefusal = code === 2 || /"(permissionDecision|decision)": ?"(deny|block)"/.test(stdout);
    const decision = isRefusal ? "refuse" : /"permissionDecision": ?"ask"/.test(stdout) ? "ask" : "proceed";
    return { decision, output: stdout + stderr };
  }

  const formatPayload = (event: EventName, fields: object): string =>
    JSON.stringify(samplePayload(event, project, "claude", fields));

  return {
    async direct(event, fields) {
      const input = formatPayload(event, fields);
      const verdicts = await Promise.all(
        Object.entries(hooks)
          .filter(([, hook]) => hook.event === event)
          .map(([name, { handler }]) => runHandler(handler, input, getPluginRoot(fixture, name))),
      );
      const decision = (["refuse", "ask"] as const).find((name) => verdicts.some((each) => each.decision === name));
      return { decision: decision ?? "proceed", output: verdicts.map(({ output }) => output).join("") };
    },
    gateway(event, fields) {
      const [handler] = buildGatewayGroup({ agent: "claude", launcher: getLauncherPath(fixture) }, event).hooks;
      return runHandler({ command: String(handler?.command) }, formatPayload(event, fields));
    },
  };
}
