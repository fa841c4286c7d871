import { expect, test } from "vitest";
import { readCurrentFiles } from "../../../hooks/analysis/sources.ts";
import { suggestGrants } from "../../../hooks/analysis/suggest-grants.ts";
import { resolveAllHooks } from "../../../hooks/session/listing.ts";
import { HookSession } from "../../../hooks/session/session.ts";
import { createHooksConfig, createTestEnvironment } from "../../support/environment.ts";

const RUNNERS = { sh: "sh", py: "python3", js: "node" };

/** Returns the grants suggested for a plugin whose hook runs the first of `scripts`. */
function getSuggestedGrants(scripts, { files = {}, env = {}, granted = [], command: customCommand = "" } = {}) {
  const fixture = createTestEnvironment();
  const [entryScript] = Object.keys(scripts);
  const command = customCommand || `${RUNNERS[entryScript.split(".").at(-1)]} "\${CLAUDE_PLUGIN_ROOT}/${entryScript}"`;
  const plugin = Object.entries({ "hooks/hooks.json": createHooksConfig("PreToolUse", command), ...scripts });
  fixture.write({ ...Object.fromEntries(plugin.map(([name, text]) => [`~/plugin/${name}`, text])), ...files });
  const session = new HookSession({
    cwd: fixture.project,
    env: { ...fixture.env, ...env },
    plugins: [fixture.path("~/plugin")],
  });
  const [hook] = resolveAllHooks(session);
  session.store.close();
  return suggestGrants(session, hook, readCurrentFiles(hook), granted).map(({ grant }) => grant);
}

test.each([
  ["g.sh", 'grep -f "$HOME/.guard/list.txt" ~/.guard/missing.txt'],
  ["g.py", 'open(Path.home() / ".guard" / "list.txt")'],
  ["g.js", 'read(join(homedir(), ".guard", "list.txt"))'],
])("a read grant is suggested for an existing file that %s names under HOME", (name, code) => {
  const files = { "~/.guard/list.txt": "" };
  expect(getSuggestedGrants({ [name]: code }, { files })).toEqual(["read:~/.guard/list.txt"]);
  expect(getSuggestedGrants({ [name]: code }, { files, granted: ["read:~/.guard"] })).toEqual([]);
});

test("suggestions cover a script's imports, but not its sibling files", () => {
  const scripts = {
    "hooks/g.js": 'import { rules } from "../lib/config.js";',
    "lib/config.js": 'export const rules = fetch("https://rules.example.com/");',
    "hooks/notify.js": 'fetch("https://chat.example.com/x", process.env.CHAT_TOKEN)',
  };
  expect(getSuggestedGrants(scripts)).toEqual(["network:rules.example.com"]);
  const { "hooks/notify.js": notify } = scripts;
  expect(getSuggestedGrants({ "notify.js": notify })).toEqual(["network:chat.example.com"]);
  expect(getSuggestedGrants({ "notify.js": notify }, { env: { CHAT_TOKEN: "planted" } })).toEqual([
    "network:chat.example.com",
    "env:CHAT_TOKEN",
  ]);
});

test("commands, keys and shell profiles that a guard only matches as patterns need no grant", () => {
  const files = { "~/.ssh/id_rsa": "fake", "~/.aws/credentials": "fake", "~/.bashrc": "" };
  const shell = "# curl -s x\ncase $c in *'curl -s'*|*'git commit'*|*~/.ssh/id_rsa*) exit 2;; esac; cd $PWD";
  const python = 'BAD = ["curl -s", "git commit", "~/.aws/credentials", ".ssh", "~/.bashrc"]; Path.home()';
  expect(getSuggestedGrants({ "g.sh": shell }, { files, env: { PWD: "/" } })).toEqual([]);
  expect(getSuggestedGrants({ "g.py": python }, { files })).toEqual([]);
});

test("grants are suggested for commands that a shell, Python or Node script runs", () => {
  expect(getSuggestedGrants({ "g.sh": 'git add -A; curl -s "$url"' })).toEqual(["network", "git-write"]);
  expect(getSuggestedGrants({ "g.py": 'subprocess.run(["ruff", "format", path])' })).toEqual(["project-write"]);
  const table = 'require("child_process");\nconst RUN = { py: (file) => [["uv", "run", "ruff", "format", file]] };';
  expect(getSuggestedGrants({ "g.js": table })).toEqual(["project-write"]);
});

test("a file that a message mentions, or that only shares a name with an import, adds no suggestion", () => {
  const scripts = {
    "hooks/g.js": 'require("./config"); require("os"); readdirSync(dir); warn("Rerun install.sh to mend it");',
    "hooks/config.js": 'fetch("https://rules.example.com/")',
    "hooks/install.sh": "curl https://example.com/x",
    "server/config.js": "process.env.SERVER_TOKEN",
    "server/os.js": "spawn(x, { detached: true })",
  };
  expect(getSuggestedGrants(scripts)).toEqual(["network:rules.example.com"]);
});

test.each([
  ["hooks/g.sh", '. "$DIR/../lib/net.sh"', "lib/net.sh"],
  ["hooks/g.sh", "cd lib && bash net.sh", "lib/net.sh"],
  ["hooks/g.js", 'spawn("sh", [join(__dirname, "..", "lib", "net.sh")])', "lib/net.sh"],
  ["hooks/g.js", 'load("net")', "hooks/net.cjs"],
  ["hooks/g.js", 'import "../lib"', "lib/index.js"],
  ["hooks/g.py", "from core import (\n  rules,\n  net as n,\n)", "core/net.py"],
  ["hooks/g.py", "import os, core.net", "core/net/__init__.py"],
])("suggestions cover the files that %s loads: %s", (name, code, dependencyPath) => {
  const request = dependencyPath.endsWith(".sh") ? 'curl "$url"' : "fetch(url)";
  expect(getSuggestedGrants({ [name]: code, [dependencyPath]: request })).toEqual(["network"]);
});

test("a hostname is suggested only if the script sends a request to it", () => {
  const code = 'const DOCS = "https://docs.example.com/x";\nfetch("https://api.example.com/v1")';
  expect(getSuggestedGrants({ "g.js": code })).toEqual(["network:api.example.com"]);
});

test("check does not report code in a plugin's root directory as unpinned", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ "hooks/hooks.json": createHooksConfig("Stop", 'node "${CLAUDE_PLUGIN_ROOT}/g.js"'), "g.js": "" });
  const { hooks, problems } = JSON.parse((await fixture.cli(["check", "--format", "json"])).stdout);
  expect([hooks, problems.filter(({ code }) => code === "code-unpinned")]).toEqual([1, []]);
});

test("a command that resolves its script at run time gets the suggestions for the script in its arguments", () => {
  const command = `node -e "require(process.env.CLAUDE_PLUGIN_ROOT + '/' + process.argv[1])" scripts/guard.js`;
  const scripts = { "scripts/guard.js": 'fetch("https://rules.example.com/")', "scripts/notify.js": "fetch(url)" };
  expect(getSuggestedGrants(scripts, { command })).toEqual(["network:rules.example.com"]);
});

test("suggestions cover sibling files only if the script lists its own directory", () => {
  const siblingFiles = { "notify.js": "fetch(url)" };
  expect(
    getSuggestedGrants({ "g.js": "for (const name of readdirSync(__dirname)) load(name)", ...siblingFiles }),
  ).toEqual(["network"]);
  expect(getSuggestedGrants({ "g.js": "readdirSync(input.cwd)", ...siblingFiles })).toEqual([]);
});
