import { existsSync, realpathSync } from "node:fs";
import type { Capabilities, ThreadCall } from "../api/index.ts";
import { isWithinDirectory, type Skill } from "./read.ts";

const MIGRATIONS = ["create table approvals (scope text, name text, digest text, primary key (scope, name, digest))"];

export interface ApprovalStore {
  /** Returns whether `skill` is a managed or user skill, is inside a `trusted` directory, or has an approved `digest`. */
  has(skill: Skill, trusted: readonly string[]): boolean;
  /** Asks the user to approve the full `skill.text`. An approval is persisted and applies to every thread. */
  request(skill: Skill, call: Pick<ThreadCall, "thread" | "signal">): Promise<boolean>;
  revoke(skill: Skill): void;
}

export function createApprovalStore({ storage, threads, places }: Capabilities): ApprovalStore {
  const prepareStatement = (sql: string) => storage.database({ migrations: MIGRATIONS }).prepare(sql);
  const containsSkill = (trustedPath: string, { directory }: Skill): boolean => {
    const path = trustedPath.replace(/^~/, () => places.home);
    return existsSync(path) && isWithinDirectory(directory, realpathSync.native(path));
  };

  return {
    has: (skill, trusted) =>
      skill.source === "managed" ||
      skill.source === "user" ||
      trusted.some((path) => containsSkill(path, skill)) ||
      prepareStatement("select 1 from approvals where scope = ? and name = ? and digest = ?").get(
        ...getApprovalKey(skill),
      ) !== undefined,

    async request(skill, { thread, signal }) {
      const { name, source, directory, text } = skill;
      const quoted = text.trim().replace(/^/gm, "| ");
      const question = `The ${source} skill "${name}" in ${directory} is new or changed:\n${quoted}\nMay "${name}" instruct the model?`;
      const approved = await threads.confirm(thread.id, question, { signal });
      if (approved) prepareStatement("insert or ignore into approvals values (?, ?, ?)").run(...getApprovalKey(skill));
      return approved;
    },

    revoke: ({ scope, name }) =>
      void prepareStatement("delete from approvals where scope = ? and name = ?").run(scope, name),
  };
}

function getApprovalKey({ scope, name, digest }: Skill): string[] {
  return [scope, name, digest];
}
