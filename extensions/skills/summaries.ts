import { escapeLine } from "../../system/escape.ts";
import type { Tokens } from "../api/index.ts";
import type { Skill } from "./read.ts";

const HEADING =
  "Skills, in place of any earlier list. When a task fits one, load it with the Skill tool before you start.";

/** The maximum description lengths to try, in characters, longest first. */
const DESCRIPTION_LENGTHS = [1024, 500, 250, 120, 60, 0];

/**
 * Formats `skills` in at most `limit` tokens. Truncates all descriptions equally, and omits trailing skills only if the
 * names alone exceed `limit`.
 */
export async function summarizeSkills(
  skills: readonly Skill[],
  limit: number,
  tokens: Tokens,
): Promise<{ text: string; omittedCount: number }> {
  function formatList(skillCount: number, length: number): string {
    const lines = skills
      .slice(0, skillCount)
      .map(({ name, description }) => (length ? `- ${name}: ${escapeLine(description, length)}` : `- ${name}`));
    return [HEADING, ...lines, ...(skillCount < skills.length ? [`(${skills.length - skillCount} more)`] : [])].join(
      "\n",
    );
  }

  for (const length of DESCRIPTION_LENGTHS) {
    const text = formatList(skills.length, length);
    if (await tokens.fit(text, limit)) return { text, omittedCount: 0 };
  }
  let skillCount = skills.length - 1;
  while (skillCount > 0 && !(await tokens.fit(formatList(skillCount, 0), limit)))
    skillCount = Math.floor(skillCount * 0.9);
  return { text: formatList(skillCount, 0), omittedCount: skills.length - skillCount };
}
