import { join } from "node:path";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import type { TrustContext, TrustRules } from "../directory-trust.ts";

export const trust: TrustRules = {
  // A session can trust its directory without storing that.
  getProjectSkipReason: (context) =>
    context.isCaller || isDirectoryTrusted(context)
      ? undefined
      : "Copilot CLI runs it, unsandboxed, only once you trust this directory",
};

function isDirectoryTrusted({ env, userDirectory, startDirectory, readStateFile }: TrustContext): boolean {
  if (env.COPILOT_ALLOW_ALL === "true") return true;
  return ["config.json", "settings.json"]
    .flatMap((name) => readStateFile(join(userDirectory, name)).trustedFolders)
    .some((path) => typeof path === "string" && isWithin(startDirectory, resolveRealPath(path)));
}
