import { DIALECTS, getTimeoutUnitMs } from "../../../schemas/dialects.ts";
import type { HookTable, RawHookGroup } from "./hook-tables.ts";
import type { RuleDiagnostic } from "./rules.ts";

export function* checkTimeouts(
  { document }: HookTable,
  groups: readonly RawHookGroup[],
  limitSeconds: number,
): Generator<RuleDiagnostic> {
  for (const { handlers, dialects } of groups) {
    for (const { path, fields } of handlers) {
      const { timeout } = fields;
      if (typeof timeout !== "number" || timeout <= 0) continue;
      for (const dialect of dialects) {
        const { title } = DIALECTS[dialect];
        const timeoutUnitMs = getTimeoutUnitMs(dialect, timeout);
        const timeoutMs = timeout * timeoutUnitMs;
        const createDiagnostic = (
          code: RuleDiagnostic["code"],
          message: string,
          suggestedTimeout?: number,
        ): RuleDiagnostic => ({
          code,
          at: document.locate([...path, "timeout"]),
          message,
          suggestion: suggestedTimeout?.toString(),
        });
        const unit = `In ${title}'s dialect a timeout is in ${timeoutUnitMs === 1 ? "milliseconds" : "seconds"}`;
        // An intentionally long timeout is typically 1800 or 3600 seconds; a multiple of 500 suggests milliseconds.
        if (timeoutUnitMs > 1 && timeout >= 1000 && timeout % 500 === 0)
          yield createDiagnostic(
            "timeout-implausible",
            `${unit}, so this is ${Math.round(timeout / 60)} minutes.`,
            timeout / 1000,
          );
        else if (timeoutMs < 100 || (timeoutUnitMs === 1 && timeoutMs < 1000 && timeoutMs !== 500))
          yield createDiagnostic(
            "timeout-implausible",
            `${unit}, so this hook is killed after ${timeoutMs} ms.`,
            timeout * 1000,
          );
        else if (timeoutMs > limitSeconds * 1000)
          yield createDiagnostic(
            "timeout-capped",
            `hookcell kills a hook after ${limitSeconds} s: see limits.timeout_seconds.`,
          );
      }
    }
  }
}
