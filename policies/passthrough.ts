import { isDeepStrictEqual } from "node:util";
import { filterPassthrough, type PassthroughKey } from "../schemas/passthrough.ts";
import { isRecord } from "../system/errors.ts";
import { type SourcedHookResult, selectHighestPriority } from "./merge.ts";

/** Combiners for the fields whose values accumulate across hooks, as in the agent that defines the field. */
const FIELD_COMBINERS: Partial<Record<string, (values: unknown[]) => unknown>> = {
  watchPaths: (values) => [...new Set(values.flat())],
  terminalSequence: (values) => values.join(""),
  reloadSkills: includesTrue,
  suppressOriginalPrompt: includesTrue,
  clearContext: includesTrue,
  toolConfig(values) {
    const configs = values.filter(isRecord);
    const mode = ["NONE", "ANY"].find((strict) => configs.some((config) => config.mode === strict)) ?? "AUTO";
    const names = mode === "NONE" ? [] : configs.flatMap(({ allowedFunctionNames }) => allowedFunctionNames ?? []);
    return { mode, allowedFunctionNames: [...new Set(names)] };
  },
} satisfies Partial<Record<PassthroughKey, (values: unknown[]) => unknown>>;

/** Merges the passthrough fields of `results` key by key, with a warning for each key whose values conflict. */
export function mergePassthrough(
  results: readonly SourcedHookResult[],
  refused: boolean,
): { passthrough: Record<string, unknown> | null; warnings: string[] } {
  const entries = results.flatMap((sourcedResult) => {
    const fields = filterPassthrough(
      sourcedResult.result.passthrough,
      ({ despiteRefusal }) => !refused || despiteRefusal,
    );
    return Object.entries(fields ?? {}).map(([key, value]) => ({ ...sourcedResult, key, value }));
  });
  const passthrough: Record<string, unknown> = {};
  const warnings: string[] = [];
  for (const key of new Set(entries.map((entry) => entry.key))) {
    const candidates = entries.filter((entry) => entry.key === key);
    const selected = selectHighestPriority(candidates);
    const combineValues = FIELD_COMBINERS[key];
    passthrough[key] = combineValues ? combineValues(candidates.map(({ value }) => value)) : selected?.value;
    if (!combineValues && candidates.some(({ value }) => !isDeepStrictEqual(value, selected?.value)))
      warnings.push(
        `Hooks ${candidates.map(({ id }) => id).join(", ")} each set ${key}. The value from ${selected?.id} is used.`,
      );
  }
  return { passthrough: entries.length > 0 ? passthrough : null, warnings };
}

function includesTrue(values: unknown[]): boolean {
  return values.includes(true);
}
