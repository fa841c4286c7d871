import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { requireProgram } from "../support/prerequisites.ts";
import { startPackageRegistry } from "../support/registry.ts";

const REFUSE = "echo from the package >&2; exit 2";
const CASES = { cases: [{ name: "refuses", event: "PreToolUse", expect: { outcome: "block", reason: "package" } }] };

async function createPrepareFixture(command, files = {}) {
  const fixture = createTestEnvironment();
  const packages = await startPackageRegistry();
  Object.assign(fixture.env, packages.env);
  fixture.write({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", command),
    ".hookcell/a.cases.json": CASES,
    ...files,
  });
  const fireEvent = async (...flags) =>
    JSON.parse((await fixture.cli(["fire", "PreToolUse", "--json", ...flags])).stdout);
  return { ...fixture, packages, fireEvent, trustAll: () => fixture.cli(["trust", "--all", "--yes"]) };
}

async function expectOfflineOncePrepared(fixture) {
  await fixture.trustAll();
  const { runs, explain } = await fixture.fireEvent("--explain");
  expect(runs).toMatchObject([{ status: "failed" }]);
  expect(explain[0].sandbox.remedies).toEqual([`hookcell prepare ${runs[0].id}`]);
  expect(fixture.packages.requests).toEqual([]);

  const { exitCode, stdout } = await fixture.cli(["prepare", runs[0].id]);
  expect({ exitCode, stdout }).toEqual({ exitCode: 0, stdout: expect.stringMatching(/\n {2}fetched$/) });
  expect(fixture.packages.requests.splice(0)).not.toEqual([]);
  expect(await fixture.fireEvent()).toMatchObject({ outcome: "block", reason: "from the package" });
  expect((await fixture.cli(["test", "--host", "claude"])).stdout).toContain("1 passed");
  expect(fixture.packages.requests).toEqual([]);
  expect(["~/.npm", "~/.cache/uv", "node_modules", ".venv"].map(fixture.path).filter(existsSync)).toEqual([]);
}

test("an npx hook fails with a hint, and once prepared runs offline, in fire and in test", async () => {
  const fixture = await createPrepareFixture("npx -y demo@1.0.0");
  await fixture.packages.publishNpmPackage("demo", "1.0.0", REFUSE);
  await expectOfflineOncePrepared(fixture);
});

test.for([
  "uv run hooks/guard.py",
  "hooks/guard.py",
  "uv run --with demo==1.0.0 python -c 'import demo; demo.main()'",
  "uvx demo@1.0.0",
])("`%s` fails with a hint, and once prepared runs offline", async (command, { skip }) => {
  const uvDirectory = requireProgram({ skip }, "uv");
  const script =
    '#!/usr/bin/env -S uv run --script\n# /// script\n# dependencies = ["demo==1.0.0"]\n# ///\nimport demo\ndemo.main()\n';
  const fixture = await createPrepareFixture(command, { "hooks/guard.py": script });
  fixture.env.PATH += `:${uvDirectory}`;
  const module = 'import sys\ndef main():\n    print("from the package", file=sys.stderr)\n    sys.exit(2)\n';
  await fixture.packages.publishWheel("demo", "1.0.0", module);
  await expectOfflineOncePrepared(fixture);
});

test("an install script sees no project, granted file, granted variable or token of the user's", async () => {
  const handler = { command: "npx -y demo@1.0.0", grants: ["env:API_TOKEN", "read:~/rules"] };
  const fixture = await createPrepareFixture(handler, { "notes.txt": "fake-notes", "~/rules": "fake-rules" });
  const { url } = fixture.packages;
  fixture.write({ "~/.npmrc": `registry=${url}\n${url.replace("http:", "")}/:_authToken=fake-npm\n` });
  const postinstall = `{ echo installed; cat ${fixture.path("notes.txt")} ~/rules ~/.npmrc; env; } > ~/seen; true`;
  await fixture.packages.publishNpmPackage("demo", "1.0.0", "cat ~/seen >&2; exit 2", { scripts: { postinstall } });
  await fixture.trustAll();
  const env = { API_TOKEN: "fake-token", npm_config_registry: undefined };
  expect((await fixture.cli(["prepare"], { env })).exitCode).toBe(0);

  const { reason } = await fixture.fireEvent();
  expect(reason).toMatch(/^installed\n/);
  expect(reason).not.toContain("fake-");
  expect(fixture.packages.requests.filter(({ authorization }) => authorization)).toEqual([]);
});

test.for([
  ["a hook that is not approved", "npx -y demo@1.0.0", {}, false, "is not approved"],
  ["a package that only a run can name", 'npx -y "$TOOL"', {}, true, "The package names are computed at run time"],
  [
    "a policy that forbids the network",
    "npx -y demo@1.0.0",
    { "~/.config/hookcell/config.toml": 'forbid_grants = ["network"]' },
    true,
    "The policy forbids",
  ],
])("%s exits 1 with the cause, and nothing is fetched", async ([, command, files, isApproved, cause]) => {
  const fixture = await createPrepareFixture(command, files);
  if (isApproved) await fixture.trustAll();
  const { exitCode, stdout } = await fixture.cli(["prepare"]);
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: expect.stringContaining(cause) });
  expect(fixture.packages.requests).toEqual([]);
});

test("a package that the registry lacks exits 1 with npm's error message, and the other hooks' are fetched", async () => {
  const fixture = await createPrepareFixture(["npx -y absent@1.0.0", "npx -y demo@1.0.0"]);
  await fixture.packages.publishNpmPackage("demo", "1.0.0", REFUSE);
  const { exitCode, stdout } = await fixture.cli(["prepare", "--config", ".hookcell/hooks.json"]);
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/absent@1\.0\.0\n {2}not fetched: .*404.*demo@1\.0\.0\n {2}fetched$/s);
});
