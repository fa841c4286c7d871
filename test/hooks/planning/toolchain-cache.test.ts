import fs from "node:fs";
import { expect, test } from "vitest";
import { getToolchainRules } from "../../../hooks/planning/toolchains.ts";
import { enablePathWatches } from "../../../system/dependencies.ts";
import { mockClock } from "../../support/clock.ts";
import { createProjectFixture } from "../../support/hooks.ts";

test("the rules for PATH are reused until a program changes", async () => {
  enablePathWatches();
  const advanceClock = mockClock(performance);
  const { home, project, path } = createProjectFixture({ "~/tools/bin/run": "", "~/other/bin/run": "#!/bin/sh" });
  fs.chmodSync(path("~/other/bin/run"), 0o755);
  function getRulesAfterInterval() {
    advanceClock(10_001);
    return getToolchainRules(path("~/tools/bin"), [], home, project);
  }
  await expect.poll(() => new Set([getRulesAfterInterval(), getRulesAfterInterval()]).size).toBe(1);
  expect(getRulesAfterInterval()).toEqual([{ kind: "read", path: path("~/tools/bin") }]);

  fs.rmSync(path("~/tools/bin/run"));
  fs.symlinkSync(path("~/other/bin/run"), path("~/tools/bin/run"));
  expect(getRulesAfterInterval()).toContainEqual({ kind: "read", path: path("~/other/bin") });
});
