import type { SandboxSpec } from "../sandbox/spec.ts";
import type { PlanningContext } from "./context.ts";
import { reclaimPlaceholders } from "./placeholder-leases.ts";
import type { RunPlan, UnpreparedPlan } from "./plan.ts";
import { prepareSpec } from "./preparation.ts";

interface PreparationContext extends Pick<PlanningContext, "places"> {
  options: { transformSpec?: (spec: SandboxSpec, hookId: string) => SandboxSpec };
}

/** Makes the changes to the file system that a plan needs, and returns the plan to run or prewarm. */
export function prepareRun(
  context: PreparationContext,
  { plan, preparation, hookId, isGuard }: UnpreparedPlan,
): RunPlan {
  const { spec, isDiskFull } = prepareSpec(plan.spec, preparation);
  if (isGuard && isDiskFull) throw createDiskFullError(context.places.state);
  reclaimPlaceholders(spec.access);
  return { ...plan, spec: context.options.transformSpec?.(spec, hookId) ?? spec };
}

/** A guard that cannot write a temporary file usually exits 0. The code ENOSPC blocks the event instead. */
function createDiskFullError(stateDirectory: string): Error {
  const message = `No space is left for the hook's HOME, /tmp or plugin data. Free some on the disk of ${stateDirectory}.`;
  return Object.assign(new Error(message), { code: "ENOSPC" });
}
