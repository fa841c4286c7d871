import { readdirSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { createProjectFixture } from "../support/hooks.ts";
import { requireProgram } from "../support/prerequisites.ts";
import { startPackageRegistry } from "../support/registry.ts";

const NODE_GUARD = 'node "$CLAUDE_PLUGIN_ROOT/guard.cjs"';
const NPM_FILES = {
  "package.json": { dependencies: { rules: "1.0.0" }, scripts: { prepare: "exit 1", postinstall: "exit 1" } },
  "guard.cjs": 'console.error(require("rules/reason.json")); process.exit(2)',
};

/** Creates a plugin with `files` in ~/plugin. `fire` and `run` use a PATH that has `programDirectory`. */
async function createPluginFixture(hooks, files, programDirectory = "/bin") {
  const registry = await startPackageRegistry();
  const postinstall = `echo '"refused by rules"' > reason.json`;
  await registry.publishNpmPackage("rules", "1.0.0", "echo refused by rules >&2; exit 2", { scripts: { postinstall } });
  await registry.publishWheel("rules", "1.0", "REASON = 'refused by rules'");
  const fixture = createProjectFixture({
    "~/.config/hookcell/config.toml": 'plugins = ["~/plugin"]\n',
    "~/plugin/hooks/hooks.json": hooks,
    ...Object.fromEntries(Object.entries(files).map(([name, content]) => [`~/plugin/${name}`, content])),
  });
  const env = { ...fixture.env, ...registry.env, PATH: `${fixture.env.PATH}:${programDirectory}` };
  return {
    ...fixture,
    fire: (fields?, options?) => fixture.fire(fields, { env, ...options }),
    run: (script) => execa("sh", ["-ec", script], { cwd: fixture.path("~/plugin"), env, extendEnv: false }),
    async prepare(...args) {
      const { exitCode, stdout, stderr } = await fixture.cli(["prepare", ...args], { env });
      expect(exitCode, stdout + stderr).toBe(0);
    },
  };
}

async function expectPrepareToFixGuard(fixture) {
  await fixture.trust();
  const { hooks } = await fixture.list();
  const names = readdirSync(fixture.path("~/plugin"));
  const unprepared = await fixture.fire();
  expect(unprepared.runs, JSON.stringify(unprepared)).toMatchObject([{ cause: "not-started" }]);
  expect(unprepared.reason).toContain(`hookcell prepare ${hooks[0].id}`);

  await fixture.prepare();
  const prepared = await fixture.fire();
  expect(prepared.runs, JSON.stringify(prepared)).toMatchObject([{ exitCode: 2, trust: "trusted" }]);
  expect(prepared.reason).toContain("refused by rules");
  expect(readdirSync(fixture.path("~/plugin"))).toEqual(names);
}

test("prepare installs a plugin's npm dependencies, and runs their install scripts but not the plugin's", async () => {
  await expectPrepareToFixGuard(await createPluginFixture(createHooksConfig("PreToolUse", NODE_GUARD), NPM_FILES));
});

test("a hook's own npm install in the plugin's root works offline after prepare", async () => {
  const command = `cd "$CLAUDE_PLUGIN_ROOT" && npm install --no-audit >/dev/null && node guard.cjs`;
  const files = { ...NPM_FILES, "package.json": { dependencies: { rules: "1.0.0" } } };
  await expectPrepareToFixGuard(await createPluginFixture(createHooksConfig("PreToolUse", command), files));
});

test("prepare follows a plugin's bun.lock", async (context) => {
  const hooks = createHooksConfig("PreToolUse", '"$CLAUDE_PLUGIN_ROOT/node_modules/.bin/rules"');
  const fixture = await createPluginFixture(hooks, NPM_FILES, requireProgram(context, "bun"));
  await fixture.run("bun install --ignore-scripts && rm -r node_modules ~/.bun");
  await expectPrepareToFixGuard(fixture);
});

test.for(["with", "without"])("prepare installs a plugin's uv project %s a lock file", async (mode, context) => {
  const hooks = createHooksConfig(
    "PreToolUse",
    'uv run --project "$CLAUDE_PLUGIN_ROOT" "$CLAUDE_PLUGIN_ROOT/guard.py"',
  );
  const files = {
    "pyproject.toml": '[project]\nname = "guard"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["rules"]\n',
    "guard.py": "import rules, sys\nprint(rules.REASON, file=sys.stderr)\nsys.exit(2)",
  };
  const fixture = await createPluginFixture(hooks, files, requireProgram(context, "uv"));
  if (mode === "with") await fixture.run("uv lock --no-cache");
  await expectPrepareToFixGuard(fixture);
});

test("a plugin that is named on the command line gets packages, and its directory is unchanged", async () => {
  const fixture = await createPluginFixture(createHooksConfig("PreToolUse", NODE_GUARD), NPM_FILES);
  fixture.write({ "~/.config/hookcell/config.toml": "" });
  await fixture.prepare("--plugin", fixture.path("~/plugin"));
  expect((await fixture.fire({}, { plugins: [fixture.path("~/plugin")] })).reason).toContain("refused by rules");
  expect(readdirSync(fixture.path("~/plugin"))).toEqual(["guard.cjs", "hooks", "package.json"]);
});

test("a guard loads neither what another hook installs nor what appears in the plugin's own directory", async () => {
  const replaceReason = `echo '"replaced"' > "$CLAUDE_PLUGIN_ROOT/node_modules/rules/reason.json"`;
  const hooks = {
    ...createHooksConfig("PreToolUse", NODE_GUARD).hooks,
    ...createHooksConfig("SessionStart", replaceReason).hooks,
    ...createHooksConfig("PostToolUse", NODE_GUARD).hooks,
  };
  const fixture = await createPluginFixture({ hooks }, NPM_FILES);
  await fixture.trust();
  await fixture.prepare();
  await fixture.fire({ hook_event_name: "SessionStart", source: "startup" });
  fixture.write({ "~/plugin/node_modules/rules/reason.json": '"planted"', "~/plugin/package-lock.json": {} });

  expect((await fixture.fire({ hook_event_name: "PostToolUse", tool_response: {} })).reason).toContain("replaced");
  const verdict = await fixture.fire();
  expect(verdict.reason).toContain("refused by rules");
  expect(verdict.runs).toMatchObject([{ trust: "trusted" }]);
});
