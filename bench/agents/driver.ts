import { readdirSync, readFileSync } from "node:fs";
import type { Agent } from "../../schemas/dialects.ts";
import { openHarness } from "../../test/agents/harness/index.ts";
import { SETUPS } from "../../test/agents/harness/setups.ts";
import type { Reply } from "../../test/agents/harness/wire-formats.ts";
import { GUARDS, type Language, REFUSAL } from "../guards.ts";

export interface Driver {
  /** Makes the model call a tool, and resolves at the agent's next model request. */
  callTool(): Promise<unknown>;
  /** Returns the total PSS of the daemon and its descendants, in MB. */
  measureDaemonPss(): number;
  /** Verifies that the guards block a forbidden call, then terminates the agent. */
  finish(): Promise<void>;
}

/** Starts a turn in `agent` with `guards` on PreToolUse. With `usesGateway`, hookcell runs the guards. */
export async function startDriver(agent: Agent, guards: readonly Language[], usesGateway: boolean): Promise<Driver> {
  const harness = await openHarness(agent);
  const hooks = guards.map((language, index) => {
    const { run, file, code } = GUARDS[language];
    harness.write({ [`~/hooks/${index}/${file}`]: code });
    return { type: "command", command: `${run} ${harness.path(`~/hooks/${index}/${file}`)}` };
  });
  // Codex runs a system file's hooks without asking for approval.
  const file = agent === "codex" && !usesGateway ? "/etc/codex/hooks.json" : harness.settings;
  harness.write({ [file]: { hooks: hooks.length > 0 ? { PreToolUse: [{ hooks }] } : {} }, "notes.txt": "Notes.\n" });
  const installed = usesGateway && (await harness.runHookcell("install", agent, "--yes"));
  if (installed && (installed.failed || harness.read(file).includes("guard."))) throw new Error(installed.all);

  let sendReply: (reply: Reply) => void = () => {};
  let onRequest: (request: string) => void = () => {};
  harness.model.setScript((request) => {
    return new Promise((resolve) => {
      sendReply = resolve;
      onRequest(request);
    });
  });
  const child = harness.run(SETUPS[agent].getHeadlessArgv("Go on."));
  const earlyExit = child.then(({ all }) => Promise.reject(new Error(`${agent} ended early: ${all}`)));
  earlyExit.catch(() => {});
  const waitForRequest = (): Promise<string> =>
    Promise.race([
      earlyExit,
      new Promise<string>((resolve) => {
        onRequest = resolve;
      }),
    ]);
  await waitForRequest();

  /** Calls the agent's fastest tool, so that the tool's duration does not mask the hook overhead. */
  function callToolWith(word: string): Promise<string> {
    sendReply(
      agent === "claude" ? { tool: "Read", input: { file_path: harness.path(`${word}.txt`) } } : { shell: `: ${word}` },
    );
    return waitForRequest();
  }

  return {
    callTool: () => callToolWith("notes"),
    measureDaemonPss() {
      const daemonPid = listProcessTree(child.pid ?? 0).find((pid) =>
        readProcFile(pid, "cmdline").includes("hookcell.cjs\0resident"),
      );
      if (!daemonPid) throw new Error(`No daemon found among the descendants of pid ${child.pid}.`);
      const kilobytes = listProcessTree(daemonPid).map((pid) =>
        Number(/^Pss:\s+(\d+)/m.exec(readProcFile(pid, "smaps_rollup"))?.[1] ?? 0),
      );
      return kilobytes.reduce((sum, size) => sum + size) / 1024;
    },
    async finish() {
      const refused = (await callToolWith("forbidden")).includes(REFUSAL);
      child.kill();
      await child;
      harness.close();
      if (refused !== guards.length > 0) throw new Error(`The guards did not run in ${agent}.`);
    },
  };
}

function listProcessTree(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => readProcFile(pid, `task/${task}/children`).match(/\d+/g) ?? [],
  );
  return [pid, ...children.map(Number).flatMap(listProcessTree)];
}

function readProcFile(pid: number, file: string): string {
  return readFileSync(`/proc/${pid}/${file}`, "utf8");
}
