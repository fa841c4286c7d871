import type { ComponentFormat } from "../components.ts";
import { toRecord } from "../plugins.ts";
import { listSkills } from "./skills.ts";
import { listSubagents } from "./subagents.ts";

export const components: ComponentFormat = {
  list: (roots, reader) => [...listSkills(roots, reader), ...listSubagents(roots, reader)],
  getInvokedSkill(event, payload, isRefused) {
    const isSkillCall = event === "PostToolUse" && payload.tool_name === "Skill";
    const name = isSkillCall
      ? toRecord(payload.tool_response).commandName
      : event === "UserPromptExpansion" && !isRefused && payload.command_name;
    return typeof name === "string" ? name : undefined;
  },
  getAddedDirectory: (event, { directory }) =>
    event === "DirectoryAdded" && typeof directory === "string" ? directory : undefined,
  resetsSkills: (event, { source }) => event === "SessionStart" && source !== "compact",
  flags: { addedDirectory: "--add-dir", subagents: "--agents" },
  subagentStartEvent: "SubagentStart",
  subagentStopEvents: { declared: "Stop", actual: "SubagentStop" },
};
