import { randomBytes } from "node:crypto";
import { getUnitPath } from "../../hooks/discovery/review-unit.ts";
import type { ExportState } from "../../hooks/log/export-state.ts";
import type { Span } from "../../hooks/log/otlp-encoding.ts";
import { resolveAllServers, resolveEffectiveHooks, toListedHook } from "../../hooks/session/listing.ts";
import { HookSession } from "../../hooks/session/session.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { redactTokens } from "../../system/redact.ts";
import { listGateways } from "../report/gateways.ts";
import { getHookAccess } from "../report/inventory.ts";
import { listPlugins } from "../report/plugins.ts";
import { getUnsandboxedCause } from "../report/unsandboxed.ts";
import { getRunnerFields } from "../runners.ts";

type SpanContent = Pick<Span, "name" | "attributes" | "error">;

/**
 * Returns one trace: a `heartbeat` span for each agent, and an `inventory` span for each plugin and config file. If
 * those cannot be read, returns one `heartbeat` with the error, so that the machine does not look idle.
 */
export function createHeartbeat(state: ExportState): Span[] {
  const traceId = randomBytes(16).toString("hex");
  const now = Date.now();
  let contents: SpanContent[];
  let session: HookSession | undefined;
  try {
    session = new HookSession({ warm: false, needApproval: true });
    contents = [...describeAgents(session, state), ...describeInventory(session)];
  } catch (error) {
    contents = [{ name: "heartbeat", attributes: {}, error: redactTokens(getErrorMessage(error)) }];
  } finally {
    session?.store.close();
  }
  return contents.map((content) => ({
    ...content,
    traceId,
    spanId: randomBytes(8).toString("hex"),
    startTime: now,
    endTime: now,
  }));
}

function describeAgents(session: HookSession, { rejectedCount }: ExportState): SpanContent[] {
  const { settings } = session.getConfig().managedConfig.policy;
  return listGateways(session).map(({ agent, level, sessions, bypasses }) => ({
    name: "heartbeat",
    attributes: {
      agent,
      gateway: level,
      bypassed: bypasses.length > 0,
      bypasses,
      session_count: sessions.count,
      bypass_session_count: sessions.bypassCount,
      last_session_at: sessions.latestAt,
      mode: settings.mode,
      sandbox: settings.sandbox,
      rejected_span_count: rejectedCount,
    },
    error: bypasses[0],
  }));
}

function describeInventory(session: HookSession): SpanContent[] {
  const allHooks = [...resolveEffectiveHooks(session), ...resolveAllServers(session)];
  const hooksByPath = Map.groupBy(allHooks, ({ declaration }) => getUnitPath(declaration));
  const pluginsByRoot = new Map(listPlugins(session, allHooks).map((plugin) => [plugin.root, plugin]));
  return Array.from(new Set([...pluginsByRoot.keys(), ...hooksByPath.keys()]), (path) => {
    const plugin = pluginsByRoot.get(path);
    const hooks = (hooksByPath.get(path) ?? []).map((hook) => ({
      ...toListedHook(hook),
      ...getRunnerFields(session, hook),
      reach: hook.skip ? [] : getHookAccess(session, hook),
    }));
    return {
      name: "inventory",
      attributes: {
        file: path,
        source: hooks[0]?.source ?? "plugin",
        plugin: plugin?.name,
        plugin_id: plugin?.id,
        plugin_version: plugin?.version,
        plugin_approved_version: plugin?.approvedVersion,
        plugin_digest: plugin?.digest,
        enabled_by: plugin?.enabledBy,
        hook_ids: hooks.map(({ id }) => id),
        hook_digests: hooks.map(({ digest }) => digest),
        hook_trusts: hooks.map(({ trust }) => trust),
        hook_runners: hooks.map(({ runner }) => runner),
        grants: [...new Set(hooks.flatMap(({ reach }) => reach))],
        unsandboxed_count: hooks.filter(getUnsandboxedCause).length,
      },
    };
  });
}
