import { execa } from "execa";
import { parse } from "smol-toml";
import { expect } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { trackDaemons } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig, createTestEnvironment } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";

export const AUDIT = 'mode = "audit"\n';
export const SETTINGS = "~/.claude/settings.json";

/** Creates a HOME with `files`, and a private /etc with the managed `policy`, if there is one. */
export function createRolloutFixture(policy, files = {}) {
  const fixture = createTestEnvironment();
  trackDaemons(fixture);
  fixture.write(files);
  const prefix = withPrivateEtc(fixture, policy === undefined ? {} : { "hookcell/policy.toml": policy });
  const cli = (args, options = {}) => fixture.cli(args, { prefix, ...options });
  const readJson = async (args, options = {}) => {
    const { stdout, stderr } = await cli([...args, "--json"], options);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  };
  return {
    ...fixture,
    prefix,
    cli,
    readJson,
    fire: (event = "PreToolUse", args = [], options = {}) => readJson(["fire", event, ...args], options),
    writeEtc: (etcFiles) => withPrivateEtc(fixture, etcFiles),
    readEntries: async () => parse((await cli(["policy", "--audit"])).stdout).allow ?? [],
    async installManaged(agent = "claude") {
      const { exitCode, stderr } = await cli(["install", agent, "--managed", "--yes"]);
      expect(exitCode, stderr).toBe(0);
    },
    /** Calls the managed gateway as Claude Code does. */
    async sendEvent(event, fields = {}, env = {}) {
      const [program, ...args] = [...prefix, "/etc/hookcell/hookcell-gateway", "hook", "--host", "claude", "--managed"];
      const { stdout } = await execa(program, args, {
        cwd: fixture.project,
        input: JSON.stringify(samplePayload(event, fixture.project, "claude", fields)),
        env: { ...fixture.env, CLAUDE_PROJECT_DIR: fixture.project, ...env },
        extendEnv: false,
      });
      return JSON.parse(stdout || "{}");
    },
  };
}

export const getPluginRoot = (version) => `~/.claude/plugins/cache/corp/guard/${version}`;

/** Installs and enables guard@corp in Claude Code, with a PreToolUse hook that runs `script`. */
export function installPlugin(fixture, version, script, settings = {}) {
  const root = getPluginRoot(version);
  fixture.write({
    [`${root}/.claude-plugin/plugin.json`]: { name: "guard", version },
    [`${root}/hooks/hooks.json`]: createHooksConfig("PreToolUse", 'sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"'),
    [`${root}/guard.sh`]: script,
    "~/.claude/plugins/installed_plugins.json": { plugins: { "guard@corp": [{ installPath: fixture.path(root) }] } },
    [SETTINGS]: { enabledPlugins: { "guard@corp": true }, ...settings },
  });
  return fixture.path(root);
}

export const listChanges = ({ runs }) => runs.flatMap(({ audit }) => audit?.changes ?? []);
