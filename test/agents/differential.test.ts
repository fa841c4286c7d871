import { test } from "vitest";
import { AGENTS } from "../../schemas/dialects.ts";
import { INTERCEPTING_PROJECT } from "./coverage/claude-files.ts";
import { trustCodexHooks } from "./differential/clients.ts";
import { createGuardFiles, GUARD_DIRECTORY } from "./differential/files.ts";
import { type Case, generateCases } from "./differential/guards.ts";
import { runCases } from "./differential/run.ts";
import { openHarness } from "./harness/index.ts";

/** Set DIFFERENTIAL_SEED to any integer for other guards. */
const SEED = Number(process.env.DIFFERENTIAL_SEED ?? 1);

function formatCase({ marker, guard, behavior }: Case): string {
  return `${marker} ${JSON.stringify({ ...guard?.group, ...guard?.handler })} ${JSON.stringify(behavior)}`;
}

/** With a hook on every event in the project, Claude Code's mod answers each event instead of the gateway's entry. */
const VARIANTS = [
  ...AGENTS.map((agent) => ({ agent, route: "the entries", files: {} })),
  { agent: "claude", route: "the mod", files: INTERCEPTING_PROJECT },
] as const;

test.concurrent.for(VARIANTS)(
  `what a guard refuses in $agent alone, it refuses through $route (seed ${SEED})`,
  async ({ agent, files }, { expect, onTestFinished, annotate }) => {
    const harness = await openHarness(agent);
    onTestFinished(harness.close);
    const cases = await generateCases(agent, SEED);
    harness.write(createGuardFiles(agent, cases));
    if (agent === "codex") await trustCodexHooks(harness);
    const effectsAlone = await runCases(harness, cases);
    const install = await harness.runHookcell("install", agent, "--yes");
    expect(install.exitCode, install.all).toBe(0);
    harness.write(files);
    const effectsInstalled = await runCases(harness, cases);

    const isRefusedAlone = ({ marker }) => effectsAlone.get(marker).length > 0;
    const isRefusedInstalled = ({ marker }) => effectsInstalled.get(marker).length > 0;
    const lostRefusals = cases.flatMap((testCase) => {
      const { marker } = testCase;
      const missing = effectsAlone.get(marker).filter((effect) => !effectsInstalled.get(marker).includes(effect));
      return missing.length > 0 ? `${formatCase(testCase)}: expected "${missing.join('", "')}"` : [];
    });
    await annotate(
      `${cases.length} cases, ${cases.filter(isRefusedAlone).length} refused alone, ${lostRefusals.length} lost`,
    );
    expect.soft(lostRefusals, "refusals that are lost after install").toEqual([]);

    // Without the following, a guard that never ran or never moved, or a gateway that refuses all, would pass.
    const { fixed, generated, control } = Object.groupBy(cases, ({ kind }) => kind);
    const unmovedGuards = harness.read(harness.settings).match(new RegExp(`${GUARD_DIRECTORY}/\\d+`, "g")) ?? [];
    const ineffectiveCases = fixed.filter((testCase) => !isRefusedAlone(testCase));
    const refusedControls = control.filter((testCase) => isRefusedAlone(testCase) || isRefusedInstalled(testCase));
    expect.soft(unmovedGuards, "guards that install left with the agent").toEqual([]);
    expect.soft(ineffectiveCases.map(formatCase), "fixed cases that the agent alone did not refuse").toEqual([]);
    expect.soft(refusedControls.map(formatCase), "control cases that were refused").toEqual([]);
    expect.soft(generated.filter(isRefusedAlone).length).toBeGreaterThan(generated.length / 6);
    expect.soft(generated.filter((testCase) => !isRefusedInstalled(testCase)).length).toBeGreaterThan(3);
  },
);
