import { existsSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { runInSandbox } from "../../../hooks/sandbox/run.ts";
import { BACKENDS } from "../../../hooks/sandbox/spawn.ts";
import { createTestEnvironment } from "../../support/environment.ts";

/** Runs a command that creates a file, on a back end that lacks `feature`. */
async function runWithoutFeature(feature, { rule, ...overrides }) {
  const features = { ...BACKENDS.bubblewrap.features, [feature]: false };
  const spy = vi.spyOn(BACKENDS.bubblewrap, "features", "get").mockReturnValue(features);
  onTestFinished(() => spy.mockRestore());
  const { project } = createTestEnvironment();
  const spec = {
    argv: ["/bin/sh", "-c", ": >created"],
    cwd: project,
    env: {},
    access: [{ kind: "write", path: project }, ...(rule ? [rule] : [])],
    network: "host",
    background: true,
    heapBytes: 2 ** 30,
    ...overrides,
  };
  const result = await runInSandbox(spec, { timeoutMs: 20_000, outputBytes: 1000 });
  return { ...result, hasRun: existsSync(`${project}/created`) };
}

const OPTIONAL_FEATURES = [
  ["denyBelowAllowed", { rule: { kind: "deny", path: "/etc/hostname" } }],
  ["remapPaths", { rule: { kind: "support", path: "/run/support", source: "/usr/bin" } }],
  ["restrictNetwork", { network: "none" }],
  ["killAllDescendants", { background: false }],
];

test.each([...OPTIONAL_FEATURES, ["restrictPaths", {}]])(
  "a back end without %s refuses a spec that requires it",
  async (feature, overrides) => {
    expect(await runWithoutFeature(feature, overrides)).toMatchObject({
      kind: "no-sandbox",
      why: expect.stringContaining(`requires: ${feature}.`),
      hasRun: false,
    });
  },
);

test.each(OPTIONAL_FEATURES)("a back end without %s runs a spec that does not require it", async (feature) => {
  expect(await runWithoutFeature(feature, {})).toMatchObject({ kind: "exited", code: 0, hasRun: true });
});

test("an unsandboxed spec requires no feature", async () => {
  const result = await runWithoutFeature("restrictPaths", { unsandboxed: true, network: "none", background: false });
  expect(result).toMatchObject({ kind: "exited", code: 0, hasRun: true });
});
