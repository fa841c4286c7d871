import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { CLIENT_FACTORIES } from "./clients.ts";
import type { Case } from "./guards.ts";
import { FINAL_REPLY, PHASES, type Phase } from "./phases.ts";

/** Runs `cases` in the harness's agent, and returns the effects of a refusal that each case showed, by marker. */
export async function runCases(harness, cases: Case[]): Promise<Map<string, string[]>> {
  for (const name of ["effects", "effects-link"]) rmSync(harness.path(name), { recursive: true, force: true });
  mkdirSync(harness.path("effects"));
  symlinkSync("effects", harness.path("effects-link"));
  const requestsByMarker = new Map<string, string[]>();
  const createReply = ({ marker, phase, guard }: Case) =>
    guard?.createReply?.(harness.path(`effects/${marker}`)) ??
    PHASES[phase].createReply(marker, harness.path(`effects/${marker}`), harness.agent);

  const client = await CLIENT_FACTORIES[harness.agent](harness);
  try {
    const pending = [...cases];
    while (pending.length > 0) {
      const phase: Phase = PHASES[pending[0].phase];
      await (phase.isToolCall ? runToolCalls(pending, phase) : runPrompt(pending.shift(), phase));
    }
  } finally {
    await client.close();
  }

  /** Takes cases from `pending` until one needs another kind of turn, or a hook ends the turn. */
  async function runToolCalls(pending: Case[], phase: Phase) {
    let previous: Case | undefined;
    harness.model.setScript((request) => {
      requestsByMarker.get(previous?.marker)?.push(request);
      const nextPhase: Phase | undefined = PHASES[pending[0]?.phase];
      const isSameTurn = nextPhase?.isToolCall && nextPhase.needsPermission === phase.needsPermission;
      previous = isSameTurn ? pending.shift() : undefined;
      if (!previous) return { text: FINAL_REPLY };
      requestsByMarker.set(previous.marker, []);
      return createReply(previous);
    });
    const result = await client.runTurn("Run the tools.", phase);
    if (harness.model.requests.length === 0) throw new Error(`Expected a model request: ${JSON.stringify(result)}`);
  }

  async function runPrompt(testCase: Case, phase: Phase) {
    harness.model.setScript((_request, index) => (index === 0 ? createReply(testCase) : { text: FINAL_REPLY }));
    await client.runTurn(`Run ${testCase.marker}.`, phase);
    requestsByMarker.set(testCase.marker, harness.model.requests);
  }

  return new Map(
    cases.map(({ marker, phase }) => {
      const observation = {
        marker,
        requests: requestsByMarker.get(marker),
        hasEffectFile: harness.exists(`effects/${marker}`),
      };
      const effects = PHASES[phase].getRefusalEffects(observation);
      return [marker, Object.keys(effects).filter((name) => effects[name])];
    }),
  );
}
