import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { BLOCK, createProjectFixture } from "../../support/hooks.ts";

const SKILL = ".claude/skills/careful/SKILL.md";
const FRONT_MATTER =
  "---\ndescription: Text\nhooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: exit 2\n---\nBody\n";
const INVOCATION = {
  hook_event_name: "PostToolUse",
  tool_name: "Skill",
  tool_input: { skill: "careful" },
  tool_response: { success: true, commandName: "careful" },
};

const createMarkdown = (name, event, handlers) =>
  `---\nname: ${name}\nhooks: ${JSON.stringify(createHooksConfig(event, handlers).hooks)}\n---\n`;

test.each([
  ["a BOM", `\uFEFF${FRONT_MATTER}`],
  ["CRLF", FRONT_MATTER.replaceAll("\n", "\r\n")],
  ["tabs", FRONT_MATTER.replaceAll("  ", "\t")],
  ["unquoted prose", FRONT_MATTER.replace("Text", "Use when: asked\nargument-hint: [a] [b]")],
  ["a repeated key", FRONT_MATTER.replace("Text", "Text\ndescription: More")],
  ["a long description", FRONT_MATTER.replace("Text", "word ".repeat(2000))],
])("front matter with %s declares its hook", async (_name, content) => {
  const { hooks, problems } = await createProjectFixture({ [SKILL]: content }).list();
  expect({ hooks, problems }).toMatchObject({ hooks: [{ command: "exit 2", source: "project" }], problems: [] });
});

test.each([
  ["invalid YAML", FRONT_MATTER.replace("exit 2", '"exit 2')],
  ["a cyclic alias", "---\nhooks: &a\n  Stop: *a\n---\n"],
])("front matter with %s is reported with its file", async (_name, content) => {
  const fixture = createProjectFixture({ [SKILL]: content, ".claude/skills/other/SKILL.md": "---\nname: [\n---\n" });
  expect((await fixture.list()).problems).toMatchObject([{ code: "config-syntax", file: fixture.path(SKILL) }]);
});

test("a cycle of links among commands ends the search", async () => {
  const fixture = createProjectFixture({ ".claude/commands/a/b.md": FRONT_MATTER });
  symlinkSync("..", fixture.path(".claude/commands/a/loop"));
  expect((await fixture.list()).hooks).toHaveLength(1);
});

test("a skill's hook runs from its invocation until the next start, in that main conversation only", async () => {
  const fixture = createProjectFixture({
    "~/.claude/skills/careful/SKILL.md": createMarkdown("careful", "PreToolUse", "${CLAUDE_PLUGIN_ROOT}/bin/guard.sh"),
    "~/.claude/skills/careful/bin/guard.sh": `#!/bin/sh\n${BLOCK}`,
  });
  await fixture.trust();
  fixture.write({ "~/.claude/skills/careful/bin/guard.sh": "#!/bin/sh\n" });
  // Each call is a new session object, so the state comes from the database.
  const getOutcome = async (fields) => (await fixture.fire(fields)).outcome;
  expect(await getOutcome()).toBe("proceed");
  await fixture.fire(INVOCATION);
  await fixture.fire({ hook_event_name: "SessionStart", source: "compact" });
  expect(await getOutcome()).toBe("block");
  expect([await getOutcome({ session_id: "other" }), await getOutcome({ agent_id: "a" })]).toEqual([
    "proceed",
    "proceed",
  ]);
  await fixture.fire({ hook_event_name: "SessionStart", source: "resume" });
  expect(await getOutcome()).toBe("proceed");
});

test("a project's skill does not run under the name of the user's skill", async () => {
  const fixture = createProjectFixture({ [SKILL]: FRONT_MATTER, "~/.claude/skills/careful/SKILL.md": "No hooks" });
  await fixture.trust();
  await fixture.fire(INVOCATION);
  expect((await fixture.fire()).runs).toEqual([]);
});

test("a project's plugin and settings file share no id or approval with the user's", async () => {
  const config = createHooksConfig("PreToolUse", "true");
  const createPlugin = (root) => ({
    [`${root}/.claude-plugin/plugin.json`]: { name: "tools" },
    [`${root}/hooks/hooks.json`]: config,
  });
  const fixture = createProjectFixture({ ...createPlugin("~/.claude/skills/tools"), "~/flag.json": config });
  await fixture.trust([], { settings: fixture.path("~/flag.json") });
  fixture.write({ ...createPlugin(".claude/skills/tools"), ...createPlugin("vendor"), "flag.json": config });
  const { hooks } = await fixture.list({
    settings: fixture.path("flag.json"),
    pluginDirectories: [fixture.path("vendor")],
  });
  expect(hooks.map(({ source, trust, file }) => [source, trust, file.startsWith(fixture.project)])).toEqual([
    ["project", "untrusted", true],
    ["plugin", "untrusted", true],
    ["plugin", "trusted", false],
  ]);
});
