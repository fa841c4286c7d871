import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createGatewayFixture, matchDenial } from "./installed-gateway.ts";

function createSkill(directory, name) {
  const { hooks } = createHooksConfig("PreToolUse", `\${CLAUDE_PLUGIN_ROOT}/guard.sh`);
  return {
    [`${directory}/.claude/skills/${name}/SKILL.md`]: `---\nhooks: ${JSON.stringify(hooks)}\n---\n`,
    [`${directory}/.claude/skills/${name}/guard.sh`]: `#!/bin/sh\ngrep -q ${name} || exit 0\necho "In $CLAUDE_PROJECT_DIR." >&2; exit 2`,
  };
}

test("the guards of a nested skill and of a directory added during the session run in a later daemon", async () => {
  const files = { ...createSkill("packages/one", "nested"), ...createSkill("~/other", "added") };
  const fixture = await createGatewayFixture(files, { trust: ["--add-dir", "../other"] });
  await fixture.sendEvent("DirectoryAdded", { directory: fixture.path("~/other") });
  expect(await fixture.sendBashCall("nested added")).toEqual({});
  for (const commandName of ["nested", "added"])
    await fixture.sendEvent("PostToolUse", { tool_name: "Skill", tool_response: { commandName } });

  for (const pid of fixture.listDaemonPids()) process.kill(Number(pid), "SIGKILL");
  await expect.poll(fixture.listDaemonPids, { timeout: 20_000 }).toEqual([]);
  for (const command of ["nested", "added"])
    expect(await fixture.sendBashCall(command)).toMatchObject(matchDenial(`In ${fixture.project}.`));
});
