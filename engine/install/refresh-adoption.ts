import type { Agent } from "../../schemas/dialects.ts";
import type { Environment } from "../../system/paths.ts";
import { readAdoptionRecord } from "../gateway/coverage/adoption-record.ts";
import type { RouteContext } from "../gateway/coverage/route.ts";
import { applyAdoption, loadRouteContext, readAdoptionScope } from "./adoption.ts";
import { readTextFile, runTransaction } from "./files.ts";
import { withInstallLock } from "./lock.ts";
import { createRecordEdit, readRecord } from "./record.ts";
import { getRouteInstaller } from "./route-installers.ts";
import { readInstallState } from "./state.ts";

/** Disables, in the agent's settings, the hooks of `context` that have appeared or changed since the last call. */
export async function refreshAdoption(context: RouteContext): Promise<void> {
  if (!planRefresh(context)) return;
  const { agent, config } = context;
  const { env, project } = config;
  await withInstallLock(env, () => applyRefresh(agent, env, project.folders.at(-1) ?? project.root));
}

function planRefresh(context: RouteContext) {
  const writer = getRouteInstaller(context.agent).adoptionWriter;
  const record = writer && readAdoptionRecord(context.agent, context.config.places);
  const scope = record && readAdoptionScope(context, record);
  const update = scope && writer.planUpdate(scope);
  return update && { scope, update };
}

/** Plans again, because another process may have held the lock. */
async function applyRefresh(agent: Agent, env: Environment, cwd: string): Promise<void> {
  const plan = planRefresh(loadRouteContext(agent, env, cwd));
  if (!plan) return;
  const { recordPath } = readInstallState(agent, env);
  const { path } = plan.update;
  const before = readTextFile(path);
  await runTransaction(async ({ apply }) => {
    // The agent or `apply` replaces the file atomically.
    await applyAdoption(plan.scope, plan.update, { apply, snapshotFile() {} });

    // This edit is hookcell's own, so `uninstall` can still restore the original bytes.
    const record = readRecord(recordPath);
    const files = record?.files.map((file) =>
      file.path === path && file.after === before ? { ...file, after: readTextFile(path) } : file,
    );
    if (record && files) apply(createRecordEdit(recordPath, { ...record, files }));
  });
}
