import { expect, test } from "vitest";
import { createGuardFiles } from "../differential/files.ts";
import { generateCases } from "../differential/guards.ts";
import { runCases } from "../differential/run.ts";
import { createHarness } from "../support.ts";
import { approveHooks, getProgramArgv } from "./programs.ts";

const SEED = Number(process.env.DIFFERENTIAL_SEED ?? 1);

/** Runs `cases` in a program, which speaks the protocol of Claude Code's client, under Claude Code's guards. */
async function runInProgram(cases, sdk, settings = {}) {
  const harness = await createHarness(sdk === "claude" ? "claude" : "codex", createGuardFiles("claude", cases));
  if (!settings.isUnguarded) await approveHooks(harness);
  const convertReply = (reply) =>
    sdk === "openai" && reply.shell ? { tool: "shell", input: { command: reply.shell } } : reply;
  const model = Object.create(harness.model);
  model.setScript = (script) => harness.model.setScript((...args) => convertReply(script(...args)));
  return runCases(
    { ...harness, agent: "claude", model, spawn: () => harness.spawn(getProgramArgv(sdk, settings)) },
    cases,
  );
}

test(`what a guard refuses in the Claude Agent SDK alone, it refuses behind both adapters (seed ${SEED})`, async ({
  annotate,
}) => {
  // A third of the generated cases keeps the three runs short.
  const cases = (await generateCases("claude", SEED)).filter(
    ({ kind }, index) => kind !== "generated" || index % 3 === 0,
  );
  const [effectsAlone, claude, openai] = await Promise.all([
    runInProgram(cases, "claude", { isUnguarded: true }),
    runInProgram(cases, "claude"),
    runInProgram(cases, "openai"),
  ]);
  const listRefused = (effects, kind) =>
    cases.filter((testCase) => testCase.kind === kind && effects.get(testCase.marker).length > 0);
  const countCases = (kind) => cases.filter((testCase) => testCase.kind === kind).length;
  await annotate(
    `${cases.length} cases, ${
      effectsAlone
        .values()
        .filter(({ length }) => length > 0)
        .toArray().length
    } refused alone`,
  );

  for (const [sdk, effects] of Object.entries({ claude, openai })) {
    const lostRefusals = cases.filter(({ marker }) =>
      effectsAlone.get(marker).some((effect) => !effects.get(marker).includes(effect)),
    );
    expect
      .soft(
        lostRefusals.map(({ marker, guard, behavior }) => JSON.stringify([marker, guard?.handler, behavior])),
        `${sdk}: lost refusals`,
      )
      .toEqual([]);
    // Without the following, an adapter that refuses everything would pass.
    expect.soft(listRefused(effects, "control"), `${sdk}: refused control cases`).toEqual([]);
    expect.soft(listRefused(effects, "generated").length).toBeLessThan(countCases("generated"));
  }
  expect(listRefused(effectsAlone, "fixed")).toHaveLength(countCases("fixed"));
  expect(listRefused(effectsAlone, "generated").length).toBeGreaterThan(countCases("generated") / 6);
});
