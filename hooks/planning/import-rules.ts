import { memoizeByObject } from "../../system/memoize.ts";
import { resolvePackagePath } from "../../system/package.ts";
import type { AccessRule } from "../sandbox/access.ts";

/** The mount point of `templates/imports` in a sandbox. */
export const IMPORT_RULES_DIRECTORY = "/run/hookcell/imports";

/** Linux limits one environment variable to 128 KiB. */
const MAX_PINNED_LENGTH = 32_000;

interface ImportRulesOptions {
  pinnedPaths: readonly string[];
  /** Undefined unless the hook is a guard. */
  guard: { sourceTexts: readonly string[]; approvedAt: number } | undefined;
  /** Receives the rule that makes the directory readable. Undefined for an unsandboxed run. */
  access: AccessRule[] | undefined;
}

/** Returns the variables that make every Python process of a run, and every Node process of a guard, load the import rules at startup. */
export function enableImportRules(
  env: Readonly<Record<string, string>>,
  { pinnedPaths, guard, access }: ImportRulesOptions,
): Record<string, string> {
  const source = resolvePackagePath("templates/imports");
  const directory = access ? IMPORT_RULES_DIRECTORY : source;
  access?.push({ kind: "support", path: directory, source });
  let length = 0;
  const listedPaths = pinnedPaths.filter((path) => {
    length += path.length + 1;
    return length <= MAX_PINNED_LENGTH;
  });
  const usesNodePermissions = guard && analyzeSources(guard.sourceTexts).usesNodePermissions;
  const nodeOption = usesNodePermissions ? getOptionalNodeOption(directory) : getNodeOption(directory);
  return {
    PYTHONPATH: env.PYTHONPATH ? `${directory}:${env.PYTHONPATH}` : directory,
    HOOKCELL_PINNED: listedPaths.join("\n"),
    ...(guard && {
      HOOKCELL_GUARD: "1",
      HOOKCELL_APPROVED_AT: String(guard.approvedAt),
      NODE_OPTIONS: `${nodeOption} ${env.NODE_OPTIONS ?? ""}`.trim(),
    }),
  };
}

/** Whether `value` is what `enableImportRules` gives a sandboxed hook that does not set the variable itself. */
export function isImportRulesValue(value: string): boolean {
  return value === IMPORT_RULES_DIRECTORY || value === getNodeOption(IMPORT_RULES_DIRECTORY);
}

const analyzeSources = memoizeByObject((texts: readonly string[]) => ({
  usesNodePermissions: texts.some((text) => /--(experimental-)?permission(?![\w-])/.test(text)),
}));

/** `node --permission` may deny reading the rules, which is fatal with `--require`. This form starts more slowly. */
function getOptionalNodeOption(directory: string): string {
  const path = JSON.stringify(`${directory}/rules.cjs`);
  const source = `import { createRequire } from "node:module"; try { createRequire(${path})(${path}) } catch {}`;
  return `--import=data:text/javascript,${encodeURIComponent(source)}`;
}

function getNodeOption(directory: string): string {
  return `--require=${JSON.stringify(`${directory}/rules.cjs`)}`;
}
