import { getErrorMessage, HookcellError, isRecord } from "../../system/errors.ts";
import type { Capabilities } from "./capabilities.ts";
import type { Callbacks, Command, Contributors, Kind } from "./contributors.ts";
import type { Extension } from "./extension.ts";

/** An immutable index of the extensions' contributors, in registration order. */
export interface Registry {
  readonly names: readonly string[];
  readonly commands: readonly (Registered<Command["run"]> & Omit<Command, "run"> & { readonly name: string })[];
  of<K extends Kind>(kind: K): readonly Registered<Callbacks[K]>[];
  api<Api>(extension: Extension<Api>): Api;
}

export interface Registered<Callback> {
  readonly extension: string;
  readonly kind: string;
  /** The value of `Extension.optional`. */
  readonly optional?: boolean | undefined;
  readonly deadlineMs: number | undefined;
  readonly callback: Callback;
}

export interface RegistryBuilder {
  /**
   * Runs `extension.setup`. Throws on a duplicate extension name, a duplicate command or an unknown contributor kind.
   */
  add(extension: Extension): RegistryBuilder;
  build(): Registry;
}

export function registryBuilder(getCapabilities: (name: string) => Capabilities): RegistryBuilder {
  const entries: RegistryEntry[] = [];
  const builder: RegistryBuilder = {
    add(extension) {
      validateName(extension.name, entries);
      const entry = { extension, contributors: { ...runSetup(extension, getCapabilities(extension.name)) } };
      validateContributors(entry, entries);
      entries.push(entry);
      return builder;
    },
    build: () => createRegistry([...entries]),
  };
  return builder;
}

interface RegistryEntry {
  extension: Extension;
  contributors: Contributors;
}

const KINDS = Object.keys({
  threadStart: 0,
  threadResume: 0,
  threadIdle: 0,
  threadStop: 0,
  threadDelete: 0,
  sessionStop: 0,
  configChange: 0,
  busyMessage: 0,
  turnAdmission: 0,
  turnStart: 0,
  turnStop: 0,
  turnAbort: 0,
  turnError: 0,
  threadContext: 0,
  turnContext: 0,
  turnInput: 0,
  worldState: 0,
  tools: 0,
  mcpServers: 0,
  modelRequest: 0,
  tokenUsage: 0,
  turnItem: 0,
  compaction: 0,
  toolStart: 0,
  toolFinish: 0,
  approvalReview: 0,
  skillInvocation: 0,
} satisfies Record<Kind, 0>);

/** The host uses these names as the `source` of its own turns, context and tools. */
const RESERVED_NAMES = ["user", "hook", "host", "builtin", "dynamic", "unknown"];

function validateName(name: string, entries: readonly RegistryEntry[]): void {
  if (typeof name !== "string" || !/^[a-z][a-z0-9-]{0,63}$/.test(name) || RESERVED_NAMES.includes(name)) {
    const hint = `Use lower-case letters, digits and "-", and none of: ${RESERVED_NAMES.join(", ")}.`;
    throw new HookcellError("extension-name", `Invalid extension name "${name}".`, hint);
  }
  if (entries.some(({ extension }) => extension.name === name)) {
    throw new HookcellError(
      "extension-duplicate",
      `The extension "${name}" is already registered.`,
      "Register it once.",
    );
  }
}

function runSetup(extension: Extension, capabilities: Capabilities): Contributors {
  const createSetupError = (reason: string, cause?: unknown): HookcellError =>
    new HookcellError("extension-setup", `The setup of "${extension.name}" failed: ${reason}`, "", { cause });
  let contributors: Contributors;
  try {
    contributors = extension.setup(capabilities);
  } catch (cause) {
    throw createSetupError(getErrorMessage(cause), cause);
  }
  if (isRecord(contributors) && !("then" in contributors)) return contributors;
  throw createSetupError("expected setup() to return an object of contributors synchronously.");
}

function validateContributors(
  { extension: { name }, contributors }: RegistryEntry,
  entries: readonly RegistryEntry[],
): void {
  const { commands = {}, api: _, ...callbacks } = contributors;
  for (const [kind, callback] of Object.entries(callbacks)) {
    if (!KINDS.includes(kind) || (callback !== undefined && typeof callback !== "function")) {
      const message = `The extension "${name}" returned an invalid contributor "${kind}" of type ${typeof callback}.`;
      throw new HookcellError("extension-kind", message, `Expected a function for any of: ${KINDS.join(", ")}.`);
    }
  }
  for (const command of Object.keys(commands)) {
    const owner = entries.find((entry) => Object.hasOwn(entry.contributors.commands ?? {}, command));
    if (owner) {
      const message = `Both "${owner.extension.name}" and "${name}" define the command /${command}.`;
      throw new HookcellError("command-duplicate", message, "Rename one of the commands.");
    }
  }
}

function createRegistry(entries: readonly RegistryEntry[]): Registry {
  const createRegistration = <Callback>(extension: Extension, kind: Kind | "commands", callback: Callback) =>
    Object.freeze({
      extension: extension.name,
      kind,
      optional: extension.optional,
      deadlineMs: extension.deadlines?.[kind],
      callback,
    });
  const byKind: { [K in Kind]?: readonly Registered<Callbacks[K]>[] } = {};

  return Object.freeze<Registry>({
    names: Object.freeze(entries.map(({ extension }) => extension.name)),
    commands: Object.freeze(
      entries.flatMap(({ extension, contributors }) =>
        Object.entries(contributors.commands ?? {}).map(([name, { run, ...metadata }]) =>
          Object.freeze({ ...metadata, name, ...createRegistration(extension, "commands", run) }),
        ),
      ),
    ),
    of<K extends Kind>(kind: K): readonly Registered<Callbacks[K]>[] {
      const cached: readonly Registered<Callbacks[K]>[] | undefined = byKind[kind];
      if (cached) return cached;
      const registrations = entries.flatMap(({ extension, contributors }) => {
        const callbacks: Partial<Callbacks> = contributors;
        const callback = callbacks[kind];
        return callback ? [createRegistration(extension, kind, callback)] : [];
      });
      Object.assign(byKind, { [kind]: Object.freeze(registrations) });
      return registrations;
    },
    api<Api>(requested: Extension<Api>): Api {
      const entry = entries.find(({ extension }) => extension === requested);
      // The cast is safe: `entry.contributors` came from `requested.setup`.
      if (entry) return entry.contributors.api as Api;
      const hint = "Pass the same object in the session's `extensions`.";
      throw new HookcellError("extension-missing", `The extension "${requested.name}" is not registered.`, hint);
    },
  });
}
