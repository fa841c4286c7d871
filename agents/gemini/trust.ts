import { join } from "node:path";
import {
  applyTrustRules,
  type DirectoryTrust,
  getDirectoryTrustSetting,
  type TrustContext,
  type TrustRules,
} from "../directory-trust.ts";

export const trust: TrustRules = {
  checkDirectory(context) {
    const directoryTrust = readDirectoryTrust(context);
    if (directoryTrust === "trusted") return undefined;
    const isCertain = directoryTrust === "untrusted";
    const condition = isCertain
      ? `does not trust ${context.startDirectory}, so it`
      : `does not trust ${context.startDirectory} yet, and until then it`;
    return { isCertain, message: `Gemini CLI ${condition} never calls the gateway there. Trust it with /permissions.` };
  },
};

/**
 * Returns whether Gemini CLI trusts its start directory. In an untrusted one it drops the hooks of all settings files,
 * including a managed gateway. In an `undecided` one it prompts the user, or refuses to start if it cannot.
 */
export function readDirectoryTrust(context: TrustContext): DirectoryTrust {
  const { env, userDirectory, isCaller } = context;
  if (isCaller) return "trusted";
  if (env.GEMINI_RESTRICTED_MODE === "true" || env.GEMINI_CLI_TRUST_WORKSPACE === "false") return "untrusted";
  if (env.GEMINI_CLI_TRUST_WORKSPACE === "true" || getDirectoryTrustSetting(context) === false) return "trusted";
  return applyTrustRules(context, env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(userDirectory, "trustedFolders.json"));
}
