import { readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../support/hooks.ts";

test("a diff that fails stops neither the review nor the approval of any hook", async () => {
  const fixture = await createApprovedHookFixture("sh hooks/guard.sh", {
    files: { "hooks/guard.sh": "echo first version" },
  });
  const snapshotsDirectory = "~/.local/state/hookcell/code";
  const [hash] = readdirSync(fixture.path(snapshotsDirectory));
  rmSync(fixture.path(`${snapshotsDirectory}/${hash}`), { recursive: true });
  fixture.write({
    [`${snapshotsDirectory}/${hash}`]: "not a directory",
    "hooks/guard.sh": "echo second version",
    ".claude/settings.json": createHooksConfig("PreToolUse", ["sh hooks/guard.sh", "true"]),
  });
  const { stdout, exitCode } = await fixture.cli(["trust", "--all", "--yes"]);
  expect(exitCode).toBe(0);
  expect(stdout.match(/The diff is unavailable: ENOTDIR/g)).toHaveLength(1);
  expect(stdout).toContain("echo second version");
  expect((await fixture.list()).hooks).toMatchObject([{ trust: "trusted" }, { trust: "trusted" }]);
});

test("review warns about the parent process id, and names session_id", async () => {
  const fixture = createProjectFixture({
    ".claude/settings.json": createHooksConfig("PreToolUse", [
      'touch "/tmp/seen.${PPID}"',
      "python3 hooks/a.py",
      "node hooks/b.js",
      "sh hooks/c.sh",
    ]),
    "hooks/a.py": "import os\nopen(f'/tmp/{os.getppid()}', 'w')",
    "hooks/b.js": "console.error(process.ppid)",
    "hooks/c.sh": "# $PPID is not used\ntrue",
  });
  const { stdout } = await fixture.cli(["trust", "--all", "--yes"]);
  expect(
    Array.from(
      stdout.matchAll(/ {2,}(\S+ (?:command )?uses \S+), which .* session_id in the payload/g),
      ([, use]) => use,
    ),
  ).toEqual(["The command uses $PPID", "a.py uses getppid", "b.js uses process.ppid"]);
});

test("install prints the same warning", async () => {
  const fixture = createProjectFixture({
    "~/.claude/settings.json": createHooksConfig("PreToolUse", "touch /tmp/seen.$PPID"),
  });
  const { stdout } = await fixture.cli(["install", "claude"]);
  expect(stdout).toMatch(/The command uses \$PPID.*session_id/);
});
