import { basename } from "node:path";
import { parseGrant } from "../../../policies/grant-coverage.ts";
import { isForbidden, resolveGrants } from "../../../policies/grants.ts";
import { EVENTS } from "../../../schemas/events.ts";
import type { CodeFragment } from "../../analysis/reachable-code.ts";
import { suggestGrants } from "../../analysis/suggest-grants.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { findGrantError } from "../../session/grant-errors.ts";
import type { FieldDiagnostic } from "./code.ts";
import type { LoadedHookCode } from "./code-loader.ts";

/**
 * Much broader than the patterns that suggest a grant: a grant is reported as unused only if its pattern matches no
 * code.
 */
const USAGE_PATTERNS: Readonly<Record<string, RegExp>> = {
  network: /http|url|socket|fetch|request|\b(net|tls|dns|ssh|scp|nc|gh|git|npm|pip|sdk|client)\b/i,
  "git-write": /git/i,
  background: /&\s*($|[;)])|fork|spawn|popen|daemon|detach/im,
  "project-write":
    /(?<![0-9=-])>(?!&| *\/dev\/)|write|open|save|dump|mkdir|rename|unlink|copy|spawn|exec|subprocess|system|fix|format|\b(tee|mv|cp|rm|touch|ln|git|sed|make|npm|npx)\b/i,
  approve: /allow|approve/i,
  rewrite: /updated|rewrite|hookSpecificOutput|ENV_FILE/i,
};

export function* checkGrants(
  context: ProjectContext,
  hook: LoadedHookCode,
  fragments: readonly CodeFragment[],
  forbidden: readonly string[],
): Generator<FieldDiagnostic> {
  const { source, definition } = hook.declaration;
  const requested = definition.grants;
  const suggestions = suggestGrants(context, hook, hook.files, resolveGrants(source, requested, []));
  const missingGrants = suggestions.flatMap(({ grant, evidence, forPackages }) =>
    forPackages ? [] : `${grant} (${evidence})`,
  );
  if (missingGrants.length > 0)
    yield {
      code: "grant-needed",
      message: `This hook seems to need, and does not request in "grants": ${missingGrants.join(", ")}.`,
    };
  if (suggestions.some(({ forPackages }) => forPackages))
    yield {
      code: "packages-needed",
      message: "This hook fetches packages. To run offline, it needs: hookcell prepare",
    };
  if (requested.length === 0) return;

  const needed = suggestGrants(context, hook, hook.files, []).map(({ grant }) => parseGrant(grant));
  const { unpinned, scripts } = hook.current.code;
  const isFullyAnalyzed = unpinned.length === 0 && !scripts.some(({ missing }) => missing);
  const eventDefinition = EVENTS[definition.event];
  const isInapplicable: Record<string, boolean> = {
    approve: definition.async || !eventDefinition.outcomes.includes("allow"),
    "read-target": eventDefinition.match !== "tool_name",
    rewrite: !eventDefinition.rewrite && !eventDefinition.passthrough && !eventDefinition.envFile,
  };
  for (const grant of requested) {
    const [kind, value] = parseGrant(grant);
    const mayUseGrant = ({ text }: CodeFragment): boolean =>
      USAGE_PATTERNS[kind]?.test(text) ?? (value === undefined || text.includes(basename(value)));
    const isNeeded = needed.some(
      ([neededKind, neededValue]) => neededKind === kind && (kind === "network" || neededValue === value),
    );
    const createDiagnostic = (code: FieldDiagnostic["code"], message: string): FieldDiagnostic => ({
      code,
      field: ["grants"],
      message,
    });
    const pinned = { declaration: hook.declaration, code: hook.current.code, hasSnapshot: false };
    const grantError = findGrantError(context, grant, { hook: pinned });
    if (grantError) yield createDiagnostic("grant-invalid", grantError);
    else if (isForbidden(grant, forbidden))
      yield createDiagnostic("grant-forbidden", `The policy forbids ${grant}, so no hook gets it.`);
    else if (isInapplicable[kind])
      yield createDiagnostic("grant-unused", `${grant} does nothing for this hook's event. Remove it.`);
    else if (isFullyAnalyzed && !isNeeded && !fragments.some(mayUseGrant))
      yield createDiagnostic("grant-unused", `Nothing in this hook's code seems to use ${grant}. If so, remove it.`);
  }
}
