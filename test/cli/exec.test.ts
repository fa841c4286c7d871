import { existsSync, readdirSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { CLI, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

/** `script` is the body of a program that takes the place of the agent. */
function createExecFixture(script) {
  const fixture = createTestEnvironment();
  fixture.write({ "~/bin/claude": `#!/bin/sh\n${script}\n` });
  return { ...fixture, argv: ["exec", "--", fixture.path("~/bin/claude")] };
}

test("exec passes on the arguments and the exit code, merges --settings, and deletes its files", async () => {
  const fixture = createExecFixture('cat "$4"; shift 6; printf "\\n%s" "$@"; exit 7');
  const args = ["-p", "two words", '--settings={"model":"opus","disableAllHooks":true}', "--", "--bare"];
  const { exitCode, stdout } = await fixture.cli([...fixture.argv, ...args]);
  const [settings, ...rest] = stdout.split("\n");
  expect([exitCode, rest]).toEqual([7, ["-p", "two words", "--", "--bare"]]);
  expect(JSON.parse(settings)).toMatchObject({ model: "opus", disableAllHooks: false });
  expect(readdirSync(fixture.path("~/.local/state/hookcell/gateway/exec"))).toEqual([]);
});

test("exec forwards a signal to the agent", async () => {
  const fixture = createExecFixture("trap 'kill $!; exit 9' TERM; sleep 60 & touch started; wait");
  const options = { cwd: fixture.project, env: fixture.env, extendEnv: false, reject: false };
  const child = execa(process.execPath, [CLI, ...fixture.argv], options);
  await expect.poll(() => existsSync(fixture.path("started")), { timeout: 20_000 }).toBe(true);
  process.kill(child.pid, "SIGTERM");
  expect((await child).exitCode).toBe(9);
});

test("exec does not start an agent that would ignore its flags", async () => {
  const fixture = createExecFixture("touch started");
  const prefix = withPrivateEtc(fixture, { "claude-code/managed-settings.json": { cleanupPeriodDays: 30 } });
  expect((await fixture.cli(fixture.argv, { prefix })).stderr).toContain("parentSettingsBehavior");
  expect((await fixture.cli([...fixture.argv, "--bare"])).stderr).toContain("--bare turns the gateway off");
  expect(existsSync(fixture.path("started"))).toBe(false);
});
