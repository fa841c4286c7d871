import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { createTestHost } from "../../support/host.ts";

/** Writes `files`, and returns the first request of a thread that starts in `cwd`. */
async function runWithFiles(files, { cwd = ".", links = {} } = {}) {
  const host = createTestHost(["Done."]);
  host.write({ ".git/HEAD": "ref: refs/heads/main\n", ...files });
  for (const [path, target] of Object.entries(links)) symlinkSync(host.path(target), host.path(path));
  expect((await host.run("Go.", { cwd })).status).toBe("completed");
  const { system: text } = host.model.requests[0];
  return { text, rules: text.match(/RULE_\w+/g) ?? [], warnings: host.getWarnings() };
}

test("one file of each directory is read, from the user's to the one where the thread starts", async () => {
  const files = {
    "~/.codex/AGENTS.md": "RULE_user",
    "../AGENTS.md": "RULE_above",
    "AGENTS.override.md": "\n",
    "AGENTS.md": "RULE_root",
    "a/AGENTS.override.md": "RULE_override",
    "a/AGENTS.md": "RULE_overridden",
    "a/b/AGENTS.md/file": "RULE_directory",
    "a/b/c/AGENTS.md": "RULE_start",
    "a/b/c/d/AGENTS.md": "RULE_below",
    "other/AGENTS.md": "RULE_sibling",
  };
  expect(await runWithFiles(files, { cwd: "a/b/c" })).toMatchObject({
    rules: ["RULE_user", "RULE_root", "RULE_override", "RULE_start"],
    warnings: [],
  });
});

test("the project's files are truncated at 32 KiB in total, between characters, with a warning", async () => {
  const files = {
    "AGENTS.md": `RULE_root ${"x".repeat(32_747)}`,
    "a/AGENTS.md": "RULE_a é€RULE_cut",
    "a/b/AGENTS.md": "RULE_b",
  };
  const { text, rules, warnings } = await runWithFiles(files, { cwd: "a/b" });
  expect(rules).toEqual(["RULE_root", "RULE_a"]);
  expect(text).toContain("RULE_a é\n</instructions>");
  expect(warnings).toEqual([
    expect.stringMatching(/a\/AGENTS.md is truncated.*32768/),
    expect.stringContaining("a/b/AGENTS.md"),
  ]);
});

test.each([
  ['project_doc_fallback_filenames = ["TEAM.md"]', ["RULE_team"]],
  ['project_doc_fallback_filenames = ["TEAM.md"]\nproject_doc_max_bytes = 0', []],
])("the user's setting %j applies", async (config, expectedRules) => {
  const { rules } = await runWithFiles({ "~/.codex/config.toml": config, "TEAM.md": "RULE_team" });
  expect(rules).toEqual(expectedRules);
});

test("a link is followed only to a file of the project that is not a secret", async () => {
  const files = { "CLAUDE.md": "RULE_linked", "~/.ssh/id": "RULE_key", ".env": "TOKEN=RULE_secret", "a/b/file": "" };
  const links = { "AGENTS.md": "CLAUDE.md", "a/AGENTS.md": "~/.ssh/id", "a/b/AGENTS.md": ".env" };
  const { rules, warnings } = await runWithFiles(files, { cwd: "a/b", links });
  expect(rules).toEqual(["RULE_linked"]);
  expect(warnings[0]).toMatch(/a\/AGENTS.md is ignored: it is a link to a file outside the project/);
});

test("the current instructions reach a subagent, and follow a compaction and a resume", async () => {
  const subagentCall = { tool: "Agent", input: { prompt: "Help." } };
  const host = createTestHost([subagentCall, "Helped.", "Done.", "SUMMARY", "Done.", "Done."]);
  host.write({ "AGENTS.md": "RULE_first" });
  const { thread } = await host.run();
  await thread.compact();
  await thread.run("More.");
  await thread.close();
  host.write({ "AGENTS.md": "RULE_edited" });
  await (await host.session.resumeThread(thread.id)).run("Again.");
  expect(host.model.requests.map(({ system }) => system.match(/RULE_\w+/g)?.join())).toEqual([
    ...["RULE_first", "RULE_first", "RULE_first"],
    ...[undefined, "RULE_first", "RULE_edited"],
  ]);
});
