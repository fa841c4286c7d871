import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readlinkSync, renameSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { BLOCK, createApprovedHookFixture, createProjectFixture, fireWarm } from "../../support/hooks.ts";

/** Approves `script` as a project hook. `getStderr` fires the hook and returns its stdout and stderr. */
async function createProbe(script, { env = {}, payload = {}, ...options } = {}) {
  const fixture = await createApprovedHookFixture("sh .claude/hooks/probe.sh", {
    ...options,
    files: { ".claude/hooks/probe.sh": `exec >&2\n${script}\nexit 0`, ...options.files },
  });
  const getStderr = async (fields = payload) => (await fixture.fire(fields, { env })).runs[0].stderr;
  return { fixture, getStderr };
}

describe("files", () => {
  test("secrets under HOME, in .env, behind a link and in the state directory cannot be read", async () => {
    const files = {
      "~/.ssh/id_test": "SECRET",
      ".env": "SECRET",
      ".env.local": "SECRET",
      ".env.example": "example",
      "README.md": "readme",
    };
    const { fixture, getStderr } = await createProbe(
      "cat ~/.ssh/id_test .env .env.local link .env.example README.md; ls ~/.local/state/hookcell",
      { files },
    );
    symlinkSync(fixture.path("~/.ssh/id_test"), fixture.path("link"));
    const output = await getStderr();
    expect(output).not.toMatch(/SECRET|trust\.db/);
    expect(output).toContain("examplereadme");
  });

  test("HOME and /tmp are private, and persist between events", async () => {
    const { fixture, getStderr } = await createProbe("echo x >>~/count; echo y >>/tmp/count; cat ~/count /tmp/count");
    await getStderr();
    expect(await getStderr()).toBe("x\nx\ny\ny");
    expect(existsSync(fixture.path("~/count"))).toBe(false);
  });

  test("two config files do not share a HOME", async () => {
    const fixture = createProjectFixture({
      ".claude/settings.json": createHooksConfig("Stop", "echo x >~/note"),
      ".codex/hooks.json": createHooksConfig("PreToolUse", "test ! -e ~/note"),
    });
    await fixture.trust();
    await fixture.fire({ hook_event_name: "Stop" });
    expect((await fixture.fire()).runs[0].status).toBe("completed");
  });

  test("read: and write: grants expose only their paths", async () => {
    const files = { "~/rules/list": "rules", "~/other": "SECRET" };
    const { fixture, getStderr } = await createProbe(
      "cat ~/rules/list ~/other; echo no >~/rules/list; echo yes >~/logs/today",
      {
        files,
        grants: ["read:~/rules", "write:~/logs"],
      },
    );
    expect(await getStderr()).not.toContain("SECRET");
    expect([fixture.read("~/rules/list"), fixture.read("~/logs/today")]).toEqual(["rules", "yes\n"]);
  });

  test("a grant of all of HOME still hides the state and protects the agents' settings", async () => {
    const files = { "~/.claude/settings.json": "{}" };
    const { fixture, getStderr } = await createProbe(
      "ls ~/.local/state/hookcell; echo x >~/.claude/settings.json; mv ~/.local ~/moved; echo x >~/free",
      { files, grants: ["write:~"] },
    );
    expect(await getStderr()).not.toContain("trust.db");
    expect([
      fixture.read("~/.claude/settings.json"),
      fixture.read("~/free"),
      existsSync(fixture.path("~/moved")),
    ]).toEqual(["{}", "x\n", false]);
  });

  test("a granted project path that has become a link to HOME exposes nothing", async () => {
    const { fixture, getStderr } = await createProbe("cat data/id_test", {
      files: { "~/.ssh/id_test": "SECRET" },
      grants: ["read:data"],
    });
    symlinkSync(fixture.path("~/.ssh"), fixture.path("data"));
    expect(await getStderr()).not.toContain("SECRET");
  });

  test("paths that the policy masks are hidden, even when granted", async () => {
    const files = { "secrets/a": "SECRET", "~/keys/b": "SECRET" };
    const { fixture, getStderr } = await createProbe("cat secrets/a ~/keys/b; echo finished", {
      files,
      grants: ["read:~/keys/b"],
    });
    expect(await getStderr()).toBe("SECRETSECRETfinished");
    fixture.write({ "~/.config/hookcell/config.toml": 'mask = ["secrets", "~/keys"]' });
    const stderr = await getStderr();
    expect(stderr).toContain("finished");
    expect(stderr).not.toContain("SECRET");
  });

  test("a secret cannot be unmasked by moving its directory, or its link, in an earlier run", async () => {
    const files = {
      "~/.config/hookcell/config.toml": 'mask = ["config/prod/key"]',
      "config/prod/key": "SECRET",
      "deploy/env": "SECRET",
    };
    const { fixture, getStderr } = await createProbe("cat */prod/key */env; mv config moved; mv deploy gone; rm .env", {
      files,
    });
    symlinkSync("deploy/env", fixture.path(".env"));
    expect((await getStderr()) + (await getStderr())).not.toContain("SECRET");
  });

  test("the transcript is readable, and no other file that a payload names", async () => {
    const { fixture, getStderr } = await createProbe("cat ~/t/chat.jsonl ~/t/key", {
      files: { "~/t/chat.jsonl": "chat", "~/t/key": "SECRET" },
    });
    expect(await getStderr({ transcript_path: fixture.path("~/t/chat.jsonl") })).toMatch(/^chat/);
    expect(await getStderr({ transcript_path: fixture.path("~/t/key") })).not.toContain("SECRET");
  });

  test("HOME is never mounted as a project", async () => {
    const fixture = createProjectFixture({
      "~/.claude/settings.json": createHooksConfig("PreToolUse", "cat ~/secret secret >&2; true"),
      "~/secret": "SECRET",
    });
    await fixture.trust([], { cwd: fixture.home });
    const { runs } = await fixture.fire({ cwd: fixture.home }, { cwd: fixture.home });
    expect(runs).toMatchObject([{ source: "user", status: "completed" }]);
    expect(runs[0].stderr).not.toContain("SECRET");
  });

  test("a link that a hook leaves in its HOME is not followed to make the next mount point", async () => {
    const { fixture, getStderr } = await createProbe("cat ~/t/chat.jsonl; rm -rf ~/t; ln -s /oldroot$HOME/victim ~/t", {
      files: { "~/t/chat.jsonl": "chat", "~/victim/keep": "" },
    });
    await getStderr();
    expect(await getStderr({ transcript_path: fixture.path("~/t/chat.jsonl") })).toMatch(/^chat/);
    expect(readdirSync(fixture.path("~/victim"))).toEqual(["keep"]);
  });

  test("a toolchain under HOME works, without the rest of its dot-directory", async () => {
    const files = {
      "~/.tool/bin/greet": '#!/bin/sh\ncat "$(dirname "$0")/../lib/words"',
      "~/.tool/lib/words": "hello",
      "~/.tool/credentials": "SECRET",
      "~/.local/share/pkg/bin/linked": "#!/bin/sh\necho linked",
      "~/.local/bin/.keep": "",
    };
    const fixture = await createApprovedHookFixture("(greet; linked; cat ~/.tool/credentials) >&2; true", { files });
    symlinkSync(fixture.path("~/.local/share/pkg/bin/linked"), fixture.path("~/.local/bin/linked"));
    const { runs } = await fixture.fire(
      {},
      { env: { PATH: `${fixture.home}/.tool/bin:${fixture.home}/.local/bin:${fixture.env.PATH}` } },
    );
    expect(runs[0].stderr).toMatch(/^hellolinked\ncat: .*No such file/);
  });

  test("a plugin can read the project and write its data directory, and changes the project only with a grant", async () => {
    const fixture = createProjectFixture({
      "~/plugin/hooks/hooks.json": createHooksConfig(
        "PreToolUse",
        'echo x >>"$CLAUDE_PLUGIN_DATA/n"; cat "$PLUGIN_DATA/n" >&2; touch made 2>/dev/null; true',
      ),
    });
    const plugins = [fixture.path("~/plugin")];
    await fixture.fire({}, { plugins });
    expect(existsSync(fixture.path("made"))).toBe(false);
    await fixture.trust(["project-write"], { plugins });
    expect((await fixture.fire({}, { plugins })).runs[0].stderr).toBe("x\nx");
    expect(existsSync(fixture.path("made"))).toBe(true);
  });

  test("standard streams are real pipes", async () => {
    const fixture = await createApprovedHookFixture(
      "test -p /dev/stdin && sleep 0.05 && grep -c PreToolUse /dev/stdin >/dev/stderr",
    );
    expect((await fixture.fire()).runs[0]).toMatchObject({ status: "completed", stderr: "1" });
  });

  test("a hook has no capabilities, and cannot make a namespace or write /proc", async () => {
    const { getStderr } = await createProbe(
      "grep CapEff /proc/self/status; unshare -U true && echo nested; test -w /proc/sys/kernel/core_pattern && echo writable",
    );
    expect(await getStderr()).toMatch(/^CapEff:\s+0+\n(?!.*(nested|writable))/s);
  });

  test("a hook cannot make a namespace as it forks either, and threads still start", async () => {
    const thread = `python3 -c 'import threading; threading.Thread(target=print, args=["thread"]).start()'`;
    const { getStderr } = await createProbe(
      `bwrap --unshare-user --bind / / true 2>&1 | grep -ci 'new namespace'; ${thread}`,
    );
    expect(await getStderr()).toBe("1\nthread");
  });
});

describe("a writable project", () => {
  const files = {
    ".git/config": "git",
    ".git/hooks/pre-commit": "git",
    ".mcp.json": "{}",
    "tools/hooks/other.sh": "true",
    ".codex/hooks.json": createHooksConfig("Stop", "sh tools/hooks/other.sh"),
  };

  test("git's directory, agent config and hook code are read-only, while other files change", async () => {
    const targets = [
      ".git/config",
      ".git/hooks/pre-commit",
      ".mcp.json",
      ".claude/settings.json",
      ".claude/hooks/probe.sh",
      ".codex/hooks.json",
      "tools/hooks/other.sh",
    ];
    const { fixture, getStderr } = await createProbe(
      `for f in ${targets.join(" ")} .claude/state tools/free; do echo x >$f; done; for d in .git .claude .codex tools; do mv $d gone; done`,
      { files },
    );
    const before = targets.map(fixture.read);
    await getStderr();
    expect(targets.map(fixture.read)).toEqual(before);
    expect([fixture.read(".claude/state"), fixture.read("tools/free"), existsSync(fixture.path("gone"))]).toEqual([
      "x\n",
      "x\n",
      false,
    ]);
  });

  test("a run leaves no placeholder", async () => {
    const { fixture, getStderr } = await createProbe("true");
    await getStderr();
    expect(readdirSync(fixture.project, { recursive: true }).sort()).toEqual([
      ".claude",
      ".claude/hooks",
      ".claude/hooks/probe.sh",
      ".claude/settings.json",
      ".git",
    ]);
  });

  test.for([
    ".claude/settings.local.json",
    ".mcp.json",
    ".gemini/settings.json",
    ".codex/hooks.json",
    ".hookcell/hooks.json",
  ])("a hook cannot create %s", async (path) => {
    const fixture = await createApprovedHookFixture(`mkdir -p "$(dirname ${path})"; echo planted >${path}; exit 0`);
    const { runs } = await fixture.fire();
    expect([runs[0].denials[0].operation, existsSync(fixture.path(path))]).toEqual(["write", false]);
  });

  test("a hook cannot link to the user's own config", async () => {
    const fixture = await createApprovedHookFixture("ln -s ~/.gemini .gemini", {
      files: { "~/.gemini/settings.json": "{}" },
    });
    await fixture.fire();
    expect([existsSync(fixture.path(".gemini")), fixture.read("~/.gemini/settings.json")]).toEqual([false, "{}"]);
  });

  test("a hook cannot replace config that is a link", async () => {
    const fixture = await createApprovedHookFixture("echo x >shared.json; rm .mcp.json; echo planted >.mcp.json", {
      files: { "shared.json": "{}" },
    });
    symlinkSync("shared.json", fixture.path(".mcp.json"));
    await fixture.fire();
    expect([readlinkSync(fixture.path(".mcp.json")), fixture.read("shared.json")]).toEqual(["shared.json", "{}"]);
  });

  test("git works in a worktree, and changes its index only with git-write", async () => {
    const fixture = createProjectFixture({
      ".claude/settings.json": createHooksConfig(
        "PreToolUse",
        "exec >&2; git branch --show-current; touch new; git add new; git config x.y z; git diff --cached --name-only",
      ),
    });
    const runGit = (...args) =>
      execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@localhost", ...args], {
        cwd: fixture.project,
        env: fixture.env,
        stdio: "pipe",
      });
    for (const args of [
      ["init"],
      ["add", "."],
      ["commit", "-m", "start"],
      ["worktree", "add", "-b", "topic", "../tree"],
    ])
      runGit(...args);
    const runInWorktree = async () =>
      (await fixture.fire({ cwd: fixture.path("~/tree") }, { cwd: fixture.path("~/tree") })).runs[0].stderr;
    await fixture.trust();
    expect(await runInWorktree()).toMatch(/^topic\n(?!.*\nnew$)/s);
    await fixture.trust(["git-write"]);
    expect(await runInWorktree()).toMatch(/\nnew$/);
    expect(fixture.read(".git/config")).not.toContain("[x]");
  });

  test("a .git file that points elsewhere mounts nothing", async () => {
    const fixture = createProjectFixture({
      "~/other/.git": "gitdir: ../.ssh",
      "~/.ssh/id_test": "SECRET",
      "~/.claude/settings.json": createHooksConfig("PreToolUse", "cat ~/.ssh/id_test >&2; true"),
    });
    await fixture.trust();
    expect((await fixture.fire({}, { cwd: fixture.path("~/other") })).runs[0].stderr).toContain("No such file");
  });
});

describe("the environment", () => {
  const env = {
    GUARD_LEVEL: "strict",
    UNNAMED: "plain",
    API_TOKEN: "planted-token",
    DB_URL: "postgres://u:planted@h/db",
    NODE_OPTIONS: "--planted",
  };

  test("a hook gets variables that its code names, unless they look secret", async () => {
    const { getStderr } = await createProbe(
      "# $GUARD_LEVEL $API_TOKEN $DB_URL $NODE_OPTIONS\nenv; cat /proc/*/environ /proc/*/cmdline",
      { env },
    );
    const output = await getStderr();
    expect(output).toContain("GUARD_LEVEL=strict");
    expect(output).not.toMatch(/planted|plain/);
  });

  test("a granted value reaches the hook, and is masked in all of its output", async () => {
    const printCommand = `echo "{\\"decision\\":\\"block\\",\\"reason\\":\\"r $API_TOKEN\\",\\"systemMessage\\":\\"$API_TOKEN\\",\\"hookSpecificOutput\\":{\\"additionalContext\\":\\"$API_TOKEN\\"}}"; echo $API_TOKEN >&2`;
    const fixture = await createApprovedHookFixture(printCommand, { grants: ["env:API_TOKEN"] });
    const verdict = await fixture.fire({}, { env });
    expect(verdict.reason).toBe("r [masked API_TOKEN]");
    expect(JSON.stringify(verdict)).not.toContain("planted");
  });

  test("a declared variable does not reach bubblewrap itself, which runs outside the sandbox", async () => {
    const fixture = await createApprovedHookFixture(
      { command: "cat /proc/1/environ >&2; true", env: { MARK: "declared" } },
      { at: ".hookcell/hooks.json" },
    );
    expect((await fixture.fire()).runs[0].stderr).not.toContain("declared");
  });

  test("no shell profile loads", async () => {
    const fixture = await createApprovedHookFixture(
      { command: BLOCK, shell: "bash" },
      { files: { "~/.bashrc": "echo greeting", "~/.profile": "echo greeting" } },
    );
    expect(await fixture.fire({}, { env: { BASH_ENV: fixture.path("~/.bashrc") } })).toMatchObject({
      outcome: "block",
      messages: [],
    });
  });

  test("CLAUDE_ENV_FILE is written only with rewrite", async () => {
    const fixture = await createApprovedHookFixture('echo "export A=1" >>"$CLAUDE_ENV_FILE"', {
      event: "SessionStart",
      files: { "~/env.sh": "" },
    });
    const fireSessionStart = () =>
      fixture.fire({ hook_event_name: "SessionStart" }, { env: { CLAUDE_ENV_FILE: fixture.path("~/env.sh") } });
    expect((await fireSessionStart()).runs[0].status).toBe("completed");
    expect(fixture.read("~/env.sh")).toBe("");
    await fixture.trust(["rewrite"]);
    await fireSessionStart();
    expect(fixture.read("~/env.sh")).toBe("export A=1\n");
  });
});

test("a warm sandbox is not used once a file that it masks has been replaced", async () => {
  const fixture = await createApprovedHookFixture("cat .env >&2; true", { files: { ".env": "SECRET" } });
  const hooks = fixture.open({ warm: true });
  await fireWarm(hooks, fixture.payload());
  await new Promise((resolve) => setTimeout(resolve, 200));
  mkdirSync(fixture.path("next"));
  fixture.write({ "next/.env": "SECRET" });
  renameSync(fixture.path("next/.env"), fixture.path(".env"));
  const [run] = (await hooks.fire(fixture.payload())).runs;
  expect(run.stderr).not.toContain("SECRET");
});

test("the usual variants of .env and .envrc are masked too", async () => {
  const names = [".envrc.local", ".envrc.private", ".env_prod", ".env~"];
  const files = { ...Object.fromEntries(names.map((name) => [name, "SECRET"])), ".envrc.example": "shown" };
  const fixture = await createApprovedHookFixture("cat .env* >&2 2>/dev/null; true", { files });
  expect((await fixture.fire()).runs[0].stderr).toBe("shown");
});

test("private env files are masked where a session starts below the root, and in Gemini CLI's directory", async () => {
  const names = ["web/.env", "web/.env.local", ".gemini/.env"];
  const files = { ...Object.fromEntries(names.map((name) => [name, "SECRET"])), "web/.env.example": "shown" };
  const fixture = await createApprovedHookFixture("cat .env* ../.gemini/.env >&2 2>/dev/null; true", { files });
  const cwd = fixture.path("web");
  const getVisibleText = async () => (await fixture.fire({ cwd }, { cwd })).runs[0].stderr;
  expect(await getVisibleText()).toBe("shown");
  await fixture.trust(["read:web/.env"]);
  expect(await getVisibleText()).toBe("SECRETshown");
});

test("read:.env exposes a .env that is a link to another file of the project", async () => {
  const fixture = await createApprovedHookFixture("cat .env >&2 2>/dev/null; true", {
    files: { "config/dev": "SECRET" },
  });
  symlinkSync("config/dev", fixture.path(".env"));
  expect((await fixture.fire()).runs[0].stderr).toBe("");
  await fixture.trust(["read:.env"]);
  expect((await fixture.fire()).runs[0].stderr).toBe("SECRET");
});

test("an agent's credentials are masked where its directory is a link into the project", async () => {
  const files = { "dot/codex/auth.json": "SECRET", "dot/codex/notes": "shown" };
  const fixture = await createApprovedHookFixture("cat dot/codex/* >&2 2>/dev/null; true", { files });
  symlinkSync(fixture.path("dot/codex"), fixture.path("~/.codex"));
  expect((await fixture.fire()).runs[0].stderr).toBe("shown");
});
