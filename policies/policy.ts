import type { PolicyFile } from "../schemas/generated/policy.js";
import type { OnFailure } from "../schemas/verdict.ts";
import { flattenExtensionTables, isStricterExtensionValue, parseExtensionKey } from "./extensions.ts";

const MIB = 1024 * 1024;

/** Default values of the single-valued settings, by dotted key. */
export const DEFAULTS = {
  mode: "enforce" as "enforce" | "audit",
  managed_only: false,
  on_failure: undefined as OnFailure | undefined,
  sandbox: "required" as "required" | "landlock" | "off",
  context_overflow: "spill" as "spill" | "fail",
  "limits.timeout_seconds": 600,
  "limits.output_bytes": 16 * MIB,
  "limits.heap_bytes": 2048 * MIB,
  "limits.processes": 3072,
  "limits.file_bytes": 2048 * MIB,
  "limits.shared_memory_bytes": 512 * MIB,
  "limits.cache_bytes": 2048 * MIB,
  "limits.tmp_bytes": 2048 * MIB,
  "limits.home_bytes": 4096 * MIB,
  "limits.payload_bytes": 64 * MIB,
  "limits.config_bytes": 4 * MIB,
  "limits.hook_context_tokens": 2500,
  "limits.event_context_tokens": 10_000,
  "limits.stop_blocks": 8,
  "log.payloads": false,
  "log.retention_days": 30,
  "log.max_runs": 1_000_000,
  "log.max_bytes": 512 * MIB,
  "log.otlp_endpoint": undefined as string | undefined,
  "log.otlp_headers": undefined as Record<string, string> | undefined,
};
export type Settings = typeof DEFAULTS;

/**
 * Values from least to most strict. For `limits.*`, smaller is stricter. Users cannot override managed `log.*` keys.
 */
const STRICTNESS_ORDER: Partial<Record<string, readonly unknown[]>> = {
  mode: ["audit", "enforce"],
  managed_only: [false, true],
  on_failure: ["continue", "ask", "block"],
  sandbox: ["off", "landlock", "required"],
  context_overflow: ["spill", "fail"],
};

export interface PolicyLayer {
  file: string;
  managed: boolean;
  content: PolicyFile;
}

export type PluginRequirement = NonNullable<PolicyFile["require"]>[number];

export interface Policy {
  /** `settings` also holds built-in extensions' settings, with keys such as `extensions.goal.max_turns`. */
  settings: Settings;
  /** The layer that set each key. A key with its default value has no entry. */
  origins: Partial<Record<string, PolicyLayer>>;
  mask: string[];
  forbidGrants: string[];
  /** Grants by digest. */
  allow: Map<string, string[]>;
  /** The plugins whose vetted hooks must be able to run. */
  require: (PluginRequirement & { file: string })[];
  /** Layers in the order in which they are applied. */
  layers: readonly PolicyLayer[];
  /** User settings that were ignored because they are less strict than the managed policy. */
  ignored: { file: string; key: string }[];
}

/**
 * Merges `layers`, which lists managed layers first. A later managed layer overrides an earlier one. The user layer can
 * set keys that no managed layer sets, or make a managed value stricter.
 */
export function resolvePolicy(layers: readonly PolicyLayer[]): Policy {
  const policy: Policy = {
    settings: { ...DEFAULTS },
    origins: {},
    mask: [],
    forbidGrants: [],
    allow: new Map(),
    require: [],
    layers: [...layers],
    ignored: [],
  };
  const settings: Record<string, unknown> = policy.settings;
  const hasManagedAllowlist = layers.some(({ managed, content }) => managed && (content.managed_only || content.allow));
  const managedLayers = layers.filter(({ managed }) => managed);
  // Audit mode suspends every other setting, so any managed policy fixes `mode`, even if it omits the key.
  const isFixedImplicitly = (key: string): boolean =>
    (key === "mode" && managedLayers.length > 0) || (key === "sandbox" && managedLayers.some(requiresSandbox));

  for (const layer of layers) {
    const { file, managed, content } = layer;
    for (const [key, value] of getSettingEntries(content)) {
      if (!managed && (policy.origins[key]?.managed || isFixedImplicitly(key))) {
        if (value === settings[key]) continue;
        if (!isStricter(key, value, settings[key])) {
          policy.ignored.push({ file, key });
          continue;
        }
      }
      settings[key] = value;
      policy.origins[key] = layer;
    }
    policy.mask.push(...(content.mask ?? []));
    policy.forbidGrants.push(...getForbiddenGrants(layer));
    policy.require.push(...(content.require ?? []).map((requirement) => ({ ...requirement, file })));
    if (content.allow && !managed && hasManagedAllowlist) policy.ignored.push({ file, key: "allow" });
    else for (const { digest, grants = [] } of content.allow ?? []) policy.allow.set(digest, grants);
  }
  return policy;
}

/** Returns the `forbid_grants` of `layer`, plus `unsandboxed` if that grant would bypass `forbid_grants` or `mask`. */
export function getForbiddenGrants(layer: PolicyLayer): string[] {
  return [...new Set([...(layer.content.forbid_grants ?? []), ...(requiresSandbox(layer) ? ["unsandboxed"] : [])])];
}

/** Returns the dotted keys of `content` that the policy format does not define. */
export function findUnknownKeys(content: PolicyFile): string[] {
  const nonSettingKeys = ["mask", "forbid_grants", "plugins", "allow", "require", "hooks", "dialect", "$schema"];
  return flattenPolicyFile(content)
    .map(([key]) => key)
    .filter((key) => !isSetting(key) && !nonSettingKeys.includes(key));
}

function requiresSandbox({ managed, content: { mask = [], forbid_grants = [] } }: PolicyLayer): boolean {
  return (managed && mask.length > 0) || forbid_grants.some((grant) => grant !== "approve" && grant !== "rewrite");
}

function getSettingEntries(content: PolicyFile): [string, unknown][] {
  return flattenPolicyFile(content).filter(([key]) => isSetting(key));
}

/** Accepts every key in a configurable extension's table, because the extension validates those keys. */
function isSetting(key: string): boolean {
  return Object.hasOwn(DEFAULTS, key) || parseExtensionKey(key) !== undefined;
}

function flattenPolicyFile({
  limits = {},
  log = {},
  extensions = {},
  ...topLevel
}: PolicyFile & { extensions?: unknown }): [string, unknown][] {
  const prefixEntries = (table: string, values: object) =>
    Object.entries(values).map(([key, value]): [string, unknown] => [`${table}.${key}`, value]);
  return [
    ...Object.entries(topLevel),
    ...prefixEntries("limits", limits),
    ...prefixEntries("log", log),
    ...flattenExtensionTables(extensions),
  ];
}

function isStricter(key: string, value: unknown, current: unknown): boolean {
  const order = STRICTNESS_ORDER[key];
  if (order) return order.indexOf(value) > order.indexOf(current);
  return key.startsWith("limits.") ? Number(value) < Number(current) : isStricterExtensionValue(key, value, current);
}
