import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { skills } from "../../../extensions/skills/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";
import { createTestHost } from "../../support/host.ts";
import { startProviderServer } from "../../support/providers.ts";

const createSkillFiles = (...directories) =>
  Object.fromEntries(directories.map((path) => [`${path}/SKILL.md`, `---\ndescription: In ${path}.\n---\nSteps.\n`]));

/** Returns the directories of the skills that are offered to the model, as passed to `createSkillFiles`. */
const findOfferedSkills = (text) => text.match(/(?<=: In )[^\s\\]+(?=\.)/g) ?? [];

async function listOfferedSkills(fixture) {
  const host = createTestHost(["Done."], { fixture, extensions: [skills], settings: { skills: { trusted: ["~/"] } } });
  await host.run();
  expect(host.getWarnings()).toEqual([]);
  return findOfferedSkills(host.model.requests[0].text);
}

test("nested skills are found to a depth of 6, and no link leads the search out of the project or into a cycle", async () => {
  const fixture = createTestEnvironment();
  const expectedSkills = [".agents/skills/top", ".agents/skills/top/inner", ".agents/skills/1/2/3/4/5/deep"];
  fixture.write(createSkillFiles(...expectedSkills, ".agents/skills/1/2/3/4/5/6/deeper", "~/outside/group/other"));
  fixture.write(createSkillFiles(".agents/skills/.hidden/a", ".agents/skills/top/node_modules/b"));
  symlinkSync(fixture.path("~/outside"), fixture.path(".agents/skills/outside"));
  symlinkSync("..", fixture.path(".agents/skills/top/parent"));
  symlinkSync("missing", fixture.path(".agents/skills/dangling"));
  expect(await listOfferedSkills(fixture)).toEqual(expectedSkills);
});

test("a skill that its agent has disabled is not offered, and hides no other skill of that name", async () => {
  const fixture = createTestEnvironment();
  const rules = [
    ['name = "a"', false],
    ['path = "~/.agents/skills/b/SKILL.md"', false],
    ['name = "c"', false],
    ['path = "skills/c/SKILL.md"', true],
  ];
  fixture.write({
    ...createSkillFiles("~/.codex/skills/a", "~/.agents/skills/b", "~/.codex/skills/c", "~/.gemini/skills/a"),
    ...createSkillFiles("~/.claude/skills/d", "~/.claude/skills/e", ".gemini/skills/f"),
    "~/.codex/config.toml": rules
      .map(([selector, enabled]) => `[[skills.config]]\n${selector}\nenabled = ${enabled}\n`)
      .join(""),
    "~/.claude/settings.json": { skillOverrides: { d: "user-invocable-only" } },
    ".claude/settings.local.json": { skillOverrides: { e: "off" } },
    "~/.gemini/settings.json": { skills: { disabled: ["F"] } },
  });
  expect(await listOfferedSkills(fixture)).toEqual(["~/.codex/skills/c", "~/.gemini/skills/a"]);
});

test("managed skills are offered without approval", async () => {
  const fixture = createTestEnvironment();
  const directories = ["codex/skills/a", "claude-code/.claude/skills/b"];
  const { url, requests } = await startProviderServer([{ text: "Done." }]);
  const prefix = withPrivateEtc(fixture, createSkillFiles(...directories));
  await fixture.cli(["run", "Go.", "--model", "compatible/m", "--base-url", url], { prefix });
  expect(findOfferedSkills(JSON.stringify(requests[0].body.messages))).toEqual(directories);
});
