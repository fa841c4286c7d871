import { expect, test } from "vitest";
import { AGENTS, getDialectEventName } from "../../schemas/dialects.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { createHooksConfig } from "../support/environment.ts";
import { requireProgram } from "../support/prerequisites.ts";
import { SETUPS } from "./harness/setups.ts";
import { createHarness, expectSuccess } from "./support.ts";

/** Qwen Code starts every hook, the gateway included, without a controlling terminal. */
const TERMINAL_AGENTS = AGENTS.filter((agent) => agent !== "qwen");

test.for(TERMINAL_AGENTS)("behind the gateway, a user's hook titles the terminal of %s", async (agent, context) => {
  requireProgram(context, "script");
  const harness = await createHarness(agent, {});
  const command = String.raw`printf '\033]2;from the hook\007' >/dev/tty || true`;
  harness.write({ [harness.settings]: createHooksConfig(getDialectEventName(agent, "UserPromptSubmit"), command) });
  const commandLine = `${SETUPS[agent].getHeadlessArgv("Go on.").map(quoteShellWord).join(" ")} </dev/null >/dev/null 2>&1`;
  await expectSuccess(harness.runHookcell("install", agent, "--yes"));
  harness.model.setScript([]);
  const { stdout } = await harness.run(["script", "-qc", commandLine, "/dev/null"]);
  expect(stdout).toContain("\x1b]2;from the hook\x07");
});
