import { isSkillsSettings } from "../../schemas/generated/skills.js";
import { parseWithSchema } from "../../schemas/validate.ts";
import type { ThreadCall, Threads } from "../api/index.ts";
import type { ApprovalStore } from "./approvals.ts";
import { discoverSkills } from "./discover.ts";
import type { Skill } from "./read.ts";

/** A snapshot of the skills available to a thread. */
export interface SkillCatalog {
  readonly approved: readonly Skill[];
  /** Skills that await approval, and are hidden from the model. */
  readonly unapproved: readonly Skill[];
  readonly problems: readonly string[];
  readonly summaryTokens: number;
}

export async function loadCatalog(
  { thread, settings }: Pick<ThreadCall, "thread" | "settings">,
  threads: Threads,
  approvals: ApprovalStore,
): Promise<SkillCatalog> {
  const hint = "Valid keys: summary_tokens, trusted and disabled.";
  const validated = parseWithSchema(isSkillsSettings, settings ?? {}, {
    code: "bad-settings",
    subject: "[extensions.skills]",
    hint,
  });
  const { summary_tokens: summaryTokens = 2000, trusted = [], disabled = [] } = validated;
  const { skills, problems } = await discoverSkills(threads.configFolders(thread.id));
  const approved: Skill[] = [];
  const unapproved: Skill[] = [];
  for (const skill of skills) {
    if (!disabled.includes(skill.name)) (approvals.has(skill, trusted) ? approved : unapproved).push(skill);
  }
  return { approved, unapproved, problems, summaryTokens };
}

/** Returns the skills that `message` mentions as `$NAME`, outside code spans and code blocks. */
export function findMentionedSkills(message: string, { approved, unapproved }: SkillCatalog): Skill[] {
  const prose = message.replace(/```.*?```|`[^`\n]*`/gs, " ");
  const names = prose.match(/(?<![^\s(])\$[\p{L}\p{N}_.:-]*[\p{L}\p{N}_]/gu) ?? [];
  return [...approved, ...unapproved].filter(({ name }) => names.some((mention) => mention === `$${name}`));
}
