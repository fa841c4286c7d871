import { isInvokedAs } from "../../agents/components.ts";
import type { HookEvent } from "../../agents/event.ts";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { EVENTS } from "../../schemas/events.ts";
import { isRefusal, type Verdict } from "../../schemas/verdict.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import type { Declaration } from "../discovery/declaration.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";

/** A skill with hooks that a conversation has invoked. */
interface ActiveSkill {
  name: string;
  /** The `once` hooks that have succeeded since the invocation. */
  finishedIds: string[];
}

/** Tests whether `event` may precede the use of a skill or subagent, so that their files must be checked for changes. */
export function mayActivateHooks({ agent, name, payload }: HookEvent): boolean {
  const format = AGENT_DEFINITIONS[agent].components;
  if (!format) return false;
  return Boolean(
    EVENTS[name].startsTurn || name === format.subagentStartEvent || format.getInvokedSkill(name, payload, false),
  );
}

/** Removes the `candidates` whose skill or subagent is inactive, and adds those of a subagent that is the main agent. */
export function selectActiveHooks(
  session: HookSession,
  snapshot: ConfigSnapshot,
  event: HookEvent,
  candidates: Declaration[],
): Declaration[] {
  const { agent_id: subagentId, agent_type: agentType } = event.payload;
  const format = AGENT_DEFINITIONS[event.agent].components;
  const mainHooks =
    agentType && !subagentId
      ? listMainAgentHooks(snapshot).filter(({ definition }) => definition.event === event.name)
      : [];
  let skills: ActiveSkill[] | undefined;
  return [...candidates, ...mainHooks].filter(({ id, activation, ignoredReason }) => {
    if (ignoredReason || !activation) return !ignoredReason;
    if (activation.kind === "subagent")
      return activation.name === agentType && event.name !== format?.subagentStartEvent;
    // A skill's hooks run in the main conversation only, even if a subagent invoked the skill.
    if (subagentId || format?.resetsSkills(event.name, event.payload)) return false;
    skills ??= readSkills(session, event);
    const skill = skills.find(({ name }) => name === activation.name);
    return skill && !skill.finishedIds.includes(id);
  });
}

/** Stores the changes that `event` and its `verdict` make to the conversation's active skills. */
export function updateActiveSkills(
  session: HookSession,
  snapshot: ConfigSnapshot,
  event: HookEvent,
  verdict: Verdict,
): void {
  const { name, payload } = event;
  const format = AGENT_DEFINITIONS[event.agent].components;
  if (!format) return;
  const skillHooks = listSkillHooks(snapshot);
  if (skillHooks.length === 0) return;

  const isReset = format.resetsSkills(name, payload);
  const invokedName = format.getInvokedSkill(name, payload, isRefusal(verdict.outcome));
  // Several nested skills can share an alias, and the payload does not identify the invoked one.
  const invoked = invokedName ? skillHooks.filter(({ activation }) => isInvokedAs(activation, invokedName)) : [];
  const finished = skillHooks.filter(
    ({ id, activation }) =>
      activation.once && verdict.runs.some((run) => run.id === id && (run.exitCode === 0 || run.status === "running")),
  );
  if (!isReset && invoked.length + finished.length === 0) return;

  const previous = readSkills(session, event);
  const skills = new Map(isReset ? [] : previous.map((skill) => [skill.name, skill]));
  for (const { id, activation } of finished) skills.get(activation.name)?.finishedIds.push(id);
  for (const { activation } of invoked) skills.set(activation.name, { name: activation.name, finishedIds: [] });
  if (skills.size + previous.length > 0)
    session.store.eventState.set(getStateKey(event), [...skills.values()], RETENTION_MS);
}

/** A session can be idle for days, and the agent keeps its skills active for as long as it runs. */
const RETENTION_MS = 30 * 24 * 3600 * 1000;

const listSkillHooks = memoizeByObject(({ declarations }: ConfigSnapshot) =>
  declarations.flatMap(({ id, activation, ignoredReason }) =>
    activation?.kind === "skill" && !ignoredReason ? { id, activation } : [],
  ),
);

/** Returns each subagent's Stop hooks on their declared event. The digest, and so the approval, stays the same. */
const listMainAgentHooks = memoizeByObject(({ declarations }: ConfigSnapshot): Declaration[] =>
  declarations.flatMap((declaration) => {
    const { activation, definition, digestOverrides } = declaration;
    if (!activation?.mainEvent) return [];
    const overrides = { ...digestOverrides, event: definition.event };
    return { ...declaration, definition: { ...definition, event: activation.mainEvent }, digestOverrides: overrides };
  }),
);

function readSkills({ store }: HookSession, event: HookEvent): ActiveSkill[] {
  const stored = store.eventState.get(getStateKey(event));
  return Array.isArray(stored) ? stored : [];
}

function getStateKey({ payload }: HookEvent): string {
  return `skills:${payload.session_id}`;
}
