import { readdirSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { type Agent, DIALECTS } from "../../../schemas/dialects.ts";
import { readFilePrefix } from "../../../system/file-prefix.ts";
import { quoteShellWord } from "../../../system/quote.ts";
import { tryStat } from "../../../system/stat.ts";
import { findClosestName } from "../../../system/suggest-name.ts";
import type { CodeFragment } from "../../analysis/reachable-code.ts";
import { getReviewOrder } from "../../analysis/review-order.ts";
import { findHookPackageRequests } from "../../analysis/suggest-grants.ts";
import { getProcessCommand } from "../../discovery/declaration.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { expandPinGlobs } from "../../trust/code-paths.ts";
import { analyzeHookCommand } from "../../trust/command-analysis.ts";
import { expandRootPlaceholder, getPathRoots } from "../../trust/path-roots.ts";
import type { LoadedHookCode } from "./code-loader.ts";
import type { RuleDiagnostic } from "./rules.ts";

/** A diagnostic for one field of a handler. `field` defaults to `["command"]`. */
export type FieldDiagnostic = Omit<RuleDiagnostic, "at"> & { field?: readonly (string | number)[] };

const FILE_TEST = /(\[|\btest) +(! +)?-[efrsx] /;
const EXACT_VERSION = /(.@|==)v?\d+(\.\d+){2}[\w.+-]*$|==\d[\w.]*$|[@#][0-9a-f]{40}$|^[./]/;

export function* checkScripts(
  context: ProjectContext,
  { declaration, current }: LoadedHookCode,
  readers: readonly Agent[],
): Generator<FieldDiagnostic> {
  const { definition, plugin, source, named } = declaration;
  const { command, args } = getProcessCommand(definition);
  const pathRoots = getPathRoots(declaration, context);
  const words = analyzeHookCommand(definition, pathRoots.plugin !== undefined).scripts;
  for (const { path, written, missing } of current.code.scripts) {
    const absolutePath = expandRootPlaceholder(path, pathRoots);
    const word = words.find((candidate) => candidate.path === written);
    if (missing) {
      // A relative path in a plugin is usually intended to be relative to the plugin root, not to the project.
      const isPerProjectScript =
        /^\{(project|repository)\}/.test(written) && source !== "project" && !named && !(plugin && word?.relative);
      const hasFallback = command.includes("||") && current.code.scripts.some((other) => !other.missing);
      const isOptional = isPerProjectScript || hasFallback || FILE_TEST.test(command);
      const siblingNames = tryStat(dirname(absolutePath), statSync)?.isDirectory()
        ? readdirSync(dirname(absolutePath))
        : [];
      yield {
        code: isOptional ? "script-absent" : "script-missing",
        message: `${absolutePath} does not exist.`,
        suggestion: isOptional ? undefined : findClosestName(basename(absolutePath), siblingNames),
      };
      continue;
    }
    const execError = word?.direct && findExecError(absolutePath, args !== undefined);
    if (execError) yield { code: "script-not-executable", message: `${absolutePath} ${execError}` };

    const isPluginScript = path.startsWith("{plugin}");
    for (const agent of word?.relative ? readers : []) {
      const { title, ...dialect } = DIALECTS[agent];
      const variable = isPluginScript ? dialect.pluginVariables[0] : dialect.variables[0];
      const searchLocation = isPluginScript
        ? "in the project, not in the plugin"
        : "wherever the model last changed to";
      if (isPluginScript || dialect.cwdFollowsModel) {
        const message = `${title} looks for ${basename(absolutePath)} ${searchLocation}. Start its path with "\${${variable}}".`;
        yield { code: "agent-differs", message };
      }
    }
  }
}

function findExecError(file: string, withoutShell: boolean): string | undefined {
  const stats = tryStat(file, statSync);
  if (!stats?.isFile()) return "is not a file.";
  if (!(stats.mode & 0o111)) return `is not executable. Run: chmod +x ${quoteShellWord(file)}`;
  const prefix = readFilePrefix(file, 256);
  if (/^#![^\n]*\r\n/.test(prefix)) return "has Windows line ends, which break its #! line. Save it with LF.";
  // A shell runs a file without a shebang line as a shell script.
  const needsShebang = (withoutShell && !prefix.includes("\0")) || /\.(py|[cm]?[jt]s|rb|pl)$/.test(file);
  return needsShebang && !prefix.startsWith("#!")
    ? "has no #! line. Add one, or name its interpreter in the command."
    : undefined;
}

export function* checkPins(
  context: ProjectContext,
  hook: LoadedHookCode,
  fragments: readonly CodeFragment[],
): Generator<FieldDiagnostic> {
  const { declaration, current } = hook;
  const pathRoots = getPathRoots(declaration, context);
  const parentReferences = fragments.flatMap(({ path, text }) =>
    path && text.includes("../") ? { path, text, hash: "" } : [],
  );
  const unpinnedScripts =
    parentReferences.length > 0
      ? getReviewOrder(hook, hook.files, (path) => expandRootPlaceholder(path, pathRoots)).unpinnedScripts
      : [];
  const unpinned = [...current.code.unpinned, ...unpinnedScripts.map((path) => `${path} (its code names it)`)];
  if (unpinned.length > 0)
    yield { code: "code-unpinned", message: `An approval would not cover: ${unpinned.join("; ")}.` };

  for (const words of findHookPackageRequests(context, hook, fragments).flatMap(({ commands }) => commands)) {
    for (const name of words.filter((_, index) => /^(--package|--from)$/.test(words[index - 1] ?? ""))) {
      if (!EXACT_VERSION.test(name))
        yield { code: "package-unpinned", message: `${name} can change after approval. Name an exact version.` };
    }
  }
  if (current.definition.pin.length > 0 && expandPinGlobs(declaration, context).length === 0)
    yield { code: "pin-empty", field: ["pin"], message: `No file matches ${current.definition.pin.join(" or ")}.` };
}
