import { fireAndClose } from "../../hooks/runtime/fire-once.ts";
import { createHooksApi } from "../../hooks/runtime/index.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { isRefusal } from "../../schemas/verdict.ts";
import { defineCommand } from "../command.ts";
import { readOrBuildPayload, SAMPLE_OPTIONS } from "../fire/payload.ts";
import { printVerdict } from "../fire/verdict.ts";
import { createInterruptSignal, openSession, parseSourceFlags, printPluginHint, SOURCE_OPTIONS } from "../session.ts";
import { printError, printJson } from "../terminal.ts";

export default defineCommand({
  usage: "fire [EVENT]",
  description: `Fires the payload on stdin, or a sample of EVENT, and prints the verdict.
With --config or --plugin, only those hooks and managed hooks run, and no approval is required.
Exits 0 for proceed and allow, 2 for ask, block and stop, and 1 for an error.`,
  maxArgs: 1,
  options: {
    ...SOURCE_OPTIONS,
    ...SAMPLE_OPTIONS,
    json: { help: "Print the verdict as JSON" },
    explain: { help: "Print why each hook did or did not match, and what its sandbox denied" },
    strict: { help: "Exit 1 if a hook that should have run did not" },
  },
  async run({ flags, args: [event] }) {
    const sources = parseSourceFlags(flags);
    const payload = await readOrBuildPayload(event, flags, sources.host);
    if (flags.sample) {
      printJson(payload);
      return 0;
    }

    const options = { ...sources, cwd: payload.cwd };
    const fireEvent = (session: HookSession) => fireAndClose(createHooksApi(session), payload, createInterruptSignal());
    const explainer = flags.explain ? await import("../fire/explain.ts") : undefined;
    const explainResult = await explainer?.explain(options, payload, { openSession, fireEvent });
    const session = explainResult?.session ?? (await openSession(options));
    const verdict = explainResult?.verdict ?? (await fireEvent(session));

    if (flags.json) printJson({ ...verdict, explain: explainResult?.explanation });
    else {
      printVerdict(verdict);
      if (explainResult) explainer?.printExplanation(explainResult.explanation);
      printPluginHint(session);
    }
    const hasSkippedHook = (): boolean =>
      verdict.runs.some(({ status }) => status === "skipped") ||
      createHooksApi(session).problemsFor(payload).length > 0;
    if (!flags.strict || !hasSkippedHook()) return isRefusal(verdict.outcome) ? 2 : 0;
    printError("hookcell: a hook did not run, and --strict is set.");
    return 1;
  },
});
