import { chmodSync, chownSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { findProcesses } from "../support/hooks.ts";
import { requireRoot } from "../support/prerequisites.ts";
import { getCliCommand } from "../support/users.ts";

const AGENT_SANDBOX =
  "bwrap --die-with-parent --ro-bind / / --dev /dev --proc /proc --unshare-user --unshare-pid".split(" ");
const MANAGED_FILE = "hookcell/hooks.json";

/** Runs the CLI as `nobody`, whose own files and root's have the same uid inside `AGENT_SANDBOX`. */
function createFixture() {
  const fixture = createTestEnvironment();
  fixture.write({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", "echo project-refusal >&2; exit 2"),
    "other.json": createHooksConfig("PreToolUse", "echo named-refusal >&2; exit 2"),
  });
  const etcPrefix = withPrivateEtc(fixture, {
    [MANAGED_FILE]: createHooksConfig("PreToolUse", "echo managed-refusal >&2; exit 2"),
  });
  const command = getCliCommand("ordinary", fixture);
  function runCli(line, sandbox = []) {
    const [program, ...args] = [...etcPrefix, ...command.toSpliced(-2, 0, ...sandbox), ...line.split(" ")];
    const options = { cwd: fixture.project, env: fixture.env, extendEnv: false, reject: false, input: "", all: true };
    return execa(program, args, options);
  }
  return { ...fixture, runCli };
}

test.for([
  ["an agent's sandbox", "existing"],
  ["an agent's sandbox", "no"],
  ["a read-only HOME", "existing"],
  ["a read-only HOME", "no"],
])("commands that only read work in %s with %s state", async ([environment, state], context) => {
  requireRoot(context);
  const fixture = createFixture();
  const hasState = state === "existing";
  if (hasState) for (const line of ["trust --all --yes", "fire PreToolUse"]) await fixture.runCli(line);
  const sandbox = environment === "an agent's sandbox" ? AGENT_SANDBOX : [];
  if (sandbox.length === 0) await execa("chmod", ["-R", "a-w", fixture.home]);

  for (const [line, exitCode, expected] of [
    ["list", 0, "managed-refusal"],
    ["log", 0, hasState ? /blocked.*project-refusal/ : "No entry"],
    ["log --stats", 0, hasState ? "project-refusal" : "No run"],
    ["check", 0, "0 errors"],
    ["doctor", 0, "is read-only here"],
    ["policy", 0, "managed_only"],
    ["report --json", 0, '"trouble": null'],
    ["fire PreToolUse --config other.json", 2, /^block: managed-refusal\s+named-refusal/],
    ["fire PreToolUse", 2, hasState ? /^block: managed-refusal\s+project-refusal/ : /^block: managed-refusal/],
  ]) {
    const result = await fixture.runCli(line, sandbox);
    expect([result.exitCode, result.all], line).toEqual([exitCode, expect.stringMatching(expected)]);
  }
});

test("log --follow in an agent's sandbox prints the entries that are written outside it", async (context) => {
  requireRoot(context);
  const fixture = createFixture();
  await fixture.runCli("fire PreToolUse");
  const follower = fixture.runCli("log --follow", AGENT_SANDBOX);
  // Changing the user clears the parent-death signal, so the inner sandbox would outlive `follower`.
  onTestFinished(() => execa("kill", ["-KILL", ...findProcesses(fixture.root)], { reject: false }));
  let output = "";
  follower.stdout.on("data", (chunk) => {
    output += chunk;
  });
  await expect.poll(() => output, { timeout: 60_000 }).toContain("managed-refusal");
  await fixture.runCli("fire PreToolUse --config other.json");
  await expect.poll(() => output, { timeout: 60_000 }).toContain("named-refusal");
});

test.for([
  ["the user owns", (path) => chownSync(path, 65534, 65534)],
  ["its group can write", (path) => chmodSync(path, 0o664)],
  ["is in a directory that the user owns", (path) => chownSync(join(path, ".."), 65534, 65534)],
])("a managed file that %s blocks gates, inside and outside an agent's sandbox", async ([, editFile], context) => {
  requireRoot(context);
  const fixture = createFixture();
  editFile(join(fixture.root, "etc", MANAGED_FILE));
  for (const sandbox of [[], AGENT_SANDBOX]) {
    const { exitCode, stdout } = await fixture.runCli("fire PreToolUse", sandbox);
    expect([exitCode, stdout]).toEqual([2, expect.stringContaining("a user other than root can write")]);
    expect(stdout).not.toContain("managed-refusal");
  }
});
