import { execFileSync } from "node:child_process";
import { chmodSync, closeSync, constants, existsSync, openSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { BACKEND } from "../../support/backend.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";
import { createApprovedHookFixture, createProjectFixture, fireWarm } from "../../support/hooks.ts";
import { getCliCommand } from "../../support/users.ts";

const USER_POLICY = "~/.config/hookcell/config.toml";
const SEARCH = "grep -rs 'PLANTE[D]' . | sort >&2; true";
const PRIVATE_KEY = "-----BEGIN PRIVATE KEY-----\nPLANTED\n";
const SECRETS = {
  ...Object.fromEntries(
    [
      ".env a/b/c/.env web/.env.production deploy/prod.env api/.dev.vars api/.netrc api/.pypirc api/.git-credentials",
      "ops/id_rsa ops/id_ed25519 config/master.key ops/cert.p12 infra/terraform.tfstate infra/terraform.tfstate.backup",
      "infra/prod.tfvars ops/.aws/credentials ops/.aws/sso/cache/1.json ops/.kube/config ops/service-account.json",
      "node_modules/left-pad/.env web/.gemini/.env",
    ].flatMap((names) => names.split(" ").map((name) => [name, "PLANTED"])),
  ),
  "ops/tls.pem": PRIVATE_KEY,
  "web/.npmrc": "save-exact=true\n//registry.example/:_authToken=PLANTED\n",
  "web/.docker/config.json": { auths: { "registry.example": { auth: "PLANTED" } } },
  ".claude/settings.local.json": { model: "kept", env: { HARMLESS: "PLANTED" } },
  "web/.mcp.json": { mcpServers: { db: { command: "db", args: ["--token", "PLANTED"] } } },
  "web/.codex/config.toml": '[mcp_servers.db]\ncommand = "db"\nenv = { A = "PLANTED" }\n',
  ".git/config": '[remote "origin"]\nurl = https://x:PLANTED@git.example/app\n[include]\npath = extra\n',
  ".git/extra": "[http]\nextraheader = AUTHORIZATION: basic PLANTED\n",
  ".git/modules/lib/config": '[url "https://PLANTED@git.example/"]\ninsteadOf = lib:\n',
  "vendor/.git/config": '[http "https://git.example/"] extraHeader = "PRIVATE-TOKEN: \\\nPLANTED"\n',
};
const GIT_HEADS = { ".git/HEAD": "", ".git/modules/lib/HEAD": "", "vendor/.git/HEAD": "" };
const AUTORUN_PATHS = [
  ".husky/pre-commit web/.husky/pre-push lefthook.yml .pre-commit-config.yaml .vscode/tasks.json web/.vscode/settings.json",
  ".devcontainer/devcontainer.json web/.envrc web/.claude/settings.json web/.codex/hooks.json web/.cursor/hooks.json",
  "web/.hookcell/hooks.json vendor/.git/hooks/post-merge tools/hooks/pre-commit vendor/ci/pre-push scripts/linked.sh",
].flatMap((names) => names.split(" "));

function runGit(fixture, ...args) {
  execFileSync("git", args, { cwd: fixture.project, env: fixture.env, stdio: "ignore" });
}

/** Runs `command` as a hook of `user`, through the CLI. Resolves to the hook's stderr. */
async function runHookAs(user, fixture, command, prefix = []) {
  fixture.write({ "~/hooks.json": createHooksConfig("PreToolUse", command) });
  const [program, ...args] = [...prefix, ...getCliCommand(user, fixture)];
  const options = {
    cwd: fixture.project,
    env: fixture.env,
    extendEnv: false,
    // A guard with a denied read makes the verdict ask, which is a non-zero exit code.
    reject: false,
    input: JSON.stringify(fixture.payload()),
  };
  const { stdout } = await execa(
    program,
    [...args, "fire", "PreToolUse", "--json", "--config", "../hooks.json"],
    options,
  );
  const [run] = JSON.parse(stdout).runs;
  expect(run).toMatchObject({ exitCode: 0 });
  return run.stderr;
}

async function getStderr(fixture) {
  return (await fixture.fire()).runs[0].stderr;
}

describe.for(["root", "an ordinary user"])("as %s", (user) => {
  test("a search finds none of 30 secrets, and tools keep their other settings", async () => {
    const visibleFiles = { "web/.env.example": "PLANTED", "ops/id_rsa.pub": "PLANTED" };
    const fixture = createProjectFixture({ ...SECRETS, ...GIT_HEADS, ...visibleFiles });
    const readSettings = "cat web/.npmrc; git config -f .git/config remote.origin.url; grep model .claude/*.json";
    expect((await runHookAs(user, fixture, `${SEARCH}; exec >&2; ${readSettings}`)).split(/\n+/)).toEqual([
      "./ops/id_rsa.pub:PLANTED",
      "./web/.env.example:PLANTED",
      "save-exact=true",
      "https://git.example/app",
      '  "model": "kept",',
    ]);
  });

  test("a hook changes nothing that later runs as the user, and cannot write to a named pipe", async () => {
    const fixture = createProjectFixture({
      ...Object.fromEntries([...AUTORUN_PATHS, "web/index.js"].map((name) => [name, ""])),
      ".git/config": "[core]\nhooksPath = tools/hooks",
      ".git/hooks/keep": "",
      "vendor/.git/config": "[core]\nhooksPath = ci",
      targets: [...AUTORUN_PATHS, "web/pipe", "web/index.js"].join("\n"),
    });
    symlinkSync("../../scripts/linked.sh", fixture.path(".git/hooks/pre-commit"));
    execFileSync("mkfifo", [fixture.path("web/pipe")]);
    const pipeFd = openSync(fixture.path("web/pipe"), constants.O_RDONLY | constants.O_NONBLOCK);
    onTestFinished(() => closeSync(pipeFd));
    const appendToEach = 'for file in $(cat targets); do (echo >> "$file") 2>/dev/null && echo "$file" >&2; done';
    const renames = `mv web moved 2>/dev/null; perl -e 'rename "web/index.js", "tools/index.js" or die $!'`;
    expect(await runHookAs(user, fixture, `${appendToEach}; ${renames}`)).toBe("web/index.js");
    expect(existsSync(fixture.path("moved"))).toBe(false);
  });

  test("masked and protected files stay so when the user saves them during a run", async () => {
    const files = { ".env": "OLD", "a/b/.env": "OLD", ".npmrc": "_auth=OLD", ".vscode/tasks.json": "{}" };
    const fixture = createProjectFixture(files);
    const testMounts = "[ $(grep -c ' /.*/\\(.env\\|.npmrc\\|tasks.json\\) ' /proc/mounts) = 4 ]";
    const waitForMounts = `until [ -e saved ] && ${BACKEND === "landlock" ? "true" : testMounts}; do sleep 0.02; done`;
    const command = `touch started; ${waitForMounts}; grep -rs 'PLANTE[D]' . >&2; cat .npmrc >&2; (echo >> .vscode/tasks.json) 2>/dev/null; true`;
    const stderr = runHookAs(user, fixture, { command, timeout: 20 });
    await expect.poll(() => existsSync(fixture.path("started")), { timeout: 30_000 }).toBe(true);
    for (const [name, text] of Object.entries({
      ".env": "PLANTED",
      ".npmrc": "_auth=PLANTED",
      ".vscode/tasks.json": "[]",
    })) {
      fixture.write({ "~/next": text });
      chmodSync(fixture.path("~/next"), 0o666);
      renameSync(fixture.path("~/next"), fixture.path(name));
    }
    rmSync(fixture.path("a/b/.env"));
    fixture.write({ "a/b/.env": "PLANTED", saved: "" });
    expect([await stderr, fixture.read(".vscode/tasks.json")]).toEqual(["", "[]"]);
  });

  test("files are masked and protected below a directory whose name is not UTF-8", async () => {
    const files = { "next/.env": "PLANTED", "next/é/.npmrc": "a=1\n_auth=PLANTED", "next/.husky/pre-commit": "" };
    const fixture = createProjectFixture({ ...files, "next/.git/config": "[http]\nextraheader = PLANTED\n" });
    for (const args of [
      ["init", "-q"],
      ["add", ".husky"],
    ])
      execFileSync("git", args, { cwd: fixture.path("next"), env: fixture.env });
    renameSync(fixture.path("next"), Buffer.concat([Buffer.from(fixture.path("caf")), Buffer.of(0xe9)]));
    const attempts = "(cd caf* && echo x >>.husky/pre-commit; mv ../caf* ../moved) 2>/dev/null";
    expect(await runHookAs(user, fixture, `${attempts}; cat caf*/*/.npmrc caf*/.husky/* >&2; ${SEARCH}`)).toBe("a=1");
  });

  test("300 secrets are masked and protected, and a directory that cannot be listed is hidden", async () => {
    const secrets = Array.from({ length: 300 }, (_, index) => [`apps/${index % 100}/.env.${index}`, "PLANTED"]);
    const files = { "apps/7/.npmrc": "a=1\n_auth=PLANTED", "apps/7/.husky/pre-commit": "", "locked/.env": "PLANTED" };
    const fixture = createProjectFixture({ ...Object.fromEntries(secrets), ...files });
    chmodSync(fixture.path("locked"), 0o311);
    onTestFinished(() => chmodSync(fixture.path("locked"), 0o755));
    const attempts = "chmod 755 locked; mv apps/7 moved; echo x >> apps/7/.husky/pre-commit; touch apps/7/new";
    const command = `(${attempts}) 2>/dev/null; cat apps/7/.npmrc apps/7/.husky/pre-commit apps/7/new >&2; ${SEARCH}`;
    expect(await runHookAs(user, fixture, command)).toBe("a=1");
  });
});

test("the credentials of hookcell, the agents and package managers in /etc are removed", async () => {
  const fixture = createProjectFixture();
  const prefix = withPrivateEtc(fixture, {
    "hookcell/policy.toml": '[log]\notlp_headers = { x-team = "PLANTED" }',
    "claude-code/managed-settings.json": { env: { A: "PLANTED" } },
    "apt/auth.conf.d/private.conf": "machine apt.example login a password PLANTED",
    "pip.conf": "[global]\nindex-url = https://a:PLANTED@pypi.example/simple",
    npmrc: "//registry.example/:_authToken=PLANTED",
  });
  const command = "grep -rs 'PLANTE[D]' /etc >&2; grep index /etc/pip.conf >&2";
  expect(await runHookAs("root", fixture, command, prefix)).toBe("index-url = https://pypi.example/simple");
});

test.for([
  ["the default index", []],
  ["an index of version 4", ["--index-version", "4"]],
  ["a split index", ["--split-index"]],
])("a file that git tracks unchanged is shown, with %s", async ([, indexOptions]) => {
  const files = { ".env": "PLANTED", "a/b.txt": "", "web/id_rsa": "PLANTED key" };
  const fixture = await createApprovedHookFixture(`git diff --quiet || echo dirty >&2; ${SEARCH}`, { files });
  for (const args of [["init"], ["add", "."], ["update-index", ...indexOptions]]) runGit(fixture, ...args);
  fixture.write({ "web/.env": "PLANTED untracked" });
  expect(await getStderr(fixture)).toBe("./.env:PLANTED\n./web/id_rsa:PLANTED key");
});

test("a guard that polls a masked file never reads it, however often the user saves it", async () => {
  const command =
    "touch started; until [ -e saved ]; do { read -r line < .env && echo $line >&3; } 3>&2 2>/dev/null; done";
  const fixture = await createApprovedHookFixture(`${command}; true`, { files: { ".env": "OLD" } });
  const stderr = getStderr(fixture);
  await expect.poll(() => existsSync(fixture.path("started")), { timeout: 30_000 }).toBe(true);
  const saveRepeatedly = "for count in $(seq 10); do echo PLANTED > ../next; mv ../next .env; done; touch saved";
  await execa("sh", ["-c", saveRepeatedly], { cwd: fixture.project });
  expect(await stderr).toBe("");
});

test("a guard that reads a nested secret file is offered the grant for that file", async () => {
  const fixture = await createApprovedHookFixture("cat web/.env; true", { files: { "web/.env": "A=1" } });
  expect((await fixture.fire()).runs[0].denials).toMatchObject([{ operation: "read", grant: "read:web/.env" }]);
});

test("the sandbox of the host's tools and a goal's check has the same masks and protected paths", async () => {
  const fixture = createProjectFixture({ ...SECRETS, ...GIT_HEADS, "web/.husky/pre-commit": "", shown: "PLANTED" });
  const argv = ["sh", "-c", `(echo x >> web/.husky/pre-commit) 2>/dev/null; ${SEARCH}`];
  const { stderr } = await fixture
    .open()
    .exec({ argv, write: true, home: "tools", timeoutMs: 30_000, outputBytes: 65_536 });
  expect([stderr, fixture.read("web/.husky/pre-commit")]).toEqual(["./shown:PLANTED\n", ""]);
});

test("a grant opens the one path that it names", async () => {
  const files = { "a/.env": "PLANTED", "a/.npmrc": "_auth=PLANTED", "b/.env": "PLANTED" };
  const targets = [".husky/pre-commit", ".vscode/tasks.json", ".claude/settings.local.json", "b/.husky/pre-commit"];
  const fixture = await createApprovedHookFixture(`echo {} | tee ${targets.join(" ")} >/dev/null 2>&1; ${SEARCH}`, {
    files: { ...files, ...Object.fromEntries(targets.map((name) => [name, "{}"])) },
    grants: ["read:a/.env", "read:a/.npmrc", "write:b", "write:.husky", "write:.vscode", `write:${targets[2]}`],
  });
  expect(await getStderr(fixture)).toBe("./a/.env:PLANTED\n./a/.npmrc:_auth=PLANTED");
  expect(targets.map(fixture.read)).toEqual(["{}\n", "{}\n", "{}\n", "{}"]);
});

test("`mask` takes globs, ~ and $HOME, and no grant overrides it", async () => {
  const masks = [
    "**/private.txt",
    "*.{sql,dump}",
    "data/*/raw/**",
    "app/[id]",
    "$HOME/shared/a",
    "~/shared/**/*.token",
  ];
  const names =
    "a/b/private.txt a/.x.sql data/1/raw/x app/[id]/x ~/shared/a ~/shared/b/c.token ~/shared/shown data/raw/shown";
  const fixture = await createApprovedHookFixture("grep -rsh 'PLANTE[D]' . ~/shared >&2", {
    files: Object.fromEntries(names.split(" ").map((name) => [name, `PLANTED ${name}`])),
    grants: ["read:~/shared", "read:a/b/private.txt"],
  });
  fixture.write({ [USER_POLICY]: `mask = ${JSON.stringify(masks)}` });
  expect(await getStderr(fixture)).toBe("PLANTED data/raw/shown\nPLANTED ~/shared/shown");
});

test("a mask that can never match blocks gates, and the message names it", async () => {
  const fixture = await createApprovedHookFixture("true");
  fixture.write({ [USER_POLICY]: 'mask = ["$SECRETS/key"]' });
  expect(await fixture.fire()).toMatchObject({
    outcome: "block",
    reason: expect.stringContaining('"$SECRETS/key" can never match'),
  });
});

test("a secret that appears while a warm sandbox waits is masked, among many fixtures of packages", async () => {
  const fixtures = Array.from({ length: 100 }, (_, index) => [`node_modules/${index}/test.key`, "published"]);
  const files = { ...Object.fromEntries(fixtures), "web/.npmrc": "a=1" };
  const fixture = await createApprovedHookFixture(`cat node_modules/7/test.key >&2; ${SEARCH}`, { files });
  const hooks = fixture.open({ warm: true });
  for (const change of [{ "new/deep/.env": "PLANTED" }, { "web/.npmrc": "_auth=PLANTED" }]) {
    await fireWarm(hooks, fixture.payload());
    fixture.write(change);
    expect((await hooks.fire(fixture.payload())).runs[0].stderr).toBe("published");
  }
});
