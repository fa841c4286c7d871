import type { ProcessResult } from "../../hooks/sandbox/spec.ts";
import { findHook } from "../../hooks/session/approvals.ts";
import { resolveAllHooks, resolveAllServers } from "../../hooks/session/listing.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import { HookSession } from "../../hooks/session/session.ts";
import { listPackagesToPrepare, preparePackages } from "../../hooks/tools/prepare/prepare.ts";
import { formatProblem, HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { defineCommand } from "../command.ts";
import { withProgress } from "../progress.ts";
import { createInterruptSignal, parseSourceFlags, printPluginHint, SOURCE_OPTIONS } from "../session.ts";
import { colorizeText, printError, printLine } from "../terminal.ts";

export default defineCommand({
  usage: "prepare [ID…]",
  description: `Fetches the packages that hooks run with uv run, uvx or npx into their private caches, so that they run offline.
It also installs the dependencies in a plugin's package.json or pyproject.toml.
It fetches in a sandbox that has the network and an empty project, and does not run the hook.
A hook must be approved, or named by --config or --plugin. Exits 1 if any packages could not be fetched.`,
  maxArgs: Number.POSITIVE_INFINITY,
  options: SOURCE_OPTIONS,
  async run({ flags, args }) {
    const session = new HookSession(parseSourceFlags(flags));
    const signal = createInterruptSignal();
    try {
      const allHooks = [...resolveAllHooks(session), ...resolveAllServers(session)];
      const configErrors = session.getSnapshot().problems.filter(({ severity }) => severity === "error");
      for (const problem of configErrors) printError(formatProblem(problem));
      const requestedHooks = args.flatMap((id) => findHook(allHooks, id));
      const selectedHooks =
        args.length > 0 ? [...new Set(requestedHooks)] : allHooks.filter(({ trust }) => trust !== "disabled");
      const results: boolean[] = [];
      for (const hook of selectedHooks) results.push(...(await prepareHook(session, hook, signal)));
      if (results.length === 0) printLine("No sandboxed hook here fetches packages with uv run, uvx or npx.");
      printPluginHint(session);
      return results.every(Boolean) ? 0 : 1;
    } finally {
      session.store.close();
    }
  },
});

/** Fetches the packages of `hook`. Returns one success flag for each distinct package request. */
async function prepareHook(session: HookSession, hook: AnyResolved, signal: AbortSignal): Promise<boolean[]> {
  const results: boolean[] = [];
  for (const { text, commands } of new Map(
    listPackagesToPrepare(session, hook).map((request) => [request.text, request]),
  ).values()) {
    printLine(`${colorizeText("bold", hook.declaration.id)}  ${escapeLine(text, 200)}`);
    const errorMessage = await withProgress("Fetching packages", () =>
      runFetchCommands(session, hook, commands, signal),
    );
    printLine(
      `  ${errorMessage ? colorizeText("red", `not fetched: ${errorMessage}`.replaceAll("\n", "\n    ")) : colorizeText("green", "fetched")}`,
    );
    results.push(!errorMessage);
  }
  return results;
}

/** Runs `commands` in order until one fails. Returns the error message, or `undefined` if all succeed. */
async function runFetchCommands(
  session: HookSession,
  hook: AnyResolved,
  commands: readonly string[][],
  signal: AbortSignal,
): Promise<string | undefined> {
  if (commands.length === 0)
    return "The package names are computed at run time. Use literal names, or grant the hook network access.";
  for (const command of commands) {
    const result = await preparePackages(session, hook, command, signal).catch((error: unknown) => {
      if (error instanceof HookcellError) return error;
      throw error;
    });
    signal.throwIfAborted();
    if (result instanceof HookcellError) return result.message;
    if (result.kind !== "exited" || result.code !== 0)
      return [
        `${command.map(quoteShellWord).join(" ")} ${describeProcessResult(result)}`,
        ...result.stderr.trim().split("\n").slice(-12),
      ]
        .join("\n")
        .slice(0, 4000);
  }
  return undefined;
}

function describeProcessResult(result: ProcessResult): string {
  if (result.kind === "exited") return `exited ${result.code}.`;
  if (result.kind === "timeout") return `took over ${result.afterMs / 1000} s, the policy's limits.timeout_seconds.`;
  if (result.kind === "resource-limit") return `failed. ${result.why}`;
  return "why" in result ? `did not start. ${result.why}` : "printed more than the policy's limits.output_bytes.";
}
