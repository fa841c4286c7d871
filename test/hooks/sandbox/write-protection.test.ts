import { existsSync, readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createApprovedHookFixture } from "../../support/hooks.ts";

const STOP = { hook_event_name: "Stop" };
const createStopFixture = (script, { files = {}, ...options } = {}) =>
  createApprovedHookFixture("sh hook.sh", { event: "Stop", files: { "hook.sh": script, ...files }, ...options });
const listExisting = (fixture, paths) => paths.filter((path) => existsSync(fixture.path(path)));

describe("a hook with project-write", () => {
  test("cannot create a protected path with any call, and each refusal names its grant", async () => {
    const fixture = await createStopFixture(`
      mkdir -p a/.vscode staged/inner b; echo x >file
      echo x >a/.envrc; mkdir a/.git; ln file a/lefthook.yml; ln -s ../file a/.mcp.json; mkfifo a/mise.toml
      cp file copy; mv copy a/.vscode/tasks.json
      ln -s b/.envrc dangling; echo x >dangling
      ln -s b directory-link; mkdir directory-link/.husky
      (cd b && exec 7<. && echo x >/dev/fd/7/.nvim.lua)
      echo x >staged/launch.json; mv staged b/.vscode; ln -s ../staged b/.idea
      mkdir -p node_modules/p/.husky; mv node_modules/p moved; ln -s node_modules/p linked
      exit 0`);
    const { runs } = await fixture.fire(STOP);
    const paths = [
      ...["a/.envrc", "a/.git", "a/lefthook.yml", "a/.mcp.json", "a/mise.toml", "a/.vscode/tasks.json", "b/.envrc"],
      ...["b/.husky", "b/.nvim.lua", "b/.vscode/launch.json", "b/.idea", "moved/.husky", "linked"],
    ];
    expect(listExisting(fixture, [...paths, "file", "node_modules/p/.husky"])).toEqual([
      "file",
      "node_modules/p/.husky",
    ]);
    expect(runs[0].denials).toEqual(
      paths.map((target) => ({
        operation: "write",
        target,
        grant: ["b/.idea", "linked"].includes(target) ? null : `write:${target}`,
      })),
    );
  });

  test("creates the paths that its grants name, and no others", async () => {
    const script = "echo x >.envrc; git init -q vendor/lib; touch vendor/.envrc a/.claude/log a/.claude/settings.json";
    const fixture = await createStopFixture(script, {
      grants: ["write:.envrc", "write:vendor/lib/.git", "write:a/.claude/"],
    });
    await fixture.fire(STOP);
    expect(fixture.read(".envrc")).toBe("x\n");
    const allowedPaths = ["vendor/lib/.git/HEAD", "a/.claude/log"];
    expect(listExisting(fixture, [...allowedPaths, "vendor/.envrc", "a/.claude/settings.json"])).toEqual(allowedPaths);
  });

  test("cannot create the missing target of core.hooksPath or of a config link, or replace that link", async () => {
    const script = `mkdir -p tools/hooks; mkdir -p x/hooks; rmdir tools; mv x tools; ln -s x tools
      echo x >shared.json; rm .mcp.json; mv .mcp.json old; exit 0`;
    const fixture = await createStopFixture(script, { files: { ".git/config": "[core]\nhooksPath = tools/hooks\n" } });
    symlinkSync("shared.json", fixture.path(".mcp.json"));
    await fixture.fire(STOP);
    expect(listExisting(fixture, ["tools", "shared.json", "x/hooks"])).toEqual(["x/hooks"]);
    expect(readlinkSync(fixture.path(".mcp.json"))).toBe("shared.json");
  });

  test("is restricted in a granted directory too, and cannot link to its private /tmp", async () => {
    const fixture = await createStopFixture(
      'touch ~/notes/.envrc ~/notes/log; ln -s "$(cat state)/homes" link; exit 0',
      {
        grants: ["write:~/notes/"],
      },
    );
    fixture.write({ state: fixture.path("~/.local/state/hookcell") });
    await fixture.fire(STOP);
    expect(readdirSync(fixture.path("~/notes"))).toEqual(["log"]);
    expect(readdirSync(fixture.project)).not.toContain("link");
  });

  test("works with ordinary files, pipes and descriptors as it does outside the sandbox", async () => {
    const fixture = await createStopFixture(`set -e; exec >result
      umask 027; mkdir -p d/e/; echo one >d/f; echo two >>d/f; stat -c %a d d/f
      ln d/f d/hard; ln -s f d/soft; echo three >>d/soft; mv d renamed; cat renamed/hard
      (set -C; echo no >renamed/f) 2>/dev/null || echo exists
      mkfifo pipe; (sleep 0.1; cat pipe) & echo piped >pipe; wait
      echo stream | (cat >/dev/stdout) | cat; bash -c 'echo substituted > >(cat); wait $!'
      python3 -c 'import os, tempfile; f = tempfile.TemporaryFile(dir="."); print(os.get_blocking(f.fileno()))'
      rm -r renamed pipe; git init -q /tmp/repository; ls -A /tmp/repository`);
    const { runs } = await fixture.fire(STOP);
    expect(runs[0]).toMatchObject({ status: "completed", denials: [] });
    expect(fixture.read("result").split("\n").join(" ")).toBe(
      "750 640 one two three exists piped stream substituted True .git ",
    );
  });
});
