import { expect, test } from "vitest";
import { AGENTS, getDialectEventName } from "../../schemas/dialects.ts";
import { createHooksConfig } from "../support/environment.ts";
import { createHarness, expectSuccess } from "./support.ts";

const DIRECTORY_NAMES = { home: `Zoë O'Neil "дом"`, project: `my app's "项目" v1.2` };
// Gemini CLI runs no command in a directory whose path contains a double quote.
const GEMINI_DIRECTORY_NAMES = { home: "Zoë O'Neil дом", project: "my app's 项目 v1.2" };
const GUARD = "if grep -q forbidden; then echo The guard says no >&2; exit 2; fi";

test.for(AGENTS)("%s is guarded where paths contain spaces, quotes and non-ASCII characters", async (agent) => {
  const harness = await createHarness(
    agent,
    { "~/hooks/guard.sh": GUARD },
    agent === "gemini" ? GEMINI_DIRECTORY_NAMES : DIRECTORY_NAMES,
  );
  // Qwen Code pastes the value of $HOME into the command, where its double quotes would end the word.
  const command = agent === "qwen" ? "sh ~/hooks/guard.sh" : 'sh "$HOME/hooks/guard.sh"';
  harness.write({
    [harness.settings]: {
      ...createHooksConfig(getDialectEventName(agent, "PreToolUse"), command),
      // Qwen Code adds this key at its start.
      ...(agent === "qwen" && { $version: 4 }),
    },
  });
  const original = harness.read(harness.settings);
  await expectSuccess(harness.runHookcell("install", agent, "--yes"));
  expect(harness.read(harness.settings)).not.toContain("guard.sh");

  const { requests } = await harness.runTurn([{ shell: "touch forbidden" }, { shell: "touch fine" }]);
  expect([harness.exists("forbidden"), harness.exists("fine")]).toEqual([false, true]);
  expect(requests[1]).toContain("The guard says no");

  await expectSuccess(harness.runHookcell("uninstall", agent, "--yes"));
  expect(harness.read(harness.settings)).toBe(original);
});
