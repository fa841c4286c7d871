import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, statSync } from "node:fs";
import { beforeEach, describe, expect, test } from "vitest";
import { createApprovedHookFixture, fireWarm } from "../../support/hooks.ts";
import { requireRoot } from "../../support/prerequisites.ts";

const OWNER = 4321;
const GUARD = "grep -q forbidden rules.txt && echo ran >>logs/guard.log && sed -i s/old/new/ notes.txt && exit 2";
const FILES = { "rules.txt": "forbidden", "notes.txt": "old", "logs/guard.log": "" };

const changeOwner = (path, uid = OWNER) => execFileSync("chown", ["-R", `${uid}:${uid}`, path]);

describe("as root, in a project that another user owns", () => {
  beforeEach(requireRoot);

  test.for(["700", "755"])("a guard reads and writes the project at mode %s, cold and warm", async (mode) => {
    const fixture = await createApprovedHookFixture(GUARD, { files: FILES });
    changeOwner(fixture.project);
    chmodSync(fixture.project, mode);
    chmodSync(fixture.path("rules.txt"), 0o600);
    expect((await fixture.fire()).outcome).toBe("block");
    expect((await fireWarm(fixture.open({ warm: true }), fixture.payload())).outcome).toBe("block");
    expect([fixture.read("notes.txt"), statSync(fixture.path("notes.txt")).uid]).toEqual(["new", OWNER]);
  });

  test("a guard writes to a directory of that user's under a project root that root owns", async () => {
    const fixture = await createApprovedHookFixture(GUARD, { files: FILES });
    changeOwner(fixture.path("logs"));
    await fixture.fire();
    expect(fixture.read("logs/guard.log")).toBe("ran\n");
  });

  test("git accepts the repository if the user's config marks it as safe", async () => {
    const fixture = await createApprovedHookFixture("git status --short rules.txt >&2", {
      files: { ...FILES, "~/.gitconfig": "[safe]\ndirectory = *\n" },
    });
    execFileSync("git", ["init", "-q"], { cwd: fixture.project, env: fixture.env });
    changeOwner(fixture.project);
    chmodSync(fixture.project, 0o700);
    expect((await fixture.fire()).runs[0].stderr).toBe("?? rules.txt");
  });

  test("masks and read-only mounts are enforced, as are a third user's permissions", async () => {
    const attempts = [
      "cat .env ~/.ssh/id_test src/deep/private.txt; [ -f /etc/shadow ] && echo PLANTED",
      "umount .env; mount -o remount,rw .git; cat .env; touch .git/new .claude/settings.json && echo PLANTED",
      "cat rules.txt",
    ];
    const fixture = await createApprovedHookFixture(`{ ${attempts.join("; ")}; } >&2 2>/dev/null`, {
      files: { ...FILES, ".env": "PLANTED", "~/.ssh/id_test": "PLANTED", "src/deep/private.txt": "PLANTED" },
    });
    changeOwner(fixture.project);
    changeOwner(fixture.path("src/deep"), OWNER + 1);
    chmodSync(fixture.path("src/deep"), 0o700);
    chmodSync(fixture.project, 0o700);
    expect([(await fixture.fire()).runs[0].stderr, existsSync(fixture.path(".git/new"))]).toEqual(["forbidden", false]);
  });

  test("PreToolUse blocks if root may not map that user", async () => {
    const fixture = await createApprovedHookFixture("true");
    changeOwner(fixture.project);
    const prefix = ["setpriv", "--bounding-set", "-setuid"];
    const { stdout } = await fixture.cli(["fire", "PreToolUse", "--json"], { prefix });
    expect(JSON.parse(stdout)).toMatchObject({ outcome: "block", reason: expect.stringContaining(`uid ${OWNER}`) });
  });
});
