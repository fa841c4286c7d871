import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { getBoundary } from "../../policies/boundaries.ts";
import { matchDenial } from "../engine/gateway/installed-gateway.ts";
import { getContainerNodeCommand, runCliInContainer } from "../support/container.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { createRolloutFixture, installPlugin } from "./audit/fixture.ts";

const USER_POLICY = "~/.config/hookcell/config.toml";
const SETTINGS = "~/.claude/settings.json";
const LANDLOCK = 'sandbox = "landlock"';
const GUARD = createHooksConfig("PreToolUse", "grep -q forbidden && { echo No >&2; exit 2; }; exit 0");
const NAMESPACE_FLAGS = "--unshare-user --disable-userns --unshare-pid";
/** A command prefix under which bubblewrap cannot start. No daemon outlives the command. */
const CONTAINER = `bwrap --die-with-parent ${NAMESPACE_FLAGS} --dev-bind / / --proc /proc`.split(" ");

function createFixture(files = {}) {
  const fixture = createTestEnvironment();
  fixture.write(files);
  return { ...fixture, run: (args, options) => runCliInContainer(fixture, args, options) };
}

/** Runs the CLI with the managed files `etc`, where bubblewrap cannot start. */
function runWithManagedFiles(fixture, etc, args, env = {}) {
  return fixture.cli(args, { prefix: [...withPrivateEtc(fixture, etc), ...CONTAINER], env });
}

const getSandboxCheck = ({ stdout }) => JSON.parse(stdout).checks.find(({ name }) => name === "sandbox");

describe("without the setting", () => {
  test("doctor fails, and offers Landlock", async () => {
    const fixture = createFixture();
    const check = getSandboxCheck(await fixture.run(["doctor", "--json"]));
    expect(check).toMatchObject({ status: "fail", facts: { backend: "bubblewrap", works: false } });
    expect(check.findings[0].remedy.join("\n")).toContain(`${fixture.path(USER_POLICY)}: ${LANDLOCK}`);
  });

  test("a gate blocks and names the setting, even in CI", async () => {
    const fixture = createFixture({ "~/hooks.json": GUARD });
    const args = ["fire", "PreToolUse", "--json", "--config", fixture.path("~/hooks.json")];
    expect(JSON.parse((await fixture.run(args, { env: { CI: "true" } })).stdout)).toMatchObject({
      outcome: "block",
      reason: expect.stringContaining(LANDLOCK),
    });
  });

  test("install --yes changes nothing, and names the setting", async () => {
    const fixture = createFixture({ [SETTINGS]: GUARD });
    const settingsText = fixture.read(SETTINGS);
    const result = await fixture.run(["install", "claude", "--yes"]);
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`config.toml: ${LANDLOCK}`) });
    expect([fixture.read(SETTINGS), existsSync(fixture.path(USER_POLICY))]).toEqual([settingsText, false]);
  });

  test.each([
    ["y", 0, `${LANDLOCK} # hookcell\n`],
    ["n", 1, ""],
  ])(
    "install on a terminal asks first, and obeys the answer %s",
    async (answer, exitCode, addedText) => {
      const policyText = "# Mine.\n[limits]\nstop_blocks = 3\n";
      const fixture = createFixture({ [SETTINGS]: GUARD, [USER_POLICY]: policyText });
      const { argv, root } = getContainerNodeCommand(fixture);
      const command = `${argv.at(-1)} ${join(root, "dist/hookcell.cjs")} install claude`;
      const options = { cwd: fixture.project, env: fixture.env, extendEnv: false, reject: false, timeout: 100_000 };
      const terminal = execa(argv[0], [...argv.slice(1, -1), "script", "-qec", command, "/dev/null"], options);
      let [screen, answerCount] = ["", 0];
      terminal.stdout.on("data", (data) => {
        screen += data;
        for (; answerCount < (screen.match(/\[y\/N\S*\]/g)?.length ?? 0); answerCount++)
          terminal.stdin.write(`${answer}\n`);
      });
      expect((await terminal).exitCode, screen).toBe(exitCode);
      expect(fixture.read(USER_POLICY)).toBe(addedText + policyText);
      expect(fixture.read(SETTINGS).includes("forbidden")).toBe(answer === "n");
    },
    120_000,
  );

  test("test uses Landlock only in CI, and says so", async () => {
    const fixture = createFixture();
    await fixture.run(["init", "--plugin", "."]);
    const args = ["test", "--host", "claude"];
    const result = await fixture.run(args, { env: { CI: "true" } });
    expect(result, result.stdout).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("under Landlock") });
    expect(await fixture.run(args, { env: { CI: "false" } })).toMatchObject({ exitCode: 1, stderr: "" });
  }, 120_000);
});

describe("with the setting", () => {
  test("doctor, policy, --explain and the report name the back end", async () => {
    const fixture = createFixture({ [USER_POLICY]: LANDLOCK, "~/hooks.json": GUARD });
    const readJson = async (...args) => JSON.parse((await fixture.run([...args, "--json"])).stdout);
    expect(getSandboxCheck(await fixture.run(["doctor", "--json"])).facts).toMatchObject({
      backend: "landlock",
      works: true,
      leaks: [],
    });
    expect((await readJson("policy")).sandboxBackend).toBe("landlock");
    const { stdout } = await fixture.run(["fire", "PreToolUse", "--explain", "--config", fixture.path("~/hooks.json")]);
    expect(stdout).toContain("It ran under Landlock");
    expect((await readJson("report", "--no-boundaries")).sandbox).toEqual({
      state: "works",
      why: null,
      backend: "landlock",
    });
  }, 120_000);

  test("bubblewrap is still used where it starts", async () => {
    const { stdout } = await createFixture({ [USER_POLICY]: LANDLOCK }).cli(["policy", "--json"]);
    expect(JSON.parse(stdout).sandboxBackend).toBe("bubblewrap");
  });

  test("boundaries probes Landlock's claims, and exits 1 for a requested row that it cannot probe", async () => {
    const ids = ["hook-reach", "hook-sees-host", "hook-supervisor-killed"];
    const fixture = createFixture({ [USER_POLICY]: LANDLOCK });
    const result = await fixture.run(["boundaries", ...ids, "state-writable", "--json"]);
    expect(JSON.parse(result.stdout)).toMatchObject(
      ids.map((id) => ({ id, claim: getBoundary(id, "landlock").claim, backend: "landlock", holds: true })),
    );
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/^Not probed.*state-writable$/) });
  }, 300_000);
});

describe("under a managed policy", () => {
  const REFUSAL = createHooksConfig("PreToolUse", "echo managed >&2; exit 2");
  const fireEvent = async (policyText) => {
    const fixture = createFixture({ [USER_POLICY]: LANDLOCK });
    const etc = { "hookcell/policy.toml": policyText, "hookcell/hooks.json": REFUSAL };
    return JSON.parse((await runWithManagedFiles(fixture, etc, ["fire", "PreToolUse", "--json"])).stdout);
  };

  test.each(['sandbox = "required"', 'mask = ["secrets"]', 'forbid_grants = ["network"]'])(
    "%s excludes the user's setting",
    async (policyText) => expect((await fireEvent(policyText)).runs).toMatchObject([{ cause: "no-sandbox" }]),
  );

  test.each(["", `${LANDLOCK}\nmask = ["secrets"]`])("%j lets a managed hook run", async (policyText) => {
    expect(await fireEvent(policyText)).toMatchObject({ reason: "managed", runs: [{ status: "blocked" }] });
  });

  test("one that cannot be read excludes the user's setting", async () => {
    const fixture = createFixture({ [USER_POLICY]: LANDLOCK });
    const result = await runWithManagedFiles(fixture, { "hookcell/policy.toml": "[" }, ["doctor", "--json"]);
    expect(getSandboxCheck(result).facts).toMatchObject({ backend: "bubblewrap", works: false });
  });

  test('"required" is explained by doctor, and applies to test in CI', async () => {
    const fixture = createFixture();
    const run = (...args) =>
      runWithManagedFiles(fixture, { "hookcell/policy.toml": 'sandbox = "required"' }, args, { CI: "true" });
    expect(JSON.stringify(getSandboxCheck(await run("doctor", "--json")))).toContain("managed policy excludes it");
    await run("init", "--plugin", ".");
    expect(await run("test", "--host", "claude")).toMatchObject({ exitCode: 1, stderr: "" });
  }, 120_000);

  test("a managed install runs a required plugin under Landlock, and blocks once the policy excludes that", async () => {
    const requirement = '[[require]]\nplugin = "guard@corp"\n';
    const fixture = createRolloutFixture(`${LANDLOCK}\n${requirement}`, { ".env": "SECRET" });
    fixture.prefix.push(...CONTAINER);
    const root = installPlugin(fixture, "1.0.0", "grep -q push || exit 0; cat .env >&2; exit 2");
    fixture.writeEtc({ "hookcell/policy.d/guard.toml": (await fixture.cli(["policy", "--vet", root])).stdout });
    await fixture.installManaged();
    const sendCommand = (command) => fixture.sendEvent("PreToolUse", { tool_input: { command } });
    expect(await sendCommand("git push")).toMatchObject(matchDenial("Permission denied"));
    expect(await sendCommand("ls")).toEqual({});
    expect((await fixture.fire()).runs).toMatchObject([{ status: "completed", backend: "landlock" }]);

    fixture.write({ [USER_POLICY]: LANDLOCK });
    fixture.writeEtc({ "hookcell/policy.toml": `sandbox = "required"\n${requirement}` });
    expect(await sendCommand("ls")).toMatchObject(matchDenial("its hooks have no sandbox"));
  });

  test("the machine's managed hooks do not run in a probe", async () => {
    const etc = { "hookcell/policy.toml": `${LANDLOCK}\nmanaged_only = true`, "hookcell/hooks.json": REFUSAL };
    const result = await runWithManagedFiles(createFixture(), etc, ["boundaries", "hook-edited"]);
    expect(result).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("1 of 1 rows hold under Landlock") });
  });
});
