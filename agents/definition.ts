import type { Agent } from "../schemas/dialects.ts";
import type { EventName } from "../schemas/events.ts";
import type { ConfigFile } from "../system/config-file.ts";
import type { AgentCapabilities } from "./capabilities.ts";
import type { AgentCodec } from "./codec.ts";
import type { ComponentFormat } from "./components.ts";
import type { TrustRules } from "./directory-trust.ts";
import type { McpNaming } from "./mcp-names.ts";
import type { NativeRules } from "./native-rules.ts";
import type { OptIn } from "./opt-in.ts";
import type { OutputRules } from "./output-rules.ts";
import type { InstalledPlugin, PluginSearchContext } from "./plugins.ts";
import type { Decision } from "./response.ts";
import type { SessionFiles } from "./session-files.ts";
import type { AgentSettings } from "./settings.ts";
import type { SystemSettings } from "./system-settings.ts";
import type { Subject } from "./translate.ts";

/** Everything that is specific to one agent, except the dialect of its hooks, which is in `schemas/dialects.ts`. */
export interface AgentDefinition {
  /** The version that `npm run test:agents` runs. `hookcell doctor` warns about an older one. */
  testedVersion: string;
  userDirectory: UserDirectoryRule;
  locations: ConfigLocations;
  protectedPaths: ProtectedPaths;
  credentialPaths: CredentialPaths;
  pathVariables: PathVariables;
  plugins: PluginFormat;
  components?: ComponentFormat;
  launchFlags?: LaunchFlags;
  /** Reads the agent's restrictions on http handlers from its `settings` files. */
  readHttpRules?(settings: readonly ConfigFile[]): HttpRules;
  codec?: AgentCodec;
  mcpNaming?: McpNaming;
  settings: AgentSettings;
  /** Lets `hookcell exec` start an agent on the native route without managed settings. */
  systemSettings?: SystemSettings;
  trust?: TrustRules;
  capabilities: AgentCapabilities;
  outputRules: OutputRules;
  nativeRules: NativeRules;
  payload: PayloadFormat;
  /** Other programs that run the hooks in this agent's settings. */
  clients: readonly ClientCodec[];
  sessionFiles: SessionFiles;
  /** Selects the strategy in `engine/install/installers.ts`. */
  installer: "settings-json" | "codex-app-server";
}

/** How one process of the agent gets hook sources that no file lists. */
export interface LaunchFlags {
  /** The flag whose value is a settings file, or settings as JSON. */
  settings: string;
  /** The flag whose value is a plugin's directory. */
  pluginDirectory: string;
  /** The variable that lists further plugin directories. */
  pluginVariable: string;
}

export interface HttpRules {
  /** Returns a sentence if the agent would not post to `url`. */
  getUrlRefusal(url: URL): string | undefined;
  allowsVariable(name: string): boolean;
}

/** The location of the agent's user directory. */
export interface UserDirectoryRule {
  /** Relative to HOME. */
  defaultPath: string;
  /** The variable that overrides the path. Neither a project nor a test case can set it. */
  variable: string;
  /** Whether the value of `variable` replaces the whole path, or only HOME in it. */
  variableReplaces: "directory" | "home";
}

/** The config files at each level, relative to that level's directory. `NAME/*.EXT` is every such file in `NAME`. */
export interface ConfigLocations {
  managedDirectory: string;
  managed: readonly string[];
  /** `hookcell install` writes the gateway's entries to the first of these files. */
  user: readonly string[];
  projectDirectory: string;
  /** `projectDirectory` also serves other programs, so it does not mark a project's root. */
  isProjectDirectoryShared?: true;
  project: readonly string[];
  /** Another agent's files whose hooks this agent runs too, relative to a directory of the project. */
  foreignProjectFiles?: readonly string[];
  /** The entries of `project` that a linked worktree also reads from its main checkout. */
  checkoutEntries?: readonly string[];
  /** The managed setting with which the agent runs only managed hooks. */
  managedOnlyKey?: string;
  profiles?: ProfileFiles;
  /** In a linked worktree, the agent reads a project's hooks from the main checkout. */
  readsMainCheckout?: true;
  /** The user's settings whose command the agent runs on `event`, regardless of its hook settings. */
  standaloneCommands?: readonly { key: string; event: EventName }[];
}

/** Further user files, each of which applies only to the sessions whose arguments select it. */
export interface ProfileFiles {
  /** Follows the profile's name in the name of its file. */
  suffix: string;
  findActiveName(args: readonly string[]): string | undefined;
}

/**
 * The paths that no sandbox may change or create, because the agent would load them with the user's full authority.
 * The files in `locations` are always protected. Hooks can keep state beside the listed entries.
 */
export interface ProtectedPaths {
  /** Entries of the user directory. */
  userEntries: readonly string[] | "all";
  /** Entries of `locations.projectDirectory`. */
  projectEntries: readonly string[] | "all";
  /** Paths outside those two directories, relative to HOME and to each directory of a project. */
  inHome: readonly string[];
  inProject: readonly string[];
}

export interface CredentialPaths {
  /** Files in the user directory that a sandbox cannot read, even if the project contains that directory. */
  userEntries: readonly string[];
  /** Files in `locations.projectDirectory` that a sandbox cannot read. */
  projectEntries: readonly string[];
  /** Entries of the user directory for which no grant is suggested, besides those in `sensitive-paths.ts`. */
  sensitiveEntries: readonly string[];
}

/** The variables that pass a path to a hook. Every hook gets those of all agents. */
export interface PathVariables {
  projectRoot: readonly string[];
  workingDirectory: readonly string[];
  pluginRoot: readonly string[];
  pluginData: readonly string[];
}

export interface PluginFormat {
  /** Relative to the plugin's root. */
  manifest: string;
  /** How the manifest's `hooks` field combines with the default hooks file. */
  manifestHooks: "add" | "replace" | "ignored";
  /** Returns the manifest that the agent reads for hooks, if that is not `knownManifest`, the first of any agent's. */
  findHooksManifest?(
    root: string,
    read: (file: string) => ConfigFile | undefined,
    knownManifest: ConfigFile | undefined,
  ): HooksManifest | undefined;
  /** The variable by which `hookcell init` refers to the plugin's root. */
  rootVariable: string;
  /** The agent loads a hooks file in the default dialect, so `hookcell init` writes its manifest for a new plugin. */
  readsDefaultDialect: boolean;
  /** How the agent installs a local plugin. `file` is relative to the marketplace, and each command takes one argument. */
  marketplace?: { file: string; addCommand: string; installCommand: string };
  /** Entries that the agent writes into an installed plugin. They are excluded from the plugin's hash. */
  metadataEntries: readonly string[];
  /** The key of a hooks file that lists mods: modules that the agent runs in its own process. */
  modsKey?: string;
  /** Returns the variable that holds the option `key`, if the agent supports `${user_config.KEY}`. */
  getOptionVariable?(key: string): string;
  listEnabled(context: PluginSearchContext): InstalledPlugin[];
  /** Returns the ids of the plugins whose hooks the agent runs despite `managedOnlyKey`, given the `managed` settings. */
  listLockExemptIds?(managed: readonly ConfigFile[]): string[];
}

export interface HooksManifest {
  document: ConfigFile;
  /** The path of its `hooks` field. */
  keyPath: readonly string[];
  /** The agent does not read the default hooks file, even if the field is missing. */
  isExhaustive?: true;
}

/** How the agent's payloads differ from other agents', besides the names in its dialect. */
export interface PayloadFormat {
  /** Returns the `tool_response` of a tool that printed `text`. */
  formatToolResponse(text: string): unknown;
  /** The field that holds the model's last message. */
  lastMessageField: string;
  /**
   * Returns the directory of one conversation's subagent transcripts, or `undefined` if `transcriptPath` is not in this
   * agent's layout. Absent if conversations share a directory.
   */
  getSubagentDirectory?(transcriptPath: string, sessionId: string): string | undefined;
  optIns: readonly OptIn[];
}

/**
 * The wire format of a program that runs another agent's hooks. Such a client cannot prompt the user, has no
 * `asyncRewake`, and reads no managed settings.
 */
export interface ClientCodec {
  name: string;
  agent: Agent;
  /** Converts a payload to the format of `agent`. Returns `undefined` if `input` is not from this client. */
  decodePayload(input: unknown): Record<string, unknown> | undefined;
  /** Returns the session's start directory, given the result of `decodePayload`. */
  getStartDirectory(payload: Record<string, unknown>): string | undefined;
  /** Returns `subject` with the client's own names for `tool`. */
  addToolAliases(subject: Subject, tool: string): Subject;
  /** `encodeForAgent` returns the response that `agent` itself would get. */
  encodeResponse(event: EventName, decision: Decision, encodeForAgent: (decision: Decision) => string): string;
}
