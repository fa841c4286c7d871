import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { summarizeAudit } from "../../hooks/log/audit-summary.ts";
import { readLog } from "../../hooks/log/reader.ts";
import { chooseBackend } from "../../hooks/sandbox/choose-backend.ts";
import { describePolicy } from "../../policies/description.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { defineCommand } from "../command.ts";
import { FILTER_OPTIONS, parseLogFilter } from "../log/filter.ts";
import { formatAllowEntries } from "../policy/allowlist.ts";
import { buildAuditSummary, formatAuditEntries } from "../policy/audit.ts";
import { validatePolicyFile } from "../policy/check.ts";
import { formatPolicy } from "../policy/format.ts";
import { readPreset } from "../policy/presets.ts";
import { describeRollout, listUnmetRequirements } from "../policy/rollout.ts";
import { SOURCE_OPTIONS, withSession } from "../session.ts";
import { colorizeText, formatProblemLine, printJson, printLine } from "../terminal.ts";

export default defineCommand({
  usage: "policy",
  description: `Prints the effective policy, and where each value comes from.
Exits 1 if the policy cannot be applied, in which case gates block.`,
  options: {
    preset: { value: "NAME", help: "Print a preset instead: managed-only, strict or fail-open" },
    check: { value: "FILE", help: "Check a policy file before you install it; exit 1 on any problem" },
    vet: { value: "DIR", help: "Print the [[allow]] entries that would let this plugin run" },
    audit: { help: "Print what enforcing would change, and the [[allow]] entries that prevent it" },
    since: FILTER_OPTIONS.since,
    host: SOURCE_OPTIONS.host,
    json: { help: "Print JSON" },
  },
  async run({ flags: { preset, check, vet, audit, since, host, json } }) {
    if (
      [preset, check, vet, audit || undefined].filter((flag) => flag !== undefined).length > 1 ||
      (json && (preset ?? vet))
    ) {
      const problem =
        "--preset, --check, --vet and --audit are mutually exclusive, and only --check and --audit support --json.";
      throw new HookcellError("usage", problem, "See: hookcell policy --help");
    }
    if (since !== undefined && !audit)
      throw new HookcellError("usage", "--since requires --audit.", "See: hookcell policy --help");
    if (preset !== undefined) {
      printLine(readPreset(preset));
      return 0;
    }
    if (vet !== undefined) {
      printLine(await formatAllowEntries(vet, host));
      return 0;
    }
    if (audit) {
      const directories = resolveUserDirectories(process.env);
      const filter = parseLogFilter({ since }, directories.home);
      const hooks = readLog(directories, (log) => summarizeAudit(log, filter));
      if (json) printJson(buildAuditSummary(hooks));
      else printLine(formatAuditEntries(hooks));
      return 0;
    }
    if (check !== undefined) {
      const problems = validatePolicyFile(check);
      if (json) printJson({ problems });
      else printLine(problems.map(formatProblemLine).join("\n") || `${escapeLine(check)} is valid.`);
      return problems.length > 0 ? 1 : 0;
    }

    const { policy, problems, blockingProblems, lockedAgents, unmetRequirements } = await withSession(
      { host },
      async (session) => ({
        ...session.getConfig().managedConfig,
        unmetRequirements: await listUnmetRequirements(session),
      }),
    );
    const mode = blockingProblems.length > 0 ? "enforce" : policy.settings.mode;
    const description = describePolicy(policy);
    // Only this setting leaves the back end open.
    const sandboxBackend = policy.settings.sandbox === "landlock" ? chooseBackend("landlock") : undefined;
    if (json)
      printJson({
        applies: blockingProblems.length === 0,
        ...description,
        sandboxBackend,
        lockedAgents,
        unmetRequirements,
        problems,
      });
    else {
      printLine(formatPolicy(description, lockedAgents));
      if (sandboxBackend) printLine(`\nThe sandbox back end on this machine is ${sandboxBackend}.`);
      if (problems.length > 0) printLine(`\n${problems.map(formatProblemLine).join("\n")}`);
      for (const line of describeRollout(mode, unmetRequirements)) printLine(colorizeText("yellow", line));
      if (blockingProblems.length > 0) printLine(colorizeText("red", "The policy cannot be applied, so gates block."));
    }
    return blockingProblems.length > 0 || (mode === "enforce" && unmetRequirements.length > 0) ? 1 : 0;
  },
});
