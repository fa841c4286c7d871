import { dirname } from "node:path";
import { isRecord } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import { expandPath, resolveRealPath } from "../../system/paths.ts";
import type { AgentSettings, HandlerEntry } from "../settings.ts";
import { toSnakeCase } from "./approval-hash.ts";

export const settings: AgentSettings = {
  disableHooks: { path: ["features", "hooks"], value: false },
  managedFile: "requirements.toml",
  managedSettings: [
    { path: ["allow_managed_hooks_only"], value: true },
    { path: ["features", "hooks"], value: true },
  ],
  getSkipReason(entry, file, documents) {
    const keys = [file, resolveRealPath(file)].map((path) => path + getApprovalKeySuffix(entry));
    const states = documents.flatMap(({ data }) => keys.map((key) => getNestedValue(data, ["hooks", "state", key])));
    const state = states.find(isRecord);
    if (state?.enabled === false) return "disabled";
    return state?.trusted_hash ? undefined : "unapproved";
  },
  getSkillRestriction(skill, { user, home }) {
    const rules = user.flatMap(({ file, data }) =>
      [getNestedValue(data, ["skills", "config"])]
        .flat()
        .filter(isRecord)
        .filter(({ name, path }) =>
          typeof path === "string"
            ? name === undefined && resolveRealPath(expandPath(path, home, dirname(file))) === skill.path
            : typeof name === "string" && name.trim() === skill.name,
        ),
    );
    return rules.at(-1)?.enabled === false ? "disabled" : undefined;
  },
  listWritablePaths(getValues) {
    const mode = getValues("sandbox_mode").at(-1);
    if (mode === "danger-full-access") return ["/"];
    if (mode === "read-only") return [];
    const excludesTmp = getValues("sandbox_workspace_write.exclude_slash_tmp").at(-1) === true;
    return [excludesTmp ? [] : ["/tmp"], getValues("sandbox_workspace_write.writable_roots")];
  },
  sandboxHint: 'set sandbox_mode = "workspace-write"',
};

/** Codex stores a hook's approval under the path of its file followed by this suffix. */
export function getApprovalKeySuffix({ event, path: [, , group, , handler] }: HandlerEntry): string {
  return `:${toSnakeCase(event)}:${group}:${handler}`;
}
