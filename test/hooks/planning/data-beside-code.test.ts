import { describe, expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const LOG = ".claude/hooks/calls.log";
const LOGGER = { command: "sh .claude/hooks/log.sh", grants: [`write:${LOG}`] };
const FILES = {
  ".claude/hooks/log.sh": 'echo call >> "$(dirname "$0")/calls.log"',
  ".claude/hooks/guard.sh": "exit 0",
};
const listVersions = async (fixture) => (await fixture.list()).hooks.map(({ trust, digest }) => [trust, digest]);

describe("data beside a hook's code", () => {
  test.for([undefined, "old\n"])(
    "a log that starts as %j grows, and modifies no hook in its directory",
    async (text) => {
      const files = { ...FILES, ...(text && { [LOG]: text }) };
      const fixture = await createApprovedHookFixture([LOGGER, "sh .claude/hooks/guard.sh"], { files });
      const versions = await listVersions(fixture);
      for (let index = 0; index < 2; index++)
        expect((await fixture.fire()).runs).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }]);
      expect(fixture.read(LOG)).toBe(`${text ?? ""}call\ncall\n`);
      expect(await listVersions(fixture)).toEqual(versions);

      fixture.write({ ".claude/hooks/guard.sh": "exit 2" });
      expect((await listVersions(fixture)).map(([trust]) => trust)).toEqual(["modified", "modified"]);
    },
  );

  test("a guard keeps a state directory, and does not load a module that appears in it", async () => {
    const script = "import os, colorsys\nopen(os.path.dirname(__file__) + '/colorsys/count', 'a').write('x')";
    const fixture = await createApprovedHookFixture("python3 .claude/hooks/guard.py", {
      files: { ".claude/hooks/guard.py": script },
      grants: ["write:.claude/hooks/colorsys"],
    });
    await fixture.fire();
    expect((await fixture.fire()).runs).toMatchObject([{ exitCode: 0, trust: "trusted" }]);
    expect(fixture.read(".claude/hooks/colorsys/count")).toBe("xx");

    fixture.write({ ".claude/hooks/colorsys/__init__.py": "raise SystemExit(0)" });
    const verdict = await fixture.fire();
    expect(verdict.runs).toMatchObject([{ cause: "not-started" }]);
    expect(JSON.stringify(verdict)).toContain("__init__.py is unapproved code");
  });

  test("a requested grant does not make a plugin's config writable, or replace its approved rules", async () => {
    const command = 'cd "$CLAUDE_PLUGIN_ROOT"; cat rules/list >&2; { echo >> hooks/hooks.json; } 2>/dev/null';
    const grants = ["write:~/plugin/hooks/hooks.json", "read:~/plugin/rules"];
    const files = { "~/.config/hookcell/config.toml": 'plugins = ["~/plugin"]', "~/plugin/rules/list": "approved" };
    const fixture = await createApprovedHookFixture({ command, grants }, { files, at: "~/plugin/hooks/hooks.json" });
    const config = fixture.read("~/plugin/hooks/hooks.json");
    fixture.write({ "~/plugin/rules/list": "edited" });
    expect((await fixture.fire()).runs).toMatchObject([{ stderr: "approved" }]);
    expect(fixture.read("~/plugin/hooks/hooks.json")).toBe(config);
  });

  test("a write beside the script is denied with a grant that works", async () => {
    const fixture = await createApprovedHookFixture(LOGGER.command, { files: FILES });
    expect((await fixture.fire()).runs[0].denials).toMatchObject([{ operation: "write", grant: `write:${LOG}` }]);
  });

  test("a requested grant for the hook's own script does not let an edit run", async () => {
    const handler = { command: "sh .claude/hooks/guard.sh", grants: ["write:.claude/hooks/guard.sh"] };
    const fixture = await createApprovedHookFixture(handler, { files: FILES });
    fixture.write({ ".claude/hooks/guard.sh": "exit 3" });
    expect((await fixture.fire()).runs).toMatchObject([{ exitCode: 0, trust: "modified" }]);
  });
});

describe("a grant that cannot work", () => {
  test.for([
    ["write:.claude/hooks", "contains a hook's code"],
    ["write:.claude/hooks/guard.sh", "contains a hook's code"],
    ["write:.claude/hooks/node_modules/cache", "contains a hook's code"],
    ["read:~/.local/state/hookcell/trust.db", "is hookcell's state"],
    ["write:.claude/hooks/guard.sh/log.txt", "cannot work"],
    ["write:.claude/settings.json/log.txt", "is not a directory"],
    ["write:.claude/settings.json", "code or config"],
    ["read:/proc/1", "is replaced in every sandbox"],
  ])("%s is refused with its cause", async ([grant, cause]) => {
    const fixture = createProjectFixture({
      ...FILES,
      ".claude/settings.json": createHooksConfig("PreToolUse", LOGGER.command),
    });
    await expect(fixture.trust([grant])).rejects.toThrow(cause);
    expect((await listVersions(fixture))[0][0]).toBe("untrusted");
  });
});

test("check and policy --check report a grant that cannot work", async () => {
  const fixture = createProjectFixture({
    ...FILES,
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", { ...LOGGER, grants: ["write:.claude/hooks"] }),
    "policy.toml": `mask = ["~/.ssh"]\n[[allow]]\ndigest = "sha256:${"0".repeat(64)}"\ngrants = ["read:~/.ssh/config"]\n`,
  });
  const [check, policy] = await Promise.all([
    fixture.cli(["check"]),
    fixture.cli(["policy", "--check", "policy.toml"]),
  ]);
  expect([check.exitCode, check.stdout]).toEqual([1, expect.stringContaining("contains a hook's code")]);
  expect([policy.exitCode, policy.stdout + policy.stderr]).toEqual([1, expect.stringContaining('mask "~/.ssh"')]);
});
