import type { Position } from "../../../system/config-file.ts";

export type Severity = "error" | "warning" | "note";

export interface Rule {
  /** `error`: a declared hook or setting has no effect. `warning`: a probable mistake. `note`: possibly intentional. */
  severity: Severity;
  description: string;
}

const defineError = (description: string): Rule => ({ severity: "error", description });
const defineWarning = (description: string): Rule => ({ severity: "warning", description });
const defineNote = (description: string): Rule => ({ severity: "note", description });

export const RULES = {
  "config-unreadable": defineError("A file that cannot be read, or is not UTF-8."),
  "config-too-large": defineError("A file over `limits.config_bytes`."),
  "config-syntax": defineError("A file that is not valid JSON or TOML."),
  "config-invalid": defineError("A `hooks` or `dialect` of the wrong type."),
  "key-repeated": defineError("A duplicate key in the hook config, whose first value is discarded."),
  "event-unknown": defineError("An event that no agent has."),
  "event-misplaced": defineError("An event outside `hooks`, or under a misspelling of it."),
  "hook-invalid": defineError("A group or handler that fails the schema, or has an unknown type or grant."),
  "field-unknown": defineWarning("A key on a group or handler that has no effect at that level."),
  "handler-unsupported": defineWarning("A handler that is not a command, which only its own agent can run."),
  "policy-invalid": defineError("A policy setting that fails the schema."),
  "setting-unknown": defineWarning("An unknown key in a policy file."),
  "setting-ignored": defineWarning("An agent setting such as `disableAllHooks`, which hookcell ignores."),
  "extension-not-loadable": defineWarning("Config that asks to load code in-process."),

  "matcher-invalid": defineError("A matcher that is not a valid regex in its dialect."),
  "matcher-unsupported": defineWarning(
    "A Rust regex that hookcell cannot evaluate, so that its hooks run for every tool.",
  ),
  "matcher-never-matches": defineWarning("A matcher, a name in one, or an `if` that no event can match."),
  "matcher-ignored": defineWarning("A matcher on an event that has nothing to match."),
  "matcher-unknown": defineNote("A matcher that matches no known built-in tool, and names no MCP tool."),
  "guard-gap": defineNote("A guard on file edits, with none on the shell, which can change files too."),

  "command-syntax": defineError("A command that a shell cannot parse."),
  "command-needs-bash": defineWarning("Bash-specific syntax in a command that `/bin/sh` runs."),
  "variable-unquoted": defineWarning("A path in a variable or from `$(…)`, outside quotes."),
  "variable-unset": defineWarning("A variable that no agent sets for this hook, such as `$TOOL_INPUT`."),
  "timeout-implausible": defineWarning("A timeout that seems to be in the other unit: seconds or milliseconds."),
  "timeout-capped": defineNote("A timeout above `limits.timeout_seconds`."),

  "script-missing": defineError("A script that does not exist."),
  "script-absent": defineNote(
    "A script that does not exist here, but is tested for, has a fallback, or is project-specific.",
  ),
  "script-not-executable": defineError("A script run as a program, without the execute bit or a usable `#!` line."),
  "code-unreadable": defineError("Code that cannot be read or is too large, and so cannot be approved."),
  "code-unpinned": defineNote("Code that an approval would not cover, such as a program on PATH."),
  "package-unpinned": defineWarning("A package that `npx` or `uvx` fetches without an exact version."),
  "packages-needed": defineNote(
    "A hook that fetches packages and has no network, so that its users must run `prepare`.",
  ),
  "pin-empty": defineWarning("`pin` globs that match no file."),

  "grant-invalid": defineError("A requested grant that cannot work, such as `write:` for the hook's own code."),
  "grant-needed": defineWarning("A grant that the code seems to need, and that the hook neither has nor requests."),
  "grant-unused": defineWarning("A requested grant that the code shows no use for."),
  "grant-forbidden": defineWarning("A requested grant that this machine's policy forbids."),

  "agent-drops-file": defineError("A key, value or syntax that makes an agent reject the entire file."),
  "agent-skips-hook": defineWarning("An event, handler or matcher that an agent that reads the file never runs."),
  "agent-differs": defineWarning(
    "A field, variable, path or timeout that an agent that reads the file ignores or changes.",
  ),
  "agent-portability": defineNote("The parts of this file that another agent would ignore."),
} as const satisfies Record<string, Rule>;

export type RuleName = keyof typeof RULES;

export function isRuleName(code: string): code is RuleName {
  return Object.hasOwn(RULES, code);
}

/** A violation of one rule in one file. */
export interface RuleDiagnostic {
  code: RuleName;
  at: Position | undefined;
  message: string;
  /** Replacement for the text at the position `at`. */
  suggestion?: string | undefined;
}

export interface Finding {
  code: RuleName;
  severity: Severity;
  file: string;
  line: number | null;
  column: number | null;
  message: string;
  suggestion: string | null;
}
