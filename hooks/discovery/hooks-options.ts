import type { Agent } from "../../schemas/dialects.ts";
import type { Source } from "../../schemas/verdict.ts";
import type { Environment } from "../../system/paths.ts";

export interface HooksOptions {
  /**
   * The session's working directory. The project extends from `cwd` up to the repository root. Default:
   * `process.cwd()`.
   */
  cwd?: string | undefined;
  /** The project root determined earlier in this conversation. Must be `cwd` or an ancestor of `cwd`. */
  projectRoot?: string | undefined;
  /**
   * The agent that fires the events. Only that agent's and hookcell's config files are read. Default: every agent's
   * files.
   */
  host?: Agent | undefined;
  /** Run only `configs`, `plugins` and the managed hooks, without requiring a stored approval. */
  configs?: readonly string[] | undefined;
  plugins?: readonly string[] | undefined;
  /** The file of Claude Code's `--settings` flag. Its hooks are added to the discovered hooks and require approval. */
  settings?: string | undefined;
  /** The directories of Claude Code's `--plugin-dir` flags, which are added in the same way. */
  pluginDirectories?: readonly string[] | undefined;
  /** The directories of Claude Code's `--add-dir` flags. The hooks of their skills and subagents are added. */
  addedDirectories?: readonly string[] | undefined;
  /** The file of Claude Code's `--agents` flag. The hooks of its subagents are added. */
  subagents?: string | undefined;
  /** Real paths of directories below `cwd`. The hooks of their skills are added. */
  nestedDirectories?: readonly string[] | undefined;
  /** If `true`, `configs` and `plugins` are added to the discovered hooks and require approval. */
  needApproval?: boolean | undefined;
  /** Replaces `process.env` as the source of HOME, the state directory and the variables that hooks may inherit. */
  env?: Environment | undefined;
  /** Returns `false` to exclude `file`, for example if the agent still runs that file's hooks directly. */
  include?:
    | ((file: { source: Source; owner: Agent | "hookcell"; path: string; movedFrom?: string | undefined }) => boolean)
    | undefined;
  /** Whether to start each hook's next sandbox before its event. Default: `true`. */
  warm?: boolean | undefined;
}
