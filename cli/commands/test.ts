import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { isTestGrant } from "../../hooks/tools/test/path-validation.ts";
import { runCases } from "../../hooks/tools/test/run.ts";
import { findSuites } from "../../hooks/tools/test/suites.ts";
import { validateGrant } from "../../policies/grants.ts";
import { AGENT_CHOICES } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { countByStatus, printNativeNotes, printResults } from "../cases/results.ts";
import { shouldUseLandlock } from "../cases/sandbox.ts";
import { defineCommand } from "../command.ts";
import { withProgress } from "../progress.ts";
import { createInterruptSignal, parseSourceFlags, SOURCE_OPTIONS } from "../session.ts";
import { printError, printJson } from "../terminal.ts";

export default defineCommand({
  usage: "test [PATH…]",
  description: `Runs the cases in *.cases.json through the real sandbox, once for each agent, each in a temporary project and HOME.
A PATH is a case file or a directory. The hooks are those of the enclosing plugin or project, or --config and --plugin.
They need no approval. A case also fails if an agent without hookcell would ignore the refusal or drop the answer.
Where bubblewrap cannot start and the variable CI is set, they run under Landlock.
Exits 1 on a mismatch, on an error, and if no case ran.`,
  maxArgs: Number.POSITIVE_INFINITY,
  options: {
    host: { value: "AGENT", help: `Run as this agent only: ${AGENT_CHOICES}` },
    config: SOURCE_OPTIONS.config,
    plugin: SOURCE_OPTIONS.plugin,
    name: { value: "TEXT", help: "Run only the cases whose names contain TEXT" },
    grant: { value: "GRANT", multiple: true, help: "Give the hooks a grant for this run, such as network:HOST" },
    "hookcell-only": { help: "Judge by hookcell's rules only, not also as each agent alone" },
    json: { help: "Print the results as JSON" },
  },
  async run({ flags, args }) {
    const { name, grant: grants = [], "hookcell-only": hookcellOnly = false } = flags;
    for (const grant of grants) {
      const validationError =
        validateGrant(grant) ?? (!isTestGrant(grant) && `With "${grant}", a case could reach your own files.`);
      if (validationError) throw new HookcellError("usage", validationError, "See: hookcell test --help");
    }
    const sources = parseSourceFlags(flags);
    const suites = findSuites(args, sources, process.cwd(), resolveUserDirectories(process.env).home);
    const usesLandlock = shouldUseLandlock(process.env);
    if (usesLandlock) printError("hookcell: Bubblewrap cannot start here, so the cases run under Landlock.");
    const cases = await withProgress("Running cases", (onProgress) =>
      runCases(suites, {
        host: sources.host,
        grants,
        name,
        hookcellOnly,
        usesLandlock,
        onProgress,
        env: process.env,
        signal: createInterruptSignal(),
      }),
    );
    const counts = countByStatus(cases);
    if (flags.json) printJson({ ...counts, cases });
    else {
      printResults(cases);
      if (!hookcellOnly) printNativeNotes(cases);
    }
    if (counts.passed + counts.failed === 0) printError('hookcell: No case ran. Check --name, --host and "hosts".');
    return counts.failed === 0 && counts.passed > 0 ? 0 : 1;
  },
});
