import { existsSync, mkdirSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const PROJECT_HOOKS = ".claude/settings.json";
const USER_HOOKS = "~/.config/hookcell/hooks.json";
const SIBLING = "~/feature";
const NESTED = ".claude/worktrees/nested";

/** Creates a repository on `main` with a sibling and a nested worktree, whose branches have their directories' names. */
async function createWorktreeFixture(command, { files = {}, at = PROJECT_HOOKS } = {}) {
  const fixture = createProjectFixture({ [at]: createHooksConfig("PreToolUse", command), "src/a": "a", ...files });
  const script = `git init -qb main && git add -A && git -c user.name=a -c user.email=a@example.test commit -qm first &&
    git worktree add -q "$HOME/feature" && git worktree add -q ${NESTED}`;
  await execa("sh", ["-c", script], { cwd: fixture.project, env: fixture.env, extendEnv: false });
  await fixture.trust();
  return { ...fixture, getReason: async (cwd) => (await fixture.fire({ cwd: fixture.path(cwd) })).runs[0].detail };
}

test.each(["sh hooks/guard.sh", 'sh "$(git rev-parse --show-toplevel)/hooks/guard.sh"'])(
  "%s runs the approved code, on the branch of the agent's worktree",
  async (command) => {
    const fixture = await createWorktreeFixture(command, {
      files: {
        "hooks/guard.sh": '. hooks/library.sh; echo "$LABEL $(git branch --show-current)" >&2; exit 2',
        "hooks/library.sh": "LABEL=approved",
      },
    });
    for (const worktree of [SIBLING, NESTED])
      fixture.write({ [`${worktree}/hooks/guard.sh`]: "exit 0", [`${worktree}/hooks/library.sh`]: "LABEL=edited" });
    expect(await fixture.getReason(".")).toBe("approved main");
    expect(await fixture.getReason(SIBLING)).toBe("approved feature");
    expect(await fixture.getReason(NESTED)).toBe("approved nested");
  },
);

test("a relative script that the worktree lacks still judges the worktree's branch", async () => {
  const fixture = await createWorktreeFixture("sh hooks/guard.sh", {
    files: { ".gitignore": "hooks", "hooks/guard.sh": "git branch --show-current >&2; exit 2" },
  });
  expect(await fixture.getReason(`${SIBLING}/src`)).toBe("feature");
  expect(existsSync(fixture.path(`${SIBLING}/hooks`))).toBe(false);
});

test("another worktree is readable, and writable while the agent is in it, except for secrets and config", async () => {
  const command = `cd ~/feature; { cat src/a .env; for f in new .git .claude/settings.json; do echo >> $f && echo " $f"; done; } 2>/dev/null | tr -d '\\n' >&2; exit 2`;
  const fixture = await createWorktreeFixture(command);
  fixture.write({ [`${SIBLING}/.env`]: "FAKE_SECRET" });
  expect(await fixture.getReason(".")).toBe("a");
  expect(await fixture.getReason(SIBLING)).toBe("a new");
});

test("a worktree registration that the directory does not confirm exposes nothing", async () => {
  const fixture = await createWorktreeFixture("cat src/a ~/other/notes >&2 2>/dev/null; exit 2");
  fixture.write({ ".git/worktrees/forged/gitdir": fixture.path("~/other/.git"), "~/other/notes": "FAKE_SECRET" });
  mkdirSync(fixture.path("~/other/.git"));
  expect(await fixture.getReason(".")).toBe("a");
});

test.each([
  [PROJECT_HOOKS, false],
  [USER_HOOKS, true],
])("a hook in %s reads an unrelated directory that the agent is in (writable: %s)", async (at, isWritable) => {
  const command = "{ pwd; cat notes .env ~/.ssh/key; touch new; } >&2 2>/dev/null; exit 2";
  const files = { "~/other/notes": "notes", "~/other/.env": "FAKE_SECRET", "~/.ssh/key": "FAKE_SECRET" };
  const fixture = await createWorktreeFixture(command, { at, files });
  expect(await fixture.getReason("~/other")).toBe(`${fixture.path("~/other")}\nnotes`);
  expect(existsSync(fixture.path("~/other/new"))).toBe(isWritable);
  for (const directory of ["~", "/", "~/.ssh"]) expect(await fixture.getReason(directory)).toBe(fixture.project);
});

test("a command that is not a hook reads the other worktrees, without their secrets", async () => {
  const fixture = await createWorktreeFixture("true");
  fixture.write({ [`${SIBLING}/.env`]: "FAKE_SECRET" });
  const argv = ["cat", fixture.path(`${SIBLING}/src/a`), fixture.path(`${SIBLING}/.env`)];
  const result = await fixture.open().exec({ argv, write: false, home: "test", timeoutMs: 60_000, outputBytes: 4096 });
  expect(result.stdout).toBe("a");
});
