import { AGENTS } from "../../schemas/dialects.ts";
import { escapeLine } from "../../system/escape.ts";
import { defineCommand } from "../command.ts";
import { checkAgent } from "../doctor/agents.ts";
import { type Check, type CheckFinding, runCheck } from "../doctor/check.ts";
import { checkExport, checkLog, checkTrustStore } from "../doctor/databases.ts";
import { checkHooks, checkPolicy } from "../doctor/policy.ts";
import { checkSandbox } from "../doctor/sandbox.ts";
import { checkState } from "../doctor/state.ts";
import { withSession } from "../session.ts";
import { colorizeText, printJson, printLine } from "../terminal.ts";

const STATUS_COLORS = { ok: "green", warn: "yellow", fail: "red" } as const;

export default defineCommand({
  usage: "doctor",
  description: `Probes the sandbox, the policy, each agent and the databases, and suggests a fix for each problem.
It runs no hook and none of the project's code. Exits 1 if a check fails.`,
  options: { json: { help: "Print JSON" }, strict: { help: "Exit 1 on a warning too" } },
  run: ({ flags }) =>
    withSession({}, async (session) => {
      const checks = await Promise.all([
        runCheck("sandbox", () => checkSandbox(session)),
        runCheck("policy", () => checkPolicy(session)),
        runCheck("hooks", () => checkHooks(session)),
        ...AGENTS.map((agent) => runCheck(agent, () => checkAgent(session, agent))),
        runCheck("state", () => checkState(session)),
        runCheck("trust.db", () => checkTrustStore(session)),
        runCheck("log.db", () => checkLog(session)),
        runCheck("export", () => checkExport(session)),
      ]);
      const ok = checks.every(({ status }) => status === "ok" || (status === "warn" && !flags.strict));
      if (flags.json) printJson({ ok, checks });
      else printLine(checks.flatMap(formatCheckLines).join("\n"));
      return ok ? 0 : 1;
    }),
});

function formatCheckLines({ name, status, summary, findings }: Check): string[] {
  const indent = " ".repeat(16);
  const formatFinding = ({ problem, remedy: hints }: CheckFinding): string[] => [
    `${indent}- ${escapeLine(problem)}`,
    ...hints.map((line) => `${indent}  ${colorizeText("cyan", escapeLine(line))}`),
  ];
  return [
    `${colorizeText(STATUS_COLORS[status], status.padEnd(4))}  ${name.padEnd(8)}  ${escapeLine(summary)}`,
    ...findings.flatMap(formatFinding),
  ];
}
