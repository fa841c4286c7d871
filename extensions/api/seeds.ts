import type { ReadonlyKey } from "./stores.ts";

/**
 * A value that the host writes to a thread's store before the thread starts. Subagents inherit their parent's seeds.
 */
export interface Seed {
  readonly key: ReadonlyKey<"thread", unknown>;
  readonly value: unknown;
}

/** Creates a key that extensions can read and only the host can set. `fallback` is the default value. */
export function defineSeed<T>(fallback: T): ReadonlyKey<"thread", T> {
  return Object.freeze({ scope: "thread", initial: () => fallback });
}

export function seed<T>(key: ReadonlyKey<"thread", T>, value: NoInfer<T>): Seed {
  return { key, value };
}

/** Lists tools by name, or by a prefix and `*`. An excluded tool is hidden from the model, and calls to that tool are refused. */
export interface ToolPolicy {
  /** Default: all tools. */
  readonly allow?: readonly string[];
  readonly deny?: readonly string[];
}

export function permits({ allow, deny }: ToolPolicy, name: string): boolean {
  const matchesName = (rule: string): boolean =>
    rule.endsWith("*") ? name.startsWith(rule.slice(0, -1)) : name === rule;
  return (allow?.some(matchesName) ?? true) && !deny?.some(matchesName);
}

export const TOOL_POLICY = defineSeed<ToolPolicy>(Object.freeze({}));

/** An isolated thread inherits no extension's context, tools or reviews. Of all contributors, only `tokenUsage` runs. */
export const ISOLATED = defineSeed(false);
