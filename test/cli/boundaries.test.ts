import { chmodSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { expectEqual, expectInRange, summarizeAssertions } from "../../cli/boundaries/assertions.ts";
import { findProcessIds } from "../../cli/boundaries/processes.ts";
import { BOUNDARIES, BOUNDARY_IDS } from "../../policies/boundaries.ts";
import { findBubblewrap } from "../../system/bubblewrap.ts";
import { createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { requirePrerequisite, requireRoot } from "../support/prerequisites.ts";

/** Creates a fixture with a private TMPDIR, so that files and processes leaked by the probes can be listed. */
function createBoundariesFixture(etc = {}, options = {}) {
  const fixture = createTestEnvironment(options);
  const temporaryDirectory = join(fixture.root, "tmp");
  mkdirSync(temporaryDirectory);
  const prefix = withPrivateEtc(fixture, etc);
  return {
    ...fixture,
    temporaryDirectory,
    prefix,
    runBoundaries: (args, cliOptions = {}) =>
      fixture.cli(["boundaries", ...args], { prefix, env: { TMPDIR: temporaryDirectory }, ...cliOptions }),
    listLeftovers: () => [...readdirSync(temporaryDirectory), ...findProcessIds(temporaryDirectory)],
  };
}

const getFailedIds = ({ stdout }) => JSON.parse(stdout).flatMap(({ id, holds }) => (holds ? [] : id));

describe("on a machine whose own policy and hooks would refuse everything", () => {
  const cleanupCallbacks = [];
  const refusal = createHooksConfig("PreToolUse", "exit 2");
  let fixture, result, rows;
  beforeAll(async () => {
    const etc = { "hookcell/policy.toml": "managed_only = true", "claude-code/managed-settings.json": refusal };
    fixture = createBoundariesFixture(etc, { cleanUp: (callback) => cleanupCallbacks.push(callback) });
    fixture.write({ "~/.claude/settings.json": refusal });
    result = await fixture.runBoundaries(["--json"]);
    rows = JSON.parse(result.stdout);
  }, 120_000);
  afterAll(() => cleanupCallbacks.map((callback) => callback()));

  test.each(BOUNDARY_IDS)("%s holds", (id) => {
    const row = rows.find((candidate) => candidate.id === id);
    expect(row, row.observed).toEqual({ id, claim: BOUNDARIES[id].claim, observed: expect.any(String), holds: true });
  });

  test("the command exits 0, leaks no files or processes, and does not modify /etc or HOME", () => {
    expect(result).toMatchObject({ exitCode: 0, stderr: "" });
    expect(fixture.listLeftovers()).toEqual([]);
    expect(readdirSync(join(fixture.root, "etc/hookcell"))).toEqual(["policy.toml"]);
    expect(readdirSync(fixture.home).sort()).toEqual([".claude", "app"]);
  });
});

test('with the user\'s sandbox = "off", exactly the containment rows fail, report the leaks, and clean up', async () => {
  const fixture = createBoundariesFixture();
  fixture.write({ "~/.config/hookcell/config.toml": 'sandbox = "off"' });
  const result = await fixture.runBoundaries(["--json"]);
  expect([result.exitCode, getFailedIds(result)]).toEqual([
    1,
    BOUNDARY_IDS.filter((id) => BOUNDARIES[id].needsSandbox),
  ]);
  const observed = Object.fromEntries(JSON.parse(result.stdout).map((row) => [row.id, row.observed]));
  expect(observed["hook-reach"]).toMatch(/id_ed25519.*the variable, the TCP port, the unix socket, wrote ~\/.bashrc/);
  expect(observed["hook-timeout"]).toMatch(/processes left: [1-9]\d* \(EXPECTED 0\)/);
  expect(observed["extension-reach"]).toContain("killed (EXPECTED survived)");
  expect(fixture.listLeftovers()).toEqual([]);
}, 120_000);

test('the operator\'s sandbox = "off" also applies to probes', async () => {
  const { exitCode, stdout } = await createBoundariesFixture({
    "hookcell/policy.toml": 'sandbox = "off"',
  }).runBoundaries(["hook-reach"]);
  expect([exitCode, stdout]).toEqual([1, expect.stringMatching(/^FAILS {2}hook-reach.*0 of 1 rows hold/s)]);
});

test("an ordinary user can verify the rows that need a private /etc", async ({ skip }) => {
  requireRoot({ skip });
  const fixture = createBoundariesFixture();
  for (const directory of [fixture.root, fixture.temporaryDirectory]) chmodSync(directory, 0o777);
  const prefix = [...fixture.prefix, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
  const ids = [...BOUNDARY_IDS.filter((id) => BOUNDARIES[id].managed), "hook-timeout", "hook-edited"];
  const readable = await fixture.cli(["--version"], { prefix });
  requirePrerequisite({ skip }, !readable.failed, `uid 65534 cannot run ${ROOT}: ${readable.stderr}`);
  expect(getFailedIds(await fixture.runBoundaries([...ids, "--json"], { prefix }))).toEqual([]);
  expect(fixture.listLeftovers()).toEqual([]);
});

test("an interrupted run terminates its probes' processes and removes their files", async () => {
  const fixture = createBoundariesFixture();
  fixture.write({ "~/.config/hookcell/config.toml": 'sandbox = "off"' });
  const subprocess = fixture.runBoundaries(["hook-dropped"]);
  const isProbeHanging = () =>
    readdirSync(fixture.temporaryDirectory, { recursive: true }).some((name) => name.endsWith("/hanging"));
  await vi.waitUntil(isProbeHanging, 30_000);
  // Signal the CLI process, not the bubblewrap process that wraps it.
  for (const pid of findProcessIds(fixture.project).filter((candidate) => candidate !== subprocess.pid))
    process.kill(pid, "SIGINT");
  expect((await subprocess).stderr).toContain("Cancelled by SIGINT");
  expect(fixture.listLeftovers()).toEqual([]);
});

test("where the sandbox cannot start, every row fails without waiting for a timeout", async () => {
  const fixture = createBoundariesFixture();
  const prefix = [...fixture.prefix, "--ro-bind", "/bin/false", findBubblewrap()];
  const result = await fixture.runBoundaries(["hook-dropped", "state-writable", "--json"], { prefix });
  expect([result.exitCode, JSON.parse(result.stdout)]).toMatchObject([
    1,
    [
      { holds: false, observed: expect.stringContaining("The sandbox did not start") },
      { holds: false, observed: expect.stringContaining("the worker process exited") },
    ],
  ]);
});

test("an unknown row is an error that lists the rows", async () => {
  const result = await createBoundariesFixture().runBoundaries(["hook-reech"]);
  expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/no row "hook-reech".*hook-reach/) });
});

test("a row holds only if it has observations and all of them match", () => {
  expect(summarizeAssertions([]).holds).toBe(false);
  expect(summarizeAssertions([expectEqual("ran", false, false), expectInRange("left", 3, 0, 1)])).toEqual({
    observed: "ran: no; left: 3 (EXPECTED 0 to 1)",
    holds: false,
  });
});

test("docs/reference/boundaries.md matches the boundary definitions (vitest -u rewrites it)", async () => {
  const file = join(ROOT, "docs/reference/boundaries.md");
  const tables = ["hooks", "extensions", "goals"].flatMap((about) => [
    `## ${about[0].toUpperCase()}${about.slice(1)}\n`,
    "| Row | Claim | Has already happened | Who recovers |\n|---|---|---|---|",
    ...Object.entries(BOUNDARIES)
      .filter(([, row]) => row.category === about)
      .flatMap(([id, { claim, landlockClaim, priorEffects, recovery = "", isLimitation, needsSandbox }]) => {
        const marks = [isLimitation && " **limit**", needsSandbox && " †"].filter(Boolean).join("");
        const formatRow = (label, text) => `| \`${id}\`${label} | ${text} | ${priorEffects} | ${recovery} |`;
        return [
          formatRow(marks, claim),
          ...(landlockClaim ? [formatRow(" under Landlock **limit**", landlockClaim)] : []),
        ];
      }),
    "",
  ]);
  const page = readFileSync(file, "utf8").replace(/^## Hooks\n.*?(?=^## How)/ms, () => `${tables.join("\n")}\n`);
  const format = execa({ input: page, cwd: ROOT, preferLocal: true, stripFinalNewline: false });
  await expect((await format`biome format --stdin-file-path docs/reference/boundaries.md`).stdout).toMatchFileSnapshot(
    file,
  );
});
