import type { Declaration } from "../../hooks/discovery/declaration.ts";
import type { Agent } from "../../schemas/dialects.ts";
import type { GatewayEntry } from "../gateway/entries.ts";
import type { InstallStatus } from "../gateway/install-status.ts";
import { type AdoptionWriter, createAdoptionInstaller } from "./adoption.ts";
import { claudeInstaller } from "./claude-installer.ts";
import { codexAdoptionWriter } from "./codex-adoption.ts";
import { geminiAdoptionWriter } from "./gemini-adoption.ts";
import type { InstallStep } from "./installer.ts";
import type { HookSelection } from "./selection.ts";
import type { InstallState } from "./state.ts";

/** Sets up one agent's `Route`, by which the gateway runs project and plugin hooks from their own files. */
export interface RouteInstaller {
  /** Registers every event, so that a new project or plugin needs no second install. */
  registersAllEvents: boolean;
  /** Returns the project and plugin hooks that the gateway runs after the install, which therefore need approval. */
  listAdoptedHooks(status: InstallStatus): Declaration[];
  /** Returns the hooks that nothing runs after an install that moves `moving`, although the agent would run them. */
  listStoppedHooks?(status: InstallStatus, moving: readonly Declaration[]): { hook: Declaration; reason?: string }[];
  planInstall(state: InstallState, change: RouteChange): RouteStep;
  planUninstall(state: InstallState): RouteStep;
  /** Set if the route disables each hook in the agent's settings, which `refreshAdoption` must keep current. */
  adoptionWriter?: AdoptionWriter;
}

export interface RouteChange {
  entry: GatewayEntry;
  /** The directory whose project and plugins are in scope. */
  cwd: string;
  /** The user's hooks that the agent must continue to run. `undefined` if they are the same as at the last install. */
  staying: HookSelection["staying"] | undefined;
}

/** `apply` runs after the edit of `state.settings`. `notes` must be empty if `apply` would change nothing. */
export interface RouteStep extends InstallStep {
  /** Returns `text`, the new content of `state.settings`, with the route's own changes. */
  editSettings(text: string | null): string | null;
  /** Deletes files that the settings no longer name. Runs after the transaction, since a rollback would need them. */
  cleanUp?(): void;
}

const EMPTY_STEP: RouteStep = { notes: [], apply() {}, editSettings: (text) => text };

/** For an agent that keeps running project and plugin hooks itself. */
const nativeInstaller: RouteInstaller = {
  registersAllEvents: true,
  listAdoptedHooks: () => [],
  planInstall: () => EMPTY_STEP,
  planUninstall: () => EMPTY_STEP,
};

const ROUTE_INSTALLERS: Readonly<Partial<Record<Agent, RouteInstaller>>> = {
  claude: claudeInstaller,
  codex: createAdoptionInstaller(codexAdoptionWriter),
  gemini: createAdoptionInstaller(geminiAdoptionWriter),
};

export function getRouteInstaller(agent: Agent): RouteInstaller {
  return ROUTE_INSTALLERS[agent] ?? nativeInstaller;
}
