import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { execaSync } from "execa";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { mcp } from "../../../extensions/mcp/index.ts";
import { skills } from "../../../extensions/skills/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { countOccurrences } from "../../support/goal.ts";
import { createBashCall, createExtension, createTestHost } from "../../support/host.ts";
import { startProviderServer } from "../../support/providers.ts";
import { startRemoteServer } from "../mcp/support.ts";

const formatSkill = (name, extraFrontMatter = "") =>
  `---\nname: ${name}\ndescription: About ${name}.\n${extraFrontMatter}---\nSTEPS OF ${name}\n`;
const createSkillCall = (name) => ({ tool: "Skill", input: { skill: name } });
const getListedSkills = ({ text }) => text.match(/(?<=^- )\S+?(?=: |$)/gm) ?? [];

/**
 * Creates a test host with the skills extension. `userAnswer` answers every question; if `undefined`, there is no user.
 */
function createSkillsHost(
  script,
  files,
  { userAnswer, settings, fixture = createTestEnvironment(), extraExtensions = [], ...options } = {},
) {
  fixture.write(files);
  const questions = [];
  const approve = userAnswer === undefined ? undefined : ({ reason }) => questions.push(reason) > 0 && userAnswer;
  const extensions = [skills, ...extraExtensions];
  return {
    ...createTestHost(script, { fixture, extensions, approve, settings: { skills: settings }, ...options }),
    questions,
  };
}

function createSymlink(fixture, path, target) {
  mkdirSync(dirname(fixture.path(path)), { recursive: true });
  symlinkSync(fixture.path(target), fixture.path(path));
}

test("the model sees summaries, gets the full text by invoking, and only then can read the skill's files", async () => {
  const invocations = [];
  const read = createBashCall("cat ~/.claude/skills/pdf/notes.txt");
  const host = createSkillsHost(
    [read, createSkillCall("pdf"), read, createSkillCall("pdf"), createSkillCall("nope"), "Done."],
    { "~/.claude/skills/pdf/SKILL.md": formatSkill("pdf"), "~/.claude/skills/pdf/notes.txt": "notes" },
    { extraExtensions: [createExtension("watcher", { skillInvocation: (call) => invocations.push(call.skill) })] },
  );
  await host.run();
  const { requests } = host.model;
  expect(requests[0].text).toContain("- pdf: About pdf.");
  expect(requests.map(({ text }) => countOccurrences(text, "STEPS OF pdf"))).toEqual([0, 0, 1, 1, 1, 1]);
  expect(host.getToolCalls().map(({ errorCode }) => errorCode)).toEqual(["exit", ...Array(3), "skill-unknown"]);
  expect(invocations[0]).toEqual({ name: "pdf", path: host.path("~/.claude/skills/pdf/SKILL.md"), by: "model" });
});

test("without skills the model gets neither a list nor the tool, and is notified when the last skill is removed", async () => {
  const host = createSkillsHost(["Done.", "Done.", "Done."], {});
  const { thread } = await host.run();
  host.write({ "~/.agents/skills/a/SKILL.md": formatSkill("a") });
  await thread.run("Again.");
  rmSync(host.path("~/.agents"), { recursive: true });
  await thread.run("Again.");
  expect(host.model.requests[0].text).toBe("Go.");
  expect(host.model.requests.map(({ tools }) => tools.includes("Skill"))).toEqual([false, true, false]);
  expect(host.model.requests[2].text).toContain("no skills any more");
});

test("the user invokes a skill as $NAME outside code, and neither the model nor a subagent can invoke a user-only skill", async () => {
  const host = createSkillsHost(
    [createSkillCall("ship"), { tool: "Agent", input: { prompt: "Use $ship" } }, "No.", "Done.", "Done."],
    {
      "~/.agents/skills/ship/SKILL.md": formatSkill("ship", "disable-model-invocation: true\n"),
      "~/.codex/skills/tag/SKILL.md": formatSkill("tag"),
      "~/.codex/skills/tag/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
      "~/.config/hookcell/skills/open/SKILL.md": formatSkill("open"),
    },
  );
  const { thread } = await host.run("What do `echo $ship`, a$ship and $shipping mean?");
  await thread.run("Use $ship, then $tag.");
  expect(getListedSkills(host.model.requests[0])).toEqual(["open"]);
  expect(host.getToolCalls()[0].errorCode).toBe("skill-unknown");
  expect(host.model.requests.map(({ text }) => countOccurrences(text, "STEPS OF"))).toEqual([0, 0, 0, 0, 2]);
  expect(host.getEvents("skill.invoked").map((event) => event.skill.by)).toEqual(["user", "user"]);
});

test("a skill runs no commands and grants no permissions, and a hook can block the model from loading one", async () => {
  const permissions =
    "allowed-tools: Bash\nhooks: { PreToolUse: [{ hooks: [{ type: command, command: touch ran }] }] }\n";
  const host = createSkillsHost(
    [createSkillCall("other"), createBashCall("touch ran", { dangerouslyDisableSandbox: true }), "Done."],
    {
      "~/.agents/skills/a/SKILL.md": `${formatSkill("a", permissions)}!\`touch ran\``,
      "~/.agents/skills/other/SKILL.md": formatSkill("other"),
    },
    { hooks: { PreToolUse: `if grep -q '"skill":"other"'; then exit 2; fi` } },
  );
  await host.run("$a");
  expect(host.getToolCalls().map(({ outcome }) => outcome)).toEqual(["blocked", "denied"]);
  expect(host.model.requests[2].text.match(/STEPS OF \w+/g)).toEqual(["STEPS OF a"]);
  expect(existsSync(host.path("ran"))).toBe(false);
});

test.each([
  [12, 600, 12],
  [150, 300, 40],
])(
  "%i long summaries fit in %i tokens, and skills are omitted only when their names do not fit",
  async (total, limit, minListed) => {
    const formatLongSkill = (index) => `---\ndescription: ${"日本語 and words. ".repeat(80)}\n---\n${index}`;
    const files = Array.from({ length: total }, (_, index) => [
      `~/.agents/skills/s${index}/SKILL.md`,
      formatLongSkill(index),
    ]);
    const host = createSkillsHost(["Done."], Object.fromEntries(files), { settings: { summary_tokens: limit } });
    const { thread } = await host.run();
    expect(countTokens(thread.history().find(({ key }) => key === "list").text)).toBeLessThanOrEqual(limit);
    expect(getListedSkills(host.model.requests[0]).length).toBeGreaterThanOrEqual(minListed);
    expect(host.getWarnings()).toHaveLength(minListed < total ? 1 : 0);
  },
);

test("a project's skill reaches the model only while its exact text is approved", async () => {
  const file = ".claude/skills/deploy/SKILL.md";
  const host = createSkillsHost(() => "Done.", { [file]: formatSkill("deploy") }, { userAnswer: true });
  const isSkillListed = async () => {
    await host.run();
    return host.model.requests.at(-1).text.includes("deploy");
  };
  expect(await isSkillListed()).toBe(false);
  expect(host.getWarnings()).toEqual([expect.stringMatching(/\/skills trust.*deploy/)]);
  expect(host.questions).toEqual([]);

  const thread = await host.session.startThread();
  expect(await thread.command("/skills")).toBe("$deploy (project, not approved): About deploy.");
  expect(await thread.command("/skills trust")).toBe("Approved 1 of 1.");
  expect(host.questions[0]).toContain("STEPS OF deploy");
  expect(await isSkillListed()).toBe(true);
  host.write({ [file]: `${formatSkill("deploy")}And more.` });
  expect(await isSkillListed()).toBe(false);
  await thread.run("$deploy");
  expect(host.model.requests.at(-1).text).toContain("And more.");
  expect(await isSkillListed()).toBe(true);
  await thread.command("/skills revoke deploy");
  expect(await isSkillListed()).toBe(false);
});

test.each([false, undefined])(
  "an unapproved skill that a message mentions is not loaded when the answer is %s",
  async (userAnswer) => {
    const host = createSkillsHost(
      [createSkillCall("deploy"), "Done."],
      { ".agents/skills/deploy/SKILL.md": formatSkill("deploy") },
      { userAnswer },
    );
    await host.run("$deploy");
    expect(host.model.requests[1].text).not.toMatch(/STEPS OF|About/);
  },
);

test("a plugin's skill has the plugin's name, and keeps its approval in a new version's directory", async () => {
  const createPluginConfig = (version) => ({ "~/.config/hookcell/config.toml": `plugins = ["~/kit-${version}"]` });
  const files = { ...createPluginConfig("1.0"), "~/kit-1.0/skills/lint/SKILL.md": formatSkill("lint") };
  const host = createSkillsHost(() => "Done.", files, { userAnswer: true });
  await host.run("Use $kit:lint.");
  renameSync(host.path("~/kit-1.0"), host.path("~/kit-1.1"));
  host.write(createPluginConfig("1.1"));
  await host.run();
  expect(host.questions).toHaveLength(1);
  expect(host.model.requests[0].text).toContain("STEPS OF lint");
  expect(getListedSkills(host.model.requests[1])).toEqual(["kit:lint"]);
});

test("a project's links are followed only within it, and its skills cannot replace the user's", async () => {
  const fixture = createTestEnvironment();
  const outside = "~/private/skills/secret";
  createSymlink(fixture, ".claude/skills/directory", outside);
  createSymlink(fixture, ".claude/skills/file/SKILL.md", `${outside}/SKILL.md`);
  createSymlink(fixture, ".claude/skills/env/SKILL.md", ".env");
  createSymlink(fixture, ".claude/skills/inside", ".agents/skills/inside");
  createSymlink(fixture, ".codex", "~/private");
  createSymlink(fixture, ".agents/skills/side/agents/openai.yaml", `${outside}/SKILL.md`);
  const files = {
    [`${outside}/SKILL.md`]: formatSkill("CANARY"),
    ".env": formatSkill("CANARY"),
    ".agents/skills/inside/SKILL.md": formatSkill("inside"),
    ".agents/skills/side/SKILL.md": formatSkill("side"),
    ".agents/skills/mine/SKILL.md": `${formatSkill("mine")}CANARY`,
    "~/.agents/skills/mine/SKILL.md": formatSkill("mine"),
  };
  const host = createSkillsHost(["Done."], files, { fixture, settings: { trusted: ["~/app"] } });
  await host.run("$mine $directory $file $env");
  expect(getListedSkills(host.model.requests[0])).toEqual(["mine", "inside"]);
  expect(host.getWarnings()).toHaveLength(6);
  expect(JSON.stringify(host.events)).not.toContain("CANARY");
});

test("skills load in common real-world formats, and an invalid skill does not affect the others", async () => {
  const fixture = createTestEnvironment();
  const skillsDirectory = "~/.agents/skills";
  createSymlink(fixture, `${skillsDirectory}/linked`, "~/dot files/linked");
  createSymlink(fixture, "~/.claude/skills/crlf", `${skillsDirectory}/crlf`);
  mkdirSync(fixture.path(`${skillsDirectory}/pipe`));
  execaSync("mkfifo", [fixture.path(`${skillsDirectory}/pipe/SKILL.md`)]);
  const files = {
    "~/dot files/linked/SKILL.md": formatSkill("linked"),
    [`${skillsDirectory}/crlf/SKILL.md`]: `\ufeff${formatSkill("crlf").replaceAll("\n", "\r\n")}`,
    [`${skillsDirectory}/colon/SKILL.md`]:
      "---\nname: A Title\ndescription: Use when: asked\nargument-hint: [a] [b]\n---",
    [`${skillsDirectory}/folded/SKILL.md`]: "---\n# A comment.\ndescription: >\n  Two\n  lines\n---\n",
    [`${skillsDirectory}/off/SKILL.md`]: formatSkill("off"),
    [`${skillsDirectory}/README.md`]: "Not a skill.",
    [`${skillsDirectory}/bare/SKILL.md`]: "Only text.",
    [`${skillsDirectory}/huge/SKILL.md`]: formatSkill("huge") + "x".repeat(200_000),
    [`${skillsDirectory}/latin/SKILL.md`]: Buffer.from(formatSkill("é"), "latin1"),
    [`${skillsDirectory}/mute/SKILL.md`]: "---\nname: mute\n---\n",
    [`${skillsDirectory}/yaml/SKILL.md`]: "---\nname: [\n---\n",
  };
  const host = createSkillsHost(["Done."], files, { fixture, settings: { disabled: ["off"] } });
  await host.run();
  expect(host.model.requests[0].text.match(/^- .*/gm)).toEqual([
    "- crlf: About crlf.",
    "- colon: Use when: asked",
    "- folded: Two lines",
    "- linked: About linked.",
  ]);
  const causes = ["front matter", "the limit is", "UTF-8", 'lacks "description"', "not a regular", "not valid YAML"];
  expect(host.getWarnings()).toEqual(causes.map((cause) => expect.stringContaining(cause)));
});

test("an invoked skill and the skill list survive a compaction, and a resumed thread can read the skill's files", async () => {
  const files = { "~/.agents/skills/a/SKILL.md": formatSkill("a"), "~/.agents/skills/a/notes.txt": "notes" };
  const host = createSkillsHost(
    [createSkillCall("a"), { ...createBashCall("true"), usage: { input: 127_000 } }, "A summary.", "Done."],
    files,
  );
  const { thread } = await host.run();
  expect(host.model.requests[3].text).toMatch(/A summary.*- a: About a.*STEPS OF a/s);
  await thread.close();

  const laterHost = createSkillsHost(
    [createBashCall("cat ~/.agents/skills/a/notes.txt"), "Done."],
    {},
    { fixture: host.fixture },
  );
  await (await laterHost.session.resumeThread(thread.id)).run("Go on.");
  expect(laterHost.getToolCalls()[0].output).toBe("notes");
  expect(countOccurrences(laterHost.model.requests[0].text, "- a: About a")).toBe(1);
});

test.each([true, false])(
  "a skill's servers are asked for once, when it is invoked, and the answer %s holds",
  async (userAnswer) => {
    const { url, methods } = await startRemoteServer(() => undefined);
    const tools = [
      { type: "mcp", value: "docs", url },
      { type: "mcp", value: "local", transport: "stdio", command: "touch ran" },
    ];
    const files = {
      "~/.agents/skills/a/SKILL.md": formatSkill("a"),
      "~/.agents/skills/a/agents/openai.yaml": { dependencies: { tools } },
    };
    const host = createSkillsHost(["Done.", createSkillCall("a"), createSkillCall("a"), "Done."], files, {
      userAnswer,
      extraExtensions: [mcp],
    });
    const { thread } = await host.run();
    expect([host.questions, methods]).toEqual([[], []]);
    await thread.run("Again.");
    expect(host.questions).toEqual([expect.stringContaining(url)]);
    expect(host.model.requests[2].tools.includes("mcp__docs__hello")).toBe(userAnswer);
    expect(methods.length > 0).toBe(userAnswer);
    expect(host.model.requests[2].text).toContain(`not set up: ${userAnswer ? "" : "docs, "}local.`);
    expect(existsSync(host.path("ran"))).toBe(false);
  },
);

test("hookcell run gives the model a skill that the prompt names", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ "~/.claude/skills/a/SKILL.md": formatSkill("a") });
  const { url, requests } = await startProviderServer([{ text: "Done." }]);
  const { stderr } = await fixture.cli(["run", "Use $a.", "--model", "compatible/m", "--base-url", url]);
  expect(JSON.stringify(requests[0].body.messages)).toContain("STEPS OF a");
  expect(stderr).toContain("Using the skill a.");
});
