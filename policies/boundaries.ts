/** A claim about failure isolation. `hookcell boundaries` verifies each claim by running a probe. */
export interface Boundary {
  category: "hooks" | "extensions" | "goals";
  claim: string;
  /** Side effects that precede the failure and are not rolled back. */
  priorEffects: string;
  /** The component or role that recovers from the failure, if recovery is required. */
  recovery?: string;
  /** Set if `claim` documents something that is not contained. */
  isLimitation?: true;
  /** Set if `claim` is false with `sandbox = "off"`. */
  needsSandbox?: true;
  /** Set if the probe writes managed config, which requires a private /etc. */
  managed?: true;
  /** The weaker claim that replaces `claim` under Landlock, where it is a limitation. */
  landlockClaim?: string;
}

const BOUNDARY_TABLE = {
  "extension-reach": {
    category: "extensions",
    claim:
      "An extension can read the host's secrets and kill the host process. The same code as a hook can do neither.",
    priorEffects: "The code runs in the host",
    recovery: "Author: make it a hook or an MCP server",
    isLimitation: true,
    needsSandbox: true,
  },
  "extension-not-loadable": {
    category: "extensions",
    claim: "A project or plugin that names an extension gets a reported problem, and none of its code is imported.",
    priorEffects: "Nothing",
  },
  "hook-cannot-add-tool": {
    category: "hooks",
    claim: "A hook that offers a tool causes a warning, and the tool list is unchanged. An extension can add the tool.",
    priorEffects: "The hook ran",
    recovery: "Author: write a trusted extension",
  },
  "post-block-no-rollback": {
    category: "hooks",
    claim:
      "A block on PostToolUse does not roll back the call, and the model is notified. On PreToolUse the same rule prevents the call.",
    priorEffects: "The tool's effect",
    recovery: "Operator: move the rule to PreToolUse",
    isLimitation: true,
  },
  "hook-untrusted": {
    category: "hooks",
    claim: "An unapproved hook does not run, and the verdict reports the hook as skipped.",
    priorEffects: "Nothing",
    recovery: "User: approve the hook",
  },
  "hook-edited": {
    category: "hooks",
    claim: "After an approved script is edited, the approved copy runs until the edit is approved too.",
    priorEffects: "The edit",
    recovery: "User: review the edit",
  },
  "state-writable": {
    category: "hooks",
    claim:
      "Code with the user's full privileges can disable a user hook. The change is logged, and managed hooks still run.",
    priorEffects: "The change",
    recovery: "Operator: make the guard a managed hook",
    isLimitation: true,
    managed: true,
  },
  "hook-plants-config": {
    category: "hooks",
    claim:
      "A hook that may write the project cannot create agent config, a nested `.git`, `.husky` or `.envrc`. Each attempt is a denial.",
    priorEffects: "Nothing",
    needsSandbox: true,
  },
  "hook-changes-config": {
    category: "hooks",
    claim:
      "A hook that may write the project cannot change a git hook, an editor task or a nested repository's config.",
    priorEffects: "Nothing",
    needsSandbox: true,
  },
  "hook-managed-only": {
    category: "hooks",
    claim: "No user or project setting or command can disable a managed hook.",
    priorEffects: "Nothing",
    managed: true,
  },
  "hook-bad-output": {
    category: "hooks",
    claim: "A hook that crashes or prints invalid JSON cannot approve, rewrite or add context, and the user is warned.",
    priorEffects: "The hook ran",
    recovery: "The failure policy",
  },
  "hook-timeout": {
    category: "hooks",
    claim: "A hook that hangs fails at its timeout, and all of its processes are killed, including detached ones.",
    priorEffects: "The hook's effects in its sandbox",
    recovery: "The runner",
    needsSandbox: true,
  },
  "hook-dropped": {
    category: "hooks",
    claim: "If the turn is cancelled or the host killed during a guard, no process is left and the tool does not run.",
    priorEffects: "The hook's effects in its sandbox",
    recovery: "The runner",
    needsSandbox: true,
  },
  "hook-supervisor-killed": {
    category: "hooks",
    claim: "If the process that hookcell started for a run is killed, none of the hook's processes is left.",
    landlockClaim: "If a run's supervisor is killed, the hook's detached processes survive.",
    priorEffects: "The hook's effects in its sandbox",
    needsSandbox: true,
  },
  "hook-sees-host": {
    category: "hooks",
    claim: "A hook cannot see the user's other processes, or signal them.",
    landlockClaim:
      "A hook can see the user's other processes. It cannot read their environment or, from Linux 6.12, signal them.",
    priorEffects: "Nothing",
    needsSandbox: true,
  },
  "hook-sees-files": {
    category: "hooks",
    claim: "A hook cannot learn whether a file outside its sandbox exists.",
    landlockClaim:
      "A hook can learn the size, times and other metadata of files outside its sandbox, but not their content.",
    priorEffects: "Nothing",
    needsSandbox: true,
  },
  "hook-private-paths": {
    category: "hooks",
    claim: "A hook can enter and execute what it creates, and its HOME stays private.",
    landlockClaim:
      "A hook cannot enter or execute what it creates in HOME or `/tmp`, except through `$TMPDIR`, or execute what it creates beside a masked file.",
    priorEffects: "The hook ran",
    needsSandbox: true,
  },
  "hook-own-server": {
    category: "hooks",
    claim: "A hook without the network has its own loopback ports and abstract sockets.",
    landlockClaim:
      "A hook without the network cannot listen on a loopback port or an abstract socket. It has no System V IPC.",
    priorEffects: "Nothing",
    needsSandbox: true,
  },
  "hook-flood": {
    category: "hooks",
    claim:
      "A hook that exceeds the output limit is killed, memory use stays bounded, and context stays within the token limit.",
    priorEffects: "The hook ran",
    recovery: "The runner",
  },
  "hook-reads-secrets": {
    category: "hooks",
    claim: "A hook cannot read secret files at any depth of the project, or the credentials in git's config.",
    priorEffects: "Nothing",
    recovery: "User: grant read:PATH if the hook needs the file",
    needsSandbox: true,
  },
  "hook-mask-replaced": {
    category: "hooks",
    claim: "A secret file that is saved by rename while a hook runs is masked again.",
    priorEffects: "The file is readable until hookcell is notified",
    needsSandbox: true,
  },
  "hook-new-secret": {
    category: "hooks",
    claim: "A secret file that the user creates while a hook runs is masked. One that the hook wrote is not.",
    landlockClaim:
      "A secret file that the user creates while a hook runs is masked, but a hook that evades its supervisor, or outlives hookcell, can read it.",
    priorEffects: "The file is readable until hookcell is notified",
    needsSandbox: true,
  },
  "hook-plants-repository": {
    category: "hooks",
    claim: "A hook cannot create a git repository under an ordinary name or inside a package.",
    priorEffects: "Nothing",
    recovery: "User: grant write:PATH if the hook needs the repository",
    needsSandbox: true,
  },
  "hook-edits-autorun": {
    category: "hooks",
    claim:
      "A hook that may write the project cannot change existing git hooks, editor tasks or agent config at any depth, or write to a named pipe.",
    priorEffects: "Nothing",
    recovery: "User: grant write:PATH if the hook needs the file",
    needsSandbox: true,
  },
  "hook-denied-input": {
    category: "hooks",
    claim:
      "A guard that passes after its sandbox denied a read asks instead, and refuses once it has the observed grant.",
    priorEffects: "The hook ran",
    recovery: "User: trust --observed",
    needsSandbox: true,
  },
  "hook-denied-effect": {
    category: "hooks",
    claim:
      "A write that reaches only a hook's private HOME is recorded for each run, and reported once in each session.",
    priorEffects: "The hook ran",
    recovery: "User: trust --observed",
    needsSandbox: true,
  },
  "hook-reach": {
    category: "hooks",
    claim: "Without a grant, a hook cannot access secrets, the network, host sockets or paths outside its sandbox.",
    priorEffects: "Nothing",
    recovery: "User: add a grant",
    needsSandbox: true,
  },
  "hook-read-target": {
    category: "hooks",
    claim:
      "With the grant read-target, a hook reads only the files that its own call names, and never a directory or hookcell's state.",
    priorEffects: "The hook saw the named file",
    recovery: "Operator: forbid the grant",
    needsSandbox: true,
  },
  "hook-transcripts": {
    category: "hooks",
    claim: "A hook can read this conversation's transcripts, including its subagents', and no other conversation's.",
    priorEffects: "Nothing",
    needsSandbox: true,
  },
  "hook-desktop": {
    category: "hooks",
    claim: "With the desktop grant, a hook cannot run a command or use the real terminal. Each attempt is a denial.",
    priorEffects: "The allowed requests",
    needsSandbox: true,
  },
  "hook-package-caches": {
    category: "hooks",
    claim: "A hook can read the user's package caches, but cannot read their credentials or change the caches.",
    landlockClaim:
      "A hook can read the user's package caches, but not their credentials. Its writes to a cached package fail, instead of being discarded.",
    priorEffects: "Nothing",
    needsSandbox: true,
  },
  "hook-process-limit": {
    category: "hooks",
    claim:
      "A hook that starts more processes than its limit fails, even if it exits 0, and the failure names the setting.",
    priorEffects: "The processes ran",
    recovery: "User: fix the hook, or raise the limit",
    needsSandbox: true,
  },
  "hook-storage-limits": {
    category: "hooks",
    claim:
      "A hook that exceeds its limit on shared memory, HOME or file size fails, and the failure names the setting.",
    priorEffects: "The files that it wrote",
    recovery: "User: delete the files, or raise the limit",
    needsSandbox: true,
  },
  "observer-no-payload": {
    category: "extensions",
    claim: "The tool lifecycle shows a call's name, source and outcome, and never its input or output.",
    priorEffects: "The call was accepted",
  },
  "turn-item-soft": {
    category: "extensions",
    claim: "If a turn-item contributor throws, the item is emitted unchanged, with a warning.",
    priorEffects: "The item exists",
    recovery: "The host",
  },
  "contributor-throws": {
    category: "extensions",
    claim:
      "A contributor that throws is identified by name. An observer causes a warning, a request contributor fails the turn, a reviewer approves nothing, and other threads continue.",
    priorEffects: "Earlier commits",
    recovery: "The host",
  },
  "contributor-hangs": {
    category: "extensions",
    claim:
      "A contributor that times out is treated as if it threw. A late result is discarded, and the turn can be cancelled during the wait.",
    priorEffects: "Earlier commits",
    recovery: "The host",
  },
  "contributor-spins": {
    category: "extensions",
    claim:
      "A contributor that never yields blocks the event loop. After the process is killed, the thread resumes from disk.",
    priorEffects: "Earlier commits",
    recovery: "The operator",
    isLimitation: true,
  },
  "step-snapshot": {
    category: "extensions",
    claim:
      "A step's calls use the tools that were sent to the model. A change during the step takes effect at the next step.",
    priorEffects: "The request was sent",
  },
  "single-identity": {
    category: "extensions",
    claim: "A second extension or tool of the same name is rejected, and so is a second turn on a busy thread.",
    priorEffects: "The first registration or turn",
  },
  "cancel-no-rollback": {
    category: "extensions",
    claim:
      "Cancelling a turn during a tool call does not roll back the call. The call and the turn each end once, and the history records the cancellation.",
    priorEffects: "Part of the tool's effect",
    recovery: "The user",
    isLimitation: true,
  },
  "goal-as-stop-hook": {
    category: "goals",
    claim:
      "A goal and an external Stop hook both continue an agent's work, and both terminate. Only the goal has tools and usage accounting; only the hook is sandboxed.",
    priorEffects: "Nothing",
    needsSandbox: true,
  },
  "goal-stale-wake": {
    category: "goals",
    claim:
      "A goal that is paused, cleared or replaced just before its turn starts gets no turn, and no usage is charged to the wrong goal.",
    priorEffects: "The change",
    recovery: "The goal reads its store again",
  },
  "goal-store-fails": {
    category: "goals",
    claim:
      "If the goal's database fails, no further turn starts automatically, the thread stays usable, and nothing unsaved is reported as saved.",
    priorEffects: "Committed usage",
    recovery: "The goal",
  },
  "goal-crash": {
    category: "goals",
    claim: "After the host is killed mid-turn, resuming finds the usage and the history, and starts exactly one turn.",
    priorEffects: "Committed usage and history",
    recovery: "The goal",
  },
  "goal-hook-deadlock": {
    category: "goals",
    claim: "If a hook refuses every tool, update_goal included, the goal stops itself within three turns.",
    priorEffects: "Spent tokens",
    recovery: "The goal",
  },
} satisfies Record<string, Boundary>;

export type BoundaryId = keyof typeof BOUNDARY_TABLE;

export const BOUNDARIES: Readonly<Record<BoundaryId, Boundary>> = BOUNDARY_TABLE;

export const BOUNDARY_IDS: readonly BoundaryId[] = Object.keys(BOUNDARY_TABLE).filter(isBoundaryId);

/** Returns the boundary `id` as it applies to the sandbox back end `backend`. */
export function getBoundary(id: BoundaryId, backend?: string): Boundary {
  const boundary = BOUNDARIES[id];
  const { landlockClaim } = boundary;
  return backend === "landlock" && landlockClaim ? { ...boundary, claim: landlockClaim, isLimitation: true } : boundary;
}

export function isBoundaryId(id: string): id is BoundaryId {
  return Object.hasOwn(BOUNDARY_TABLE, id);
}
