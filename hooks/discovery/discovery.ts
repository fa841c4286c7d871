import type { ConfigOwner } from "../../agents/locations.ts";
import type { InstalledPlugin } from "../../agents/plugins.ts";
import type { ConfigFile } from "../../system/config-file.ts";
import type { Problem } from "../../system/errors.ts";
import type { FileStamps } from "../../system/file-stamps.ts";
import type { Declaration, Origin, ServerDefinition } from "./declaration.ts";

/** The user's, the project's and the plugins' hooks, most trusted first. */
export interface Discovery {
  declarations: Declaration[];
  /** MCP servers, which only hookcell's own host starts, and plugins' mods, which only an agent loads. */
  servers: Declaration<ServerDefinition>[];
  problems: Problem[];
  /** Every file that was read, by path. */
  documents: Map<string, ConfigFile>;
  /** The origin of every plugin, including those that declare no hooks. */
  plugins: Origin[];
  /** Every enabled plugin, including those whose files are missing or invalid. */
  installations: Installation[];
  /** `true` if all config locations were searched; `false` if only files from the command line were read. */
  complete: boolean;
  /** The user's and the project's settings files, and that of the agent's flag. */
  settings: { owner: ConfigOwner; source: Origin["source"]; document: ConfigFile }[];
  stamps: FileStamps;
  /** The files of skills and subagents without hooks. There can be hundreds, too many to check at every event. */
  componentStamps: FileStamps;
  /** The profile that the calling agent's arguments select. */
  activeProfile: string | undefined;
}

export interface Installation extends Pick<InstalledPlugin, "id" | "root" | "variables"> {
  /** Unique among the plugins of all agents. Guard records are stored under it. */
  key: string;
  owner: ConfigOwner;
  /** The plugin's name, once its directory has been read. */
  name?: string;
}
