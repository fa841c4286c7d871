import { rmSync } from "node:fs";
import { join } from "node:path";
import { chooseBackend } from "../../hooks/sandbox/choose-backend.ts";
import { probeSandbox } from "../../hooks/sandbox/run.ts";
import type { BoundaryId } from "../../policies/boundaries.ts";
import type { Settings } from "../../policies/policy.ts";
import type { Finding } from "../../schemas/generated/boundaries.js";
import { getErrorMessage } from "../../system/errors.ts";
import { type Probe, type SubprocessScenario, summarizeAssertions } from "./assertions.ts";
import { ProbeFixture } from "./probe-fixture.ts";
import * as caches from "./probes/caches.ts";
import * as containment from "./probes/containment.ts";
import * as contributors from "./probes/contributors.ts";
import * as defaultAccess from "./probes/default-access.ts";
import * as denials from "./probes/denials.ts";
import * as desktop from "./probes/desktop.ts";
import * as goals from "./probes/goals.ts";
import * as lifetime from "./probes/lifetime.ts";
import * as output from "./probes/output.ts";
import * as privateResources from "./probes/private-resources.ts";
import * as project from "./probes/project.ts";
import * as resources from "./probes/resources.ts";
import * as trust from "./probes/trust.ts";
import * as turns from "./probes/turns.ts";
import * as visibility from "./probes/visibility.ts";
import { killProcesses } from "./processes.ts";

/** The `Record` type makes a `BoundaryId` without a probe a compile error. */
const PROBES: Readonly<Record<BoundaryId, Probe>> = {
  ...caches.PROBES,
  ...containment.PROBES,
  ...project.PROBES,
  ...contributors.PROBES,
  ...defaultAccess.PROBES,
  ...denials.PROBES,
  ...goals.PROBES,
  ...lifetime.PROBES,
  ...desktop.PROBES,
  ...output.PROBES,
  ...privateResources.PROBES,
  ...resources.PROBES,
  ...trust.PROBES,
  ...turns.PROBES,
  ...visibility.PROBES,
};

export const SCENARIOS: Readonly<Record<string, SubprocessScenario>> = {
  ...containment.SCENARIOS,
  ...contributors.SCENARIOS,
  ...goals.SCENARIOS,
  ...lifetime.SCENARIOS,
};

/** Runs the probe for `id` in a new fixture under `directory`, then kills the fixture's remaining processes. */
export async function runProbe(id: BoundaryId, directory: string, setting: Settings["sandbox"]): Promise<Finding> {
  const fixture = new ProbeFixture(join(directory, id), chooseBackend(setting));
  fixture.writeFile("~/.config/hookcell/config.toml", `sandbox = "${setting}"\n`);
  try {
    // Check the sandbox first. Otherwise each probe fails differently, some by timeout, and none reports the cause.
    const sandbox = setting === "off" ? undefined : await probeSandbox(fixture.backend);
    if (sandbox?.works === false) return { observed: `The probe cannot run. ${sandbox.why}`, holds: false };
    return summarizeAssertions(await PROBES[id](fixture));
  } catch (error) {
    return { observed: `The probe did not finish: ${getErrorMessage(error)}`, holds: false };
  } finally {
    for (const cleanUp of fixture.cleanupCallbacks) await cleanUp();
    await killProcesses(fixture.root);
    rmSync(fixture.resolveEtcPath("hookcell"), { recursive: true, force: true });
  }
}
