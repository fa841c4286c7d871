import { escapeLine } from "../../system/escape.ts";
import { type Command, HookcellError, type Threads } from "../api/index.ts";
import type { ApprovalStore } from "./approvals.ts";
import { loadCatalog, type SkillCatalog } from "./catalog.ts";
import type { Skill } from "./read.ts";

const USAGE = "[trust [NAME] | revoke NAME]";

export function createSkillsCommand(threads: Threads, approvals: ApprovalStore): Command {
  return {
    usage: USAGE,
    description: "List the skills, or review a project's or plugin's",
    async run(call) {
      const catalog = await loadCatalog(call, threads, approvals);
      const [action, name] = call.args.split(/\s+/);
      if (!action) return formatCatalog(catalog);
      const selected = [...catalog.approved, ...catalog.unapproved].find((skill) => skill.name === name);
      if (name && !selected) throw new HookcellError("skill-unknown", `There is no skill "${name}".`, "See /skills.");
      if (action === "revoke" && selected) {
        approvals.revoke(selected);
        const { unapproved } = await loadCatalog(call, threads, approvals);
        if (unapproved.some((skill) => skill.name === name)) return `Revoked ${name}, from the next turn on.`;
        return `${name} needs no approval. To disable the skill, add its name to "disabled" in [extensions.skills].`;
      }
      if (action !== "trust")
        throw new HookcellError("usage", `Invalid arguments for /skills: "${call.args}".`, `Usage: /skills ${USAGE}.`);
      const unapproved = catalog.unapproved.filter((skill) => !selected || skill === selected);
      let approvedCount = 0;
      for (const skill of unapproved) if (await approvals.request(skill, call)) approvedCount++;
      return unapproved.length > 0 ? `Approved ${approvedCount} of ${unapproved.length}.` : "No skill awaits approval.";
    },
  };
}

function formatCatalog({ approved, unapproved, problems }: SkillCatalog): string {
  const formatLine = ({ name, source, description }: Skill, note = ""): string =>
    `$${name} (${source}${note}): ${escapeLine(description, 100)}`;
  const lines = [
    ...approved.map((skill) => formatLine(skill)),
    ...unapproved.map((skill) => formatLine(skill, ", not approved")),
  ];
  return [...lines, ...problems].join("\n") || "There are no skills.";
}
