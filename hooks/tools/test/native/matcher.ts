import type { HookEvent } from "../../../../agents/event.ts";
import { getMatchValue } from "../../../../agents/translate.ts";
import { DIALECTS } from "../../../../schemas/dialects.ts";
import { compileMatcher, parsePlainNames } from "../../../discovery/matcher.ts";

/** Whether the agent that fired `event` selects a group with `matcher`. hookcell also accepts other agents' spellings. */
export function matchesNatively(matcher: string | null, event: HookEvent): boolean {
  const { name, agent, eventDefinition, payload } = event;
  const { ignoresMatcherOn, exactSubjects, regexTrigger, separator, toolAliases } = DIALECTS[agent];
  const isToolEvent = eventDefinition.match === "tool_name";
  const subject = isToolEvent ? payload.tool_name : getMatchValue(event);
  if (!matcher || matcher === "*" || !subject || ignoresMatcherOn?.includes(name)) return true;
  if (exactSubjects && !isToolEvent) return matcher === subject;

  const names = [subject, ...((Object.hasOwn(toolAliases, subject) && toolAliases[subject]) || [])];
  const isPlain = parsePlainNames(matcher) !== undefined;
  if (isPlain && !regexTrigger?.test(matcher))
    return matcher
      .trim()
      .split(separator)
      .some((part) => names.includes(part));
  // The group makes `compileMatcher` read plain names as a regex.
  const regex = compileMatcher(isPlain ? `(?:${matcher})` : matcher, agent);
  return "test" in regex && regex.test({ names: [subject], aliases: [] });
}
