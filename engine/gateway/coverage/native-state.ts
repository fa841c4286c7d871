import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import type { HandlerEntry } from "../../../agents/settings.ts";
import type { Declaration } from "../../../hooks/discovery/declaration.ts";
import { getValueAtPath } from "../../../hooks/discovery/declarations.ts";
import { DIALECTS } from "../../../schemas/dialects.ts";
import { listHandlerEntries } from "../handler-entries.ts";
import type { RouteContext } from "./route.ts";
import { createTrustContext } from "./trust-context.ts";

/** What an agent's own settings say about one hook. */
export interface NativeState {
  /** Identifies the hook in the agent's settings. Unset if no setting can disable the hook. */
  key?: string | undefined;
  /** Unset if the agent starts the hook. */
  skip?: NativeSkip | undefined;
  /** Why hookcell cannot keep the agent from starting the hook, as a clause. */
  obstacle?: string | undefined;
}

export interface NativeSkip {
  /** `off`: the hook must not run at all. `vacant`: the gateway can run the hook, since the agent does not. */
  kind: "off" | "vacant";
  /** A clause without a final period. */
  reason: string;
  /** The agent would start the hook if hookcell had not disabled it there. */
  isOnlyAdopted?: boolean;
}

/** Reads one agent's settings. `adoptedKeys` are disabled by hookcell, and not by the user. */
export type NativeStateReader = (
  context: RouteContext,
  adoptedKeys: ReadonlyMap<string, unknown>,
) => (hook: Declaration) => NativeState;

/** Reads the state for an agent whose definition covers every reason to skip a hook, in `settings` and `trust`. */
export const readDefinedState: NativeStateReader = (context) => (hook) => {
  const { agent, managed, unmanaged } = context;
  const { settings, trust } = AGENT_DEFINITIONS[agent];
  const entry = findHandlerEntry(context, hook);
  if (entry && settings.getSkipReason(entry, hook.file, [...managed, ...unmanaged]))
    return { skip: { kind: "off", reason: `it is disabled in ${DIALECTS[agent].title}` } };
  const reason = hook.source === "project" && trust?.getProjectSkipReason?.(createTrustContext(context), hook.file);
  return reason ? { skip: { kind: "vacant", reason } } : {};
};

/** Returns the handler that declares `hook`, or `undefined` if the handler is not in a group, which agents require. */
export function findHandlerEntry({ config }: RouteContext, { file, keyPath }: Declaration): HandlerEntry | undefined {
  const document = config.discovery.documents.get(file);
  if (!document || keyPath.at(-2) !== "hooks") return undefined;
  const position = keyPath.slice(-4).join();
  return listHandlerEntries({ hooks: getValueAtPath(document, keyPath.slice(0, -4)) }).find(
    ({ path }) => path.slice(1).join() === position,
  );
}

/** Returns the id under which the agent's settings refer to the plugin of `hook`. */
export function findPluginId({ agent, config }: RouteContext, { plugin }: Declaration): string | undefined {
  return config.discovery.installations.find(({ owner, root }) => plugin && owner === agent && root === plugin.root)
    ?.id;
}
