import { join } from "node:path";
import { defineExtension, defineKey, defineTool, type SkillUse, type ThreadCall, type TurnCall } from "../api/index.ts";
import { createApprovalStore } from "./approvals.ts";
import { findMentionedSkills, loadCatalog, type SkillCatalog } from "./catalog.ts";
import { createSkillsCommand } from "./command.ts";
import { requestMissingServers, type ServerAnswers } from "./dependencies.ts";
import type { Skill } from "./read.ts";
import { summarizeSkills } from "./summaries.ts";

const CATALOG = defineKey("turn", (): Promise<SkillCatalog> | undefined => undefined);
const SKILL_LIST = defineKey("turn", (): Promise<string | undefined> | undefined => undefined);
/** The text of each skill invoked in this turn. Sent as world state: once, and again after a compaction. */
const INVOKED_SKILLS = defineKey("turn", (): Record<string, string> => ({}));

/** One day, for callbacks that may wait for the user's answer. */
const INTERACTIVE_DEADLINE_MS = 86_400_000;

/**
 * Lists the available skills to the model, and adds a skill's full text when the model or the user invokes that skill.
 */
export const skills = defineExtension({
  name: "skills",
  deadlines: { turnInput: INTERACTIVE_DEADLINE_MS, commands: INTERACTIVE_DEADLINE_MS },
  setup(host) {
    const { threads, events, tokens } = host;
    const approvals = createApprovalStore(host);
    /** State that a main thread shares with its subagents, keyed by `rootId`. */
    const statesByRootId = new Map<string, { answers: ServerAnswers; emittedWarnings: Set<string> }>();

    function getRootState({ thread: { rootId } }: Pick<ThreadCall, "thread">) {
      return statesByRootId.getOrInsertComputed(rootId, () => ({ answers: new Map(), emittedWarnings: new Set() }));
    }

    function warnOnce(call: TurnCall, message: string): void {
      const { emittedWarnings } = getRootState(call);
      if (!emittedWarnings.has(message)) events.warn(message, call.thread.rootId);
      emittedWarnings.add(message);
    }

    const getCatalog = (call: TurnCall): Promise<SkillCatalog> =>
      call.stores.getOrInit(CATALOG, () => loadCatalog(call, threads, approvals));

    async function buildSkillList(call: TurnCall): Promise<string | undefined> {
      const { approved, unapproved, problems, summaryTokens } = await getCatalog(call);
      for (const problem of problems) warnOnce(call, problem);
      if (unapproved.length > 0) {
        const hint = 'Review them with /skills trust, or add their directory to "trusted" in [extensions.skills]';
        warnOnce(call, `Some skills are not approved. ${hint}: ${unapproved.map(({ name }) => name).join(", ")}`);
      }
      const sentKeys = new Set(
        threads.history(call.thread.id).map((item) => item.type === "context" && item.source === "skills" && item.key),
      );
      // After a resume or fork, the history still has instructions that refer to these skills' files.
      for (const skill of approved) if (sentKeys.has(getWorldStateKey(skill))) shareSkillDirectory(call, skill);
      const modelSkills = approved.filter(({ userOnly }) => !userOnly);
      if (modelSkills.length === 0) return sentKeys.has("list") ? "There are no skills any more." : undefined;
      const { text, omittedCount } = await summarizeSkills(modelSkills, summaryTokens, tokens);
      if (omittedCount)
        warnOnce(
          call,
          `${omittedCount} skills were omitted from the list. Raise summary_tokens in [extensions.skills].`,
        );
      return text;
    }

    /** Grants the sandbox read access to `directory`. A project skill's directory is already mounted. */
    function shareSkillDirectory({ thread }: TurnCall, { source, directory }: Skill): void {
      if (source !== "project") threads.share(thread.id, directory);
    }

    async function invokeSkill(call: TurnCall, skill: Skill, by: SkillUse["by"]): Promise<void> {
      const { name, directory, text } = skill;
      const missing = (await requestMissingServers(skill, getRootState(call).answers, threads, call)).join(", ");
      const missingWarning = missing && `The skill "${name}" needs MCP servers that are not set up: ${missing}.`;
      if (missingWarning) warnOnce(call, missingWarning);
      shareSkillDirectory(call, skill);
      const heading = `The skill "${name}". Its paths are relative to ${directory}. No command in it has been run.`;
      call.stores.get(INVOKED_SKILLS)[getWorldStateKey(skill)] = [heading, missingWarning, text]
        .filter(Boolean)
        .join("\n\n");
      await threads.announceSkill(call.thread.id, { name, path: join(directory, "SKILL.md"), by });
    }

    const tool = defineTool({
      name: "Skill",
      description: "Loads the full instructions of a skill from the list of skills.",
      inputSchema: { type: "object", required: ["skill"], properties: { skill: { type: "string" } } },
      readOnly: true,
      timeoutMs: INTERACTIVE_DEADLINE_MS,
      async run(call) {
        const name = call.input.skill.replace(/^[$/]/, "");
        const skill = (await getCatalog(call)).approved.find(
          (candidate) => candidate.name === name && !candidate.userOnly,
        );
        if (!skill) return { errorCode: "skill-unknown", text: `There is no skill "${name}" that you can load.` };
        await invokeSkill(call, skill, "model");
        return `The instructions of "${name}" are in your context. Follow them.`;
      },
    });

    return {
      async turnInput(call) {
        // A subagent's message comes from the model, so a `$NAME` there is not a user invocation.
        if (call.thread.kind !== "main") return;
        const catalog = await getCatalog(call);
        for (const skill of findMentionedSkills(call.message.text, catalog)) {
          if (catalog.unapproved.includes(skill)) {
            if (!(await approvals.request(skill, call))) continue;
            call.stores.set(CATALOG, undefined);
          }
          await invokeSkill(call, skill, "user");
        }
      },
      worldState: async (call) => ({
        list: await call.stores.getOrInit(SKILL_LIST, () => buildSkillList(call)),
        ...call.stores.get(INVOKED_SKILLS),
      }),
      tools: async (call) => ((await getCatalog(call)).approved.some(({ userOnly }) => !userOnly) ? [tool] : []),
      mcpServers({ thread }) {
        const answers = statesByRootId.get(thread.rootId)?.answers ?? [];
        return Object.fromEntries([...answers].filter(([, server]) => server));
      },
      threadStop: ({ thread }) => statesByRootId.delete(thread.id),
      commands: { skills: createSkillsCommand(threads, approvals) },
    };
  },
});

function getWorldStateKey({ name }: Skill): string {
  return `skill ${name}`;
}
