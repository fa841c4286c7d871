import { execaSync } from "execa";
import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const IDENTITY = "[user]\nname = Ada\nemail = ada@example.com\n";

/** Creates a git repository with `tracked` committed, and an approved hook that runs `script`. */
async function createRepositoryFixture(script, { tracked = {}, files = {}, grants = [] } = {}) {
  const fixture = createProjectFixture({
    "~/.gitconfig": IDENTITY,
    ".hookcell/hooks.json": createHooksConfig("UserPromptSubmit", "sh .hookcell/hook.sh"),
    ".hookcell/hook.sh": `exec 2>&1; echo start; ${script}; true`,
    ...tracked,
  });
  const runGit = (...args) =>
    execaSync("git", args, { cwd: fixture.project, env: fixture.env, extendEnv: false }).stdout;
  runGit("init", "-q");
  runGit("add", "-A");
  runGit("commit", "-qm", "first");
  fixture.write(files);
  await fixture.trust(grants);
  const getOutputLines = async () =>
    (await fixture.fire({ hook_event_name: "UserPromptSubmit", prompt: "x" })).context[0].split("\n").slice(1);
  return { ...fixture, runGit, getOutputLines };
}

test("a clean checkout is clean in the sandbox, though the config is in the hook's directory and .envrc is tracked", async () => {
  const fixture = await createRepositoryFixture("git status --short; git diff", { tracked: { ".envrc": "use nix\n" } });
  expect(await fixture.getOutputLines()).toEqual([]);
});

test("a hook that stages everything stages only what has changed", async () => {
  const options = { tracked: { ".env.test": "A=1\n" }, files: { new: "" }, grants: ["git-write"] };
  const fixture = await createRepositoryFixture("git add -A", options);
  expect(await fixture.getOutputLines()).toEqual([]);
  expect(fixture.runGit("status", "--short")).toBe("A  new");
});

test("a tracked env file cannot be changed, and is masked once it has uncommitted content", async () => {
  const tracked = { ".env": "default\n", ".env.local": "local\n", ".env.test": "shared\n" };
  const fixture = await createRepositoryFixture(
    "exec 2>/dev/null; echo x >> .env.test; cat .env .env.local .env.test",
    { tracked },
  );
  expect(await fixture.getOutputLines()).toEqual(["default", "local", "shared"]);
  fixture.write({ ".env.test": "shared\nplanted\n" });
  expect(await fixture.getOutputLines()).toEqual(["default", "local"]);
});

test.for([
  ["the default file", { "~/.config/git/ignore": "*.swp\n" }],
  ["a named file", { "~/.gitconfig": '[core]\r\n\texcludesFile = "~/my ignore" # mine\r\n', "~/my ignore": "*.swp\n" }],
])("files that are globally ignored in %s are not staged", async ([, ignoreFiles]) => {
  const fixture = await createRepositoryFixture("git add -A", {
    files: { ...ignoreFiles, "a.swp": "", new: "" },
    grants: ["git-write"],
  });
  await fixture.getOutputLines();
  expect(fixture.runGit("status", "--short")).toBe("A  new");
});

test("git has the user's identity and safe directories, through includes and after an edit, and none of their secrets", async () => {
  const files = {
    "~/.config/git/config": "[safe]\n\tdirectory = /srv/app\n[github]\n\ttoken = planted\n",
    "~/.gitconfig": `${IDENTITY}signingKey = planted\n[includeIf "gitdir:~/app/"]\n\tpath = .work\n`,
    "~/.work": '[user] email = ada@work.example\n[url "https://planted@example.com/"]\ninsteadOf = x\n',
  };
  const script = "git config user.email; git config safe.directory; grep -r planted ~/.gitconfig /run/hookcell/git";
  const fixture = await createRepositoryFixture(script, { files });
  expect(await fixture.getOutputLines()).toEqual(["ada@work.example", "/srv/app"]);
  fixture.write({ "~/.work": "[user]\nemail = new@work.example\n" });
  expect(await fixture.getOutputLines()).toEqual(["new@work.example", "/srv/app"]);
});

test("a hook that may stage files passes them through the user's LFS filter", async () => {
  const files = {
    "~/.gitconfig": '[filter "lfs"]\nclean = echo pointer\n',
    ".gitattributes": "big filter=lfs",
    big: "x",
  };
  const fixture = await createRepositoryFixture("git add big", { files, grants: ["git-write"] });
  await fixture.getOutputLines();
  expect(fixture.runGit("show", ":big")).toBe("pointer");
});

test("a plugin reads the manifest that declares its hooks, and an edit of its code shows no diff of the manifest", async () => {
  const manifest = {
    name: "p",
    version: "1.2.3",
    ...createHooksConfig("UserPromptSubmit", 'sh "$CLAUDE_PLUGIN_ROOT/v.sh"'),
  };
  const script = 'grep -o 1.2.3 "$CLAUDE_PLUGIN_ROOT"/.claude-plugin/*';
  const fixture = createProjectFixture({ "~/p/.claude-plugin/plugin.json": manifest, "~/p/v.sh": script });
  const options = { plugins: [fixture.path("~/p")], needApproval: true };
  await fixture.trust([], options);
  expect((await fixture.fire({ hook_event_name: "UserPromptSubmit", prompt: "x" }, options)).context).toEqual([
    "1.2.3",
  ]);

  fixture.write({ "~/p/v.sh": "echo edited" });
  const { stdout } = await fixture.cli(["trust", "--all", "--yes", "--plugin", fixture.path("~/p")]);
  expect(stdout).toContain("+echo edited");
  expect(stdout).not.toContain("plugin.json");
});

test("a setting with a line continuation is parsed as in git", async () => {
  const config = '[user]\nname = Ada \\\nLovelace\nnote = "a \\\n[ -n x ]"\n# C:\\\nemail = ada@example.com\n';
  const fixture = await createRepositoryFixture("git config user.name; git config user.email", {
    files: { "~/.gitconfig": config },
  });
  expect(await fixture.getOutputLines()).toEqual(["Ada Lovelace", "ada@example.com"]);
});
