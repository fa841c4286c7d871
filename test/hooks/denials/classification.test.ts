import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { initializeRepository, listDenials } from "../../support/denials.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const HOME_FILES = {
  "~/.gitconfig": "[user]\nname = A",
  "~/.bashrc": "",
  "~/.npmrc": "",
  "~/.curlrc": "",
  "~/package.json": {},
  "~/.editorconfig": "",
  "~/.cache/tool/index": "",
  "~/.claude/settings.json": {},
  "~/other/a.txt": "a",
  ".env": "TOKEN=fake",
  "README.md": "",
  "src/lib.py": "",
};

test.concurrent.for([
  [
    "starts shells and interpreters",
    "bash -c true; node -e 'require(`os`).userInfo()'; cd src; python3 -c 'import lib, json'",
  ],
  ["runs git and jq", "git status --short >&2; git diff --quiet; git log -1; jq -n 1 >&2"],
  ["greps a project with a masked file", "grep -rq absent . || true"],
  [
    "searches the project's ancestors",
    "for d in .. ../..; do ls $d; [ -e $d/.git ]; cat $d/package.json; done >&2; true",
  ],
  [
    "resolves a hidden path of its call",
    "python3 -c 'import os; os.path.realpath(os.path.expanduser(\"~/other/a.txt\"))'",
  ],
  ["writes scratch files and caches", "echo 1 >> /tmp/count; mkdir -p ~/.cache/x; : > ~/.cache/x/y; : > ~/t; rm ~/t"],
  ["looks for files that do not exist", "cat ~/.absent /srv/absent; command -v absent; true"],
  ["resolves the standard temporary directory", "realpath -e /var/tmp /var >&2; true"],
  ["records a config as mise's shims do", "d=~/.local/state/mise/tracked-configs; mkdir -p $d; ln -s /a $d/1"],
  ["stops a watchdog", "(sleep 100; true) >/dev/null 2>&1 & kill $!; wait"],
])("a guard that %s has no denial", async ([, command], { onTestFinished }) => {
  const fixture = createProjectFixture(HOME_FILES, { cleanUp: onTestFinished });
  fixture.write({ "p/hooks/hooks.json": createHooksConfig("PreToolUse", command) });
  initializeRepository(fixture)("add", "README.md");
  const verdict = await fixture.fire(
    { tool_input: { command: "cat ~/other/a.txt" } },
    { plugins: [fixture.path("p")] },
  );
  expect(verdict).toMatchObject({ outcome: "proceed", messages: [], runs: [{ status: "completed", denials: [] }] });
});

test("a guard that keeps a log and a counter under HOME does not ask, even if an unsandboxed run left them", async () => {
  const command = "d=~/.claude/guard-logs; mkdir -p $d; n=$(cat $d/count); echo 1$n > $d/count; echo x >> $d/calls.log";
  const fixture = await createApprovedHookFixture(command, { files: { "~/.claude/guard-logs/count": "1" } });
  for (const messageCount of [1, 0]) {
    const verdict = await fixture.fire();
    expect([verdict.outcome, verdict.messages.length]).toEqual(["proceed", messageCount]);
    expect(listDenials(verdict)).toEqual([
      ["write", "~/.claude/guard-logs/count", "write:~/.claude/guard-logs"],
      ["write", "~/.claude/guard-logs/calls.log", "write:~/.claude/guard-logs"],
    ]);
  }
});

test("each denied path gets the narrowest grant, or none if it is a credential or cannot be granted", async () => {
  const files = {
    "~/.config/guard/a/rules": "",
    "~/notes/todo.txt": "",
    "~/tools/scan": "#!/bin/sh",
    "~/.ssh/id_test": "fake",
    "~/.tool/credentials": "fake",
    "~/.tool/config": "",
    "~/shared/linked.txt": "",
    "~/.claude/settings.json": {},
  };
  const command = `cat ~/.config/guard/a/rules ~/notes/todo.txt ~/.ssh/id_test ~/.tool/config link; "$HOME/$(echo tools)/scan"
    mkdir -p ~/.claude ~/logs; echo x >> ~/logs/2030-01-02.log; echo {} > ~/.claude/settings.json; true`;
  const fixture = await createApprovedHookFixture(command, { files });
  symlinkSync(fixture.path("~/shared/linked.txt"), fixture.path("link"));
  expect(listDenials(await fixture.fire())).toEqual([
    ["read", "~/.config/guard/a/rules", "read:~/.config/guard"],
    ["read", "~/notes/todo.txt", "read:~/notes/todo.txt"],
    ["read", "~/.ssh/id_test", null],
    ["read", "~/.tool/config", "read:~/.tool/config"],
    ["read", "~/shared/linked.txt", "read:~/shared/linked.txt"],
    ["execute", "~/tools/scan", "read:~/tools/scan"],
    ["write", "~/logs/2030-01-02.log", "write:~/logs/"],
    ["write", "~/.claude/settings.json", null],
  ]);
});

test("no grant is offered for a path that the policy masks, or of a kind that it forbids", async () => {
  const policy = 'mask = ["private"]\nforbid_grants = ["write"]';
  const files = { "private/a": "", "~/.config/hookcell/config.toml": policy };
  const fixture = await createApprovedHookFixture("cat private/a; echo x > ~/.flag", { files });
  const verdict = await fixture.fire();
  expect(listDenials(verdict)).toEqual([
    ["read", "private/a", null],
    ["write", "~/.flag", null],
  ]);
  expect(verdict.reason).toContain("--decline read:private/a");
});

test("ringing the terminal needs the desktop grant, but bash's own check for a terminal does not", async () => {
  const fixture = await createApprovedHookFixture(`bash -c "printf '\\a' > /dev/tty"; true`, { event: "Stop" });
  expect(listDenials(await fixture.fire({ hook_event_name: "Stop" }))).toEqual([["write", "/dev/tty", "desktop"]]);
});

test("a granted secret in a denied path is masked", async () => {
  const fixture = await createApprovedHookFixture('echo x > ~/"$API_TOKEN"', { grants: ["env:API_TOKEN"] });
  const verdict = await fixture.fire({}, { env: { API_TOKEN: "fake-1234" } });
  expect(listDenials(verdict)).toEqual([["write", "~/[masked API_TOKEN]", null]]);
  expect(JSON.stringify(verdict)).not.toContain("fake-1234");
});

test("creating or removing a symlink is a write to the link, and not to its target", async () => {
  const files = { "~/target.txt": "", "~/.tool/old/.keep": "" };
  const command = "mkdir -p ~/.tool; ln -s ~/target.txt link; rm -f ~/.tool/absent ~/absent/a";
  const fixture = await createApprovedHookFixture(`${command}; ln -s /usr/bin/env python; rmdir ~/.tool/old; true`, {
    files,
  });
  expect(listDenials(await fixture.fire())).toEqual([["write", "~/.tool/old", "write:~/.tool"]]);
});

test("a guard that passes after the observation limit asks", async () => {
  const fixture = await createApprovedHookFixture(
    `perl -e '-e sprintf("/usr/%04000d", $_) for 1..2200'; cat ~/rules; true`,
    {
      files: { "~/rules": "" },
    },
  );
  const verdict = await fixture.fire();
  expect(verdict.outcome).toBe("ask");
  expect(verdict.reason).toMatch(/past the observation limit.*--decline read:\//);
});

test.concurrent.for([
  ["a scanner", "! grep -q fake .npmrc || exit 2", [["read", ".npmrc", "read:.npmrc"]]],
  ["git", "git branch --show-current >&2; exit 2", []],
])("%s that reads a config file without its credentials", async ([, command, expected], { onTestFinished }) => {
  const fixture = createProjectFixture({ ".npmrc": "//registry.test/:_authToken=fake" }, { cleanUp: onTestFinished });
  fixture.write({ "p/hooks/hooks.json": createHooksConfig("PreToolUse", command) });
  initializeRepository(fixture)("remote", "add", "origin", "https://user:fake@git.test/a");
  expect(listDenials(await fixture.fire({}, { plugins: [fixture.path("p")] }))).toEqual(expected);
});

test.for([
  [{ model: "a" }, "read:~/.claude/settings.json"],
  [{ env: { ANTHROPIC_API_KEY: "fake" } }, null],
])("the agent's settings %j have the grant %s", async ([settings, grant]) => {
  const files = { "~/.claude/settings.json": settings };
  const fixture = await createApprovedHookFixture("cat ~/.claude/settings.json; true", { files });
  expect(listDenials(await fixture.fire())).toEqual([["read", "~/.claude/settings.json", grant]]);
});

test("Bun's own load of .env is a denial of a refusal only if the project's code ran", async () => {
  const files = { ".env": "A=fake", "app.ts": "", bun: "#!/bin/sh\ncat .env $1 >/dev/null; exit 2" };
  for (const [argument, expected] of [
    ["", []],
    ["app.$(echo ts)", [["read", ".env", "read:.env"]]],
  ]) {
    const fixture = await createApprovedHookFixture(`./bun ${argument}`, { files });
    expect(listDenials(await fixture.fire())).toEqual(expected);
  }
});

test("a token that crosses the length limit of a killed command line is masked", async () => {
  const fixture = await createApprovedHookFixture(
    `t=ghp_$(printf %036d 7); perl -e 'fork or sleep 99' ${"a".repeat(160)} $t >&- 2>&-`,
  );
  expect(listDenials(await fixture.fire())).toEqual([
    ["background", expect.stringMatching(/a \[masked token]$/), "background"],
  ]);
});

test("a secret variable that the hook reads is reported once, unless it is granted", async () => {
  const options = { env: { CHAT_WEBHOOK: "fake-1234" } };
  const command = '[ -z "$CHAT_WEBHOOK" ] || exit 2';
  const fixture = await createApprovedHookFixture(command);
  expect((await fixture.fire({}, options)).messages).toEqual([expect.stringContaining("--grant env:CHAT_WEBHOOK")]);
  expect((await fixture.fire({}, options)).messages).toEqual([]);
  const granted = await createApprovedHookFixture(command, { grants: ["env:CHAT_WEBHOOK"] });
  expect(await granted.fire({}, options)).toMatchObject({ outcome: "block", messages: [] });
});
