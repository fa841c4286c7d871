import { AGENTS, type Agent, DIALECTS, listAcrossAgents } from "../../schemas/dialects.ts";
import { findClosestName } from "../../system/suggest-name.ts";
import { compileMatcher } from "./matcher.ts";

/** The built-in tools of all agents. */
export const TOOLS = listAcrossAgents("tools");

/** Syntax that occurs in a path, a command or a permission rule, but never in a tool name. */
const TOOL_INPUT_SYNTAX = /\\\.|[/=]|\w[ :]-*[\w*.]/;

/** Finds each alternative of `matcher` that matches no known tool, and that resembles a tool which `matcher` misses. */
export function findMisspeltTools(matcher: string, dialect: Agent): { alternative: string; tool: string }[] {
  // A negation names tools in order to exclude them.
  if (/\(\?<?!|\[\^/.test(matcher)) return [];
  // In a pattern for MCP tools, a group lists the tools of a server.
  const alternatives = matcher.replace(/(mcp|__)[^|(]*\([^)]*\)/g, "mcp").split(/[|,]/);
  return alternatives.flatMap((alternative) => {
    const words = /mcp|__/i.test(alternative) ? [] : (alternative.replace(/\\./g, " ").match(/[A-Za-z][\w-]+/g) ?? []);
    const tools = words.flatMap((word) => suggestTool(word) ?? []);
    const missed = tools.filter((tool) => !matchesAnyName(matcher, dialect, listToolNames(tool)));
    // `Bash.` matches `BashOutput` by accident, whereas `Bash.+` and `.*write.*` are deliberate.
    const hasStrayDot = /^\s*\w+\.\s*$/.test(alternative);
    const { tools: ownTools, toolAliases, shellTools = [] } = DIALECTS[dialect];
    const builtinTools = alternative.startsWith(".*")
      ? TOOLS
      : [...ownTools, ...Object.values(toolAliases).flat(), ...shellTools];
    if (missed.length === 0 || (!hasStrayDot && matchesAnyName(alternative, dialect, builtinTools))) return [];
    // A group such as `Task(Create|Update)` names a tool only together with its prefix.
    if (
      /[()]/.test(matcher) &&
      matchesAnyName(
        matcher,
        dialect,
        TOOLS.filter((name) => words.some((word) => name.includes(word))),
      )
    )
      return [];
    return missed.map((tool) => ({ alternative: alternative.trim(), tool }));
  });
}

/** Tests whether `matcher` describes a path or a command, and so matches no tool name. */
export function describesToolInput(matcher: string, dialect: Agent): boolean {
  return TOOL_INPUT_SYNTAX.test(matcher) && !/mcp|__/i.test(matcher) && !matchesAnyName(matcher, dialect, TOOLS);
}

/** Returns the known tool that `name` is or resembles. A name of two letters resembles too many. */
export function suggestTool(name: string): string | undefined {
  if (TOOLS.includes(name)) return name;
  const tool = findClosestName(name, TOOLS);
  return name.length > 2 ? tool : undefined;
}

/** Returns the names of `tool`, a Claude Code name, in all agents. */
export function listToolNames(tool: string): string[] {
  const otherNames = AGENTS.flatMap((agent) => {
    const { toolNames, patchTool } = DIALECTS[agent];
    return (Object.hasOwn(toolNames, tool) ? toolNames[tool] : tool === "Edit" ? patchTool : undefined) ?? [];
  });
  return [tool, ...otherNames];
}

export function matchesAnyName(matcher: string, dialect: Agent, names: readonly string[]): boolean {
  const compiled = compileMatcher(matcher, dialect);
  return "test" in compiled && compiled.test({ names, aliases: [] });
}
