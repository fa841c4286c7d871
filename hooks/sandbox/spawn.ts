import { HookcellError } from "../../system/errors.ts";
import type { SandboxBackend, SandboxFeatures, SpawnOptions, SuspendedProcess } from "./backend.ts";
import { bubblewrapBackend } from "./backends/bubblewrap/index.ts";
import { landlockBackend } from "./backends/landlock/index.ts";
import { noneBackend } from "./backends/none.ts";
import { observedBackend } from "./backends/observed.ts";
import type { BackendName, SandboxSpec } from "./spec.ts";

export const BACKENDS: Record<BackendName, SandboxBackend> = {
  bubblewrap: bubblewrapBackend,
  landlock: landlockBackend,
};

const FEATURE_PREDICATES: Record<keyof SandboxFeatures, (spec: SandboxSpec) => boolean> = {
  restrictPaths: () => true,
  denyBelowAllowed: ({ access }) => access.some(({ kind }) => kind === "deny" || kind === "protect"),
  remapPaths: ({ access }) => access.some(({ source }) => source !== undefined),
  restrictNetwork: ({ network }) => network !== "host",
  killAllDescendants: ({ background }) => !background,
};

/** Starts `spec` on its back end. Throws `no-sandbox` if the back end lacks a feature that `spec` requires. */
export async function spawnSuspended(
  spec: SandboxSpec,
  options: SpawnOptions = { implementsBarrier: false },
): Promise<SuspendedProcess> {
  const { backend, missingFeatures } = selectBackend(spec);
  if (missingFeatures.length > 0) {
    const message = `The sandbox back end "${backend.name}" lacks features that this run requires: ${missingFeatures.join(", ")}.`;
    throw new HookcellError("no-sandbox", message, "See: hookcell doctor");
  }
  return backend.spawn(spec, options);
}

export function selectBackend(spec: SandboxSpec): { backend: SandboxBackend; missingFeatures: string[] } {
  const backend = BACKENDS[spec.backend ?? "bubblewrap"];
  return spec.unsandboxed
    ? { backend: spec.observe ? observedBackend : noneBackend, missingFeatures: [] }
    : { backend: backend, missingFeatures: findMissingFeatures(backend, spec) };
}

function findMissingFeatures({ features }: SandboxBackend, spec: SandboxSpec): string[] {
  const names = Object.keys(FEATURE_PREDICATES) as (keyof SandboxFeatures)[];
  return names.filter((name) => !features[name] && FEATURE_PREDICATES[name](spec));
}
