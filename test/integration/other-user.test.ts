import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { createTestEnvironment } from "../support/environment.ts";
import { getNodeCommand } from "../support/users.ts";

const OTHER_USER = process.getuid() === 0 ? "an ordinary user" : "root";
/** Excludes the tests that choose their user themselves. */
const NAME_PATTERN = "^(?!as (root|an ordinary user))";

// These files run hookcell in the test's own process, so only another test runner can change their user.
test.for([
  "test/hooks/log/export.test.ts",
  "test/hooks/log/redaction.test.ts",
  "test/hooks/log/writer.test.ts",
  "test/hooks/planning/masks.test.ts",
  "test/hooks/runtime/reclaim-state.test.ts",
  "test/hooks/sandbox/write-protection.test.ts",
  "test/integration/new-secrets.test.ts",
  "test/integration/resource-limits-host.test.ts",
  "test/integration/sandbox/fork-server.test.ts",
  "test/policies/secrets.test.ts",
  "test/system/local-address.test.ts",
])(`%s passes as ${OTHER_USER}`, async (testFile) => {
  const fixture = createTestEnvironment();
  const { argv, root } = getNodeCommand(OTHER_USER, fixture);
  const [file, ...args] = argv;
  // The default config loader and the cache write to node_modules.
  const options = ["--root", root, "--configLoader", "native", "--no-cache", "--testNamePattern", NAME_PATTERN];
  const { exitCode, all } = await execa(
    file,
    [...args, join(root, "node_modules/vitest/vitest.mjs"), "run", ...options, testFile],
    { cwd: fixture.home, env: { ...fixture.env, NO_COLOR: "1" }, extendEnv: false, all: true, reject: false },
  );
  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/Tests +\d+ passed/);
});
