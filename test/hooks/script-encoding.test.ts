import { mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../support/hooks.ts";

const toCrlf = (text) => text.replaceAll("\n", "\r\n");

function createSymlink(fixture, path, target) {
  mkdirSync(dirname(fixture.path(path)), { recursive: true });
  symlinkSync(fixture.path(target), fixture.path(path));
}

test.for([
  ["./hooks/g.sh", toCrlf("#!/bin/sh\nexit 0\n"), "ask", "g.sh has Windows line ends"],
  ["sh hooks/g.sh", toCrlf("bad=ls\ngrep -q $bad && exit 2\ntrue #\n"), "proceed", "g.sh has Windows line ends"],
  ["sh hooks/g.sh", "\ufeffexit 2\ntrue\n", "proceed", "g.sh starts with a byte-order mark"],
])("%s, saved with CRLF or a BOM, is reported with the cause (%#)", async ([command, text, outcome, cause]) => {
  const fixture = await createApprovedHookFixture(command, { files: { "hooks/g.sh": text } });
  expect(await fixture.fire()).toMatchObject({ outcome, messages: [expect.stringContaining(cause)] });
});

test("a script whose interpreter accepts CRLF and a BOM runs without a warning", async () => {
  const fixture = await createApprovedHookFixture("python3 hooks/g.py", {
    files: { "hooks/g.py": toCrlf("\ufeffimport sys\nsys.exit(2)\n") },
  });
  expect(await fixture.fire()).toMatchObject({ outcome: "block", messages: [] });
});

test.for(["~/.claude/settings.json", "~/.claude"])("%s as a broken link is reported at each event", async (path) => {
  const fixture = createProjectFixture();
  createSymlink(fixture, path, "~/dotfiles/gone");
  expect((await fixture.fire()).messages).toContainEqual(
    expect.stringContaining(fixture.path("~/.claude/settings.json")),
  );
});

test("a multi-line command behaves the same in a TOML file with CRLF line endings", async () => {
  const config =
    '[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = """\nbad=ls\ngrep -q $bad && exit 2\ntrue"""\n';
  const fixture = createProjectFixture({ ".codex/config.toml": toCrlf(config) });
  await fixture.trust();
  expect(await fixture.fire()).toMatchObject({ outcome: "block", messages: [] });
});

test("a guard in linked dotfiles, with a space, a quote and Cyrillic in its name, needs no grant and blocks", async () => {
  const fixture = createProjectFixture({
    "~/dot files/hooks/мой guard's.sh": "exit 2",
    "~/dot files/settings.json": createHooksConfig("PreToolUse", `sh "$HOME/.claude/hooks/мой guard's.sh"`),
  });
  createSymlink(fixture, "~/.claude", "~/dot files");
  const { stdout } = await fixture.cli(["trust", "--all", "--yes"]);
  expect(stdout).toContain("Approved");
  expect(stdout).not.toContain("may need");
  expect(await fixture.fire()).toMatchObject({ outcome: "block", messages: [] });
});
