import { readdirSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { createGuardScript, createStressFixture, HOOKS_FILE, SETTINGS, STATE_DIRECTORY } from "./fixtures.ts";
import { runWithKillInjection } from "./kill-injection.ts";
import { createPendingTrustFixture, FILES, GUARDS, TRUST_ARGS } from "./scenarios.ts";

test("trust that is killed approves all or nothing, loses no earlier approval, and can be run again", async () => {
  const { fixture, getRunSummaries, beforeApproval, afterApproval } = await createPendingTrustFixture();
  for await (const { killPoint } of runWithKillInjection(fixture, TRUST_ARGS, 20)) {
    expect([beforeApproval, afterApproval], killPoint).toContainEqual(await getRunSummaries());
    await fixture.trust();
    expect(await getRunSummaries(), killPoint).toEqual(afterApproval);
  }
});

test("a copy that was being deleted is complete when its code is approved again", async () => {
  const fixture = createStressFixture({
    [HOOKS_FILE]: createHooksConfig("PreToolUse", "sh ~/hooks/guard.sh"),
    "~/hooks/guard.sh": ". ~/hooks/rules.sh",
    "~/hooks/rules.sh": createGuardScript("forbidden"),
  });
  await fixture.trust();
  const [{ id }] = (await fixture.list()).hooks;
  const [copy] = readdirSync(fixture.path(`${STATE_DIRECTORY}/code`));
  utimesSync(fixture.path(`${STATE_DIRECTORY}/code/${copy}`), 0, 0);

  const killPoints = [];
  for await (const { killPoint } of runWithKillInjection(fixture, ["revoke", id], 0, /\/code\//)) {
    await fixture.trust();
    expect(await fixture.fire({ tool_input: { command: "forbidden" } }), killPoint).toMatchObject({
      reason: "No forbidden",
    });
    killPoints.push(killPoint);
  }
  expect(killPoints).toContainEqual(expect.stringContaining("rules.sh"));
});

test.for([
  ["install", "install"],
  ["install", "uninstall"],
  ["uninstall", "install"],
  ["uninstall", "uninstall"],
])(
  "%s that is killed preserves the settings and the guard, and %s then completes normally",
  async ([killedCommand, nextCommand]) => {
    const fixture = createStressFixture(FILES);
    if (killedCommand === "uninstall") await fixture.expectSuccess(["install", "claude", "--yes"]);

    for await (const { killPoint } of runWithKillInjection(fixture, [killedCommand, "claude", "--yes"], 3)) {
      expect(fixture.readJson(SETTINGS), killPoint).toMatchObject({ model: "opus", env: { TOKEN: "fake-token" } });
      expect(await fixture.countRefusals("echo two"), killPoint).toBe(1);

      await fixture.expectSuccess([nextCommand, "claude", "--yes"]);
      const commandsByFile = [fixture.listCommands(SETTINGS), fixture.listCommands(HOOKS_FILE)];
      expect(commandsByFile, killPoint).toEqual(nextCommand === "install" ? [[], GUARDS] : [GUARDS, []]);
      expect(await fixture.countRefusals("echo two"), killPoint).toBe(1);
      if (nextCommand === killedCommand) expect(fixture.listTemporaryFiles(), killPoint).toEqual([]);
    }
  },
);
