import { DIALECTS, isAgent } from "../../schemas/dialects.ts";

/**
 * `agent`: an agent starts the hook itself. `mod`: an agent loads it into its own process. `server`: it is an MCP server
 * in the user's config. `grant`: it has the `unsandboxed` grant. `policy`: the policy applies no sandbox.
 * `audit`: the policy is in audit mode.
 */
export type UnsandboxedCause = "agent" | "mod" | "server" | "grant" | "policy" | "audit";

/** Reports of every release have these fields. */
interface HookFields {
  source: string;
  event: string;
  grants: readonly string[];
  reach: readonly string[];
  runBareBy: string | null;
  runnerReason?: string | null;
  enforced?: unknown;
}

export function getUnsandboxedCause({
  source,
  event,
  grants,
  reach,
  runBareBy,
  enforced,
}: HookFields): UnsandboxedCause | null {
  if (event === "Mod") return runBareBy ? "mod" : null;
  if (runBareBy) return "agent";
  if (!reach.includes("unsandboxed")) return null;
  if (!grants.includes("unsandboxed")) return "policy";
  if (enforced) return "audit";
  return event === "MCP server" && source === "user" ? "server" : "grant";
}

/** Returns a sentence that says why `hook` runs outside the sandbox. */
export function describeUnsandboxedCause(cause: UnsandboxedCause, { runBareBy, runnerReason }: HookFields): string {
  const title = runBareBy && isAgent(runBareBy) ? DIALECTS[runBareBy].title : runBareBy;
  return {
    agent: `${title} runs it directly, regardless of approval${runnerReason ? `, because ${runnerReason}` : ""}.`,
    mod: `${title} loads it into its own process, as a mod.`,
    server: "An MCP server in the user's config has no sandbox.",
    grant: "It has the grant unsandboxed.",
    audit: "The policy is in audit mode.",
    policy: "The policy applies no sandbox.",
  }[cause];
}
