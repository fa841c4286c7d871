import type { HandlerEntry } from "../../agents/settings.ts";
import type { FileEdit, Transaction } from "./files.ts";
import type { SettingsFile } from "./settings.ts";
import type { InstallState } from "./state.ts";

/** A strategy for making an edit of the agent's settings take effect. `AgentDefinition.installer` selects one. */
export interface Installer {
  /** The agent stores approvals by a handler's position, so an edit must not shift the handlers that remain. */
  keepsPositions: boolean;
  /** Returns the event name and the hash under which the agent stores its approval of `entry`. */
  describeApproval?(entry: HandlerEntry): { event: string; hash: string };
  planInstall(state: InstallState, change: InstallChange): InstallStep;
  planUninstall(state: InstallState, change: UninstallChange): InstallStep;
}

export interface InstallChange {
  /** The edit of `state.settings`. */
  edit: FileEdit;
  /** Returns that file's text with the gateway's entries added and no handler removed. */
  getCombinedText(): string | null;
  /** Returns the handlers that move from `file` to hookcell's file. */
  listMovedEntries(file: SettingsFile): HandlerEntry[];
  /** The agent skips a gateway entry that is already in its settings. */
  isGatewaySkipped: boolean;
}

export interface UninstallChange {
  /** The edit of `state.settings`. */
  edit: FileEdit;
  /** Returns that file's text with the user's handlers restored and the gateway's entries still present. */
  getCombinedText(): string | null;
  /** Tests whether a handler in the edited file is one that the uninstall restores. */
  isRestored(entry: HandlerEntry): boolean;
  restoresHandlers: boolean;
  /** After this step, the caller restores the agent's files to their text before the install. */
  restoresOriginals: boolean;
}

export interface InstallStep {
  /** Describes the effects that the diff of `edit` does not show. */
  notes: string[];
  apply(transaction: Transaction): void | Promise<void>;
}
