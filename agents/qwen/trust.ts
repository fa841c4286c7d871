import { dirname, join } from "node:path";
import { getNestedValue } from "../../system/json.ts";
import { applyTrustRules, getDirectoryTrustSetting, type TrustRules } from "../directory-trust.ts";

export const trust: TrustRules = {
  getProjectSkipReason(context, file) {
    const { env, userDirectory, readStateFile } = context;
    const trustPath = env.QWEN_CODE_TRUSTED_FOLDERS_PATH || join(userDirectory, "trustedFolders.json");
    const directoryTrust = getDirectoryTrustSetting(context) === true ? applyTrustRules(context, trustPath) : undefined;
    if (directoryTrust === "untrusted") return "Qwen Code does not trust this directory";

    // An approval counts even if it is outdated.
    const approvals = readStateFile(env.QWEN_CODE_HOOK_APPROVALS_PATH || join(userDirectory, "hookApprovals.json"));
    const status = getNestedValue(approvals, [dirname(dirname(file)), "status"]);
    if (status === "rejected") return "it is rejected in Qwen Code";
    if (status === "approved" || directoryTrust === "trusted") return undefined;
    return "Qwen Code runs it, unsandboxed, only once you approve it there";
  },
};
