import type { Declaration } from "../../hooks/discovery/declaration.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import type { Environment } from "../../system/paths.ts";
import {
  type AdoptedKey,
  type AdoptionRecord,
  formatAdoptionRecord,
  getAdoptionRecordPath,
  readAdoptionRecord,
} from "../gateway/coverage/adoption-record.ts";
import { isAdoptable, listAgentHooks } from "../gateway/coverage/adoption-route.ts";
import { type NativeRoute, openNativeRoute } from "../gateway/coverage/native-route.ts";
import type { RouteContext } from "../gateway/coverage/route.ts";
import { readInstallStatus } from "../gateway/install-status.ts";
import { readTextFile, type Transaction } from "./files.ts";
import type { RouteInstaller } from "./route-installers.ts";
import type { InstallState } from "./state.ts";

/** Keeps one project from growing the user's settings past `limits.config_bytes`. */
const MAX_ADDED_KEYS_LENGTH = 65_536;

/** Edits the setting in which one agent disables hooks. */
export interface AdoptionWriter {
  /** Returns `undefined` if the agent's settings already agree with `scope`. */
  planUpdate(scope: AdoptionScope): AdoptionUpdate | undefined;
  /** Reverts the edits in `record`. */
  restoreSettings(state: InstallState, record: AdoptionRecord, transaction: Transaction): void | Promise<void>;
}

export interface AdoptionScope {
  context: RouteContext;
  record: AdoptionRecord;
  /** The hooks that the agent must not start, and the hooks that are left with it. */
  adopted: Declaration[];
  retained: Declaration[];
  getState: NativeRoute["getState"];
}

export interface AdoptionUpdate {
  /** The file that `apply` edits. */
  path: string;
  /** Must call `recordKeys` first, so that an interruption leaves no disabled hook that appears to be the user's choice. */
  apply(transaction: Transaction, recordKeys: (keys: ReadonlyMap<string, AdoptedKey>) => void): void | Promise<void>;
  /** The keys to delete from the record after `apply`. */
  releasedKeys: string[];
}

export function readAdoptionScope(context: RouteContext, record: AdoptionRecord): AdoptionScope {
  const { adopted = [], retained = [] } = Object.groupBy(listAgentHooks(context), (hook) =>
    isAdoptable(hook, record) ? "adopted" : "retained",
  );
  return { context, record, adopted, retained, getState: openNativeRoute(context, record).getState };
}

export function loadRouteContext(agent: Agent, env: Environment, cwd: string): RouteContext {
  return readInstallStatus(agent, { env, cwd }).context;
}

/** Applies `update`, if any, and stores the resulting record. */
export async function applyAdoption(
  { context: { agent, config }, record }: AdoptionScope,
  update: AdoptionUpdate | undefined,
  transaction: Transaction,
): Promise<void> {
  const path = getAdoptionRecordPath(agent, config.places);
  const keys = new Map(record.keys);
  const writeRecord = (): void =>
    transaction.apply(
      { path, before: readTextFile(path), after: formatAdoptionRecord({ ...record, keys }), mode: 0o600 },
      { backUp: false },
    );
  await update?.apply(transaction, (addedKeys) => {
    assertWithinLimit(agent, [...addedKeys.keys()]);
    for (const [key, value] of addedKeys) keys.set(key, value);
    writeRecord();
  });
  for (const key of update?.releasedKeys ?? []) keys.delete(key);
  writeRecord();
}

function assertWithinLimit(agent: Agent, keys: readonly string[]): void {
  const { length } = keys.join("");
  if (length <= MAX_ADDED_KEYS_LENGTH) return;
  throw new HookcellError(
    "config-too-large",
    `The new hooks need keys of ${length} characters in ${DIALECTS[agent].title}'s settings, and the limit is ${MAX_ADDED_KEYS_LENGTH}.`,
    "Remove hooks from the project or the plugin.",
  );
}

export function createAdoptionInstaller(writer: AdoptionWriter): RouteInstaller {
  return {
    registersAllEvents: true,
    adoptionWriter: writer,

    listAdoptedHooks({ context }) {
      const record = readAdoptionRecord(context.agent, context.config.places) ?? { keys: new Map(), agentHookIds: [] };
      const { adopted, getState } = readAdoptionScope(context, record);
      return adopted.filter((hook) => {
        const { key, skip } = getState(hook);
        return skip?.kind !== "off" && (!isMovable(hook) || record.keys.has(key ?? ""));
      });
    },

    planInstall({ agent, env, directories }, { cwd, staying }) {
      const previous = readAdoptionRecord(agent, directories);
      if (!previous && !staying) return { notes: [], editSettings: (text) => text, apply() {} };
      const context = loadRouteContext(agent, env, cwd);
      const keys = previous?.keys ?? new Map();
      const { getState } = openNativeRoute(context, previous);
      const stayingIds = staying?.flatMap(({ hook }) => (keys.has(getState(hook).key ?? "") ? [] : hook.id));
      const record = { keys, agentHookIds: stayingIds ?? previous?.agentHookIds ?? [] };
      const isCurrent =
        previous?.agentHookIds.join() === record.agentHookIds.join() &&
        !writer.planUpdate(readAdoptionScope(context, record));
      const note = `Project and plugin hooks are disabled in ${DIALECTS[agent].title}'s settings, so that only the gateway runs them.`;
      return {
        notes: isCurrent ? [] : [note],
        editSettings: (text) => text,
        apply(transaction) {
          // The user's hooks have moved since the plan.
          const scope = readAdoptionScope(loadRouteContext(agent, env, cwd), record);
          return applyAdoption(scope, writer.planUpdate(scope), transaction);
        },
      };
    },

    planUninstall(state) {
      const { agent, directories } = state;
      const record = readAdoptionRecord(agent, directories);
      const path = getAdoptionRecordPath(agent, directories);
      const note = `The hooks that hookcell disabled in ${DIALECTS[agent].title}'s settings get their previous state.`;
      return {
        notes: record?.keys.size ? [note] : [],
        editSettings: (text) => text,
        async apply(transaction) {
          if (record) await writer.restoreSettings(state, record, transaction);
          transaction.apply({ path, before: readTextFile(path), after: null, mode: 0o600 }, { backUp: false });
        },
      };
    },
  };
}

function isMovable({ source, profile }: Declaration): boolean {
  return source === "user" && profile === undefined;
}
