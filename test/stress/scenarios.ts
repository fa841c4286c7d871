import { createHooksConfig } from "../support/environment.ts";
import { createGuardScript, createStressFixture, HOOKS_FILE, SETTINGS } from "./fixtures.ts";

export const TRUST_ARGS = ["trust", "--all", "--yes"];

/**
 * Creates an approved, a modified and a new guard. `beforeApproval` and `afterApproval` are the expected results
 * of `getRunSummaries`.
 */
export async function createPendingTrustFixture() {
  const commands = ["old", "edited", "new"].map((name) => `sh ~/${name}/guard.sh`);
  const fixture = createStressFixture({
    [HOOKS_FILE]: createHooksConfig("PreToolUse", commands.slice(0, 2)),
    "~/old/guard.sh": createGuardScript("always"),
    "~/edited/guard.sh": createGuardScript("before"),
    "~/new/guard.sh": createGuardScript("after"),
  });
  await fixture.trust();
  fixture.write({
    [HOOKS_FILE]: createHooksConfig("PreToolUse", commands),
    "~/edited/guard.sh": createGuardScript("after"),
  });
  const getRunSummaries = async () => {
    const { runs } = await fixture.fire({ tool_input: { command: "always before after" } });
    return runs.map(({ trust, status, stderr }) => `${trust} ${status} ${stderr}`.trim());
  };
  const beforeApproval = ["trusted blocked No always", "modified blocked No before", "untrusted skipped"];
  const afterApproval = ["trusted blocked No always", "trusted blocked No after", "trusted blocked No after"];

  return { fixture, getRunSummaries, beforeApproval, afterApproval };
}

export const GUARDS = ["sh ~/one/guard.sh", "sh ~/two/guard.sh"];

/** Claude Code user settings with two guards, and their scripts. */
export const FILES = {
  [SETTINGS]: {
    model: "opus",
    env: { TOKEN: "fake-token" },
    ...createHooksConfig("PreToolUse", GUARDS, { matcher: "Bash" }),
  },
  "~/one/guard.sh": createGuardScript("one"),
  "~/two/guard.sh": createGuardScript("two"),
};
