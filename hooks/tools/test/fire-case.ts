import { readFileSync, rmSync } from "node:fs";
import { execa } from "execa";
import { type HookEvent, parseHookEvent } from "../../../agents/event.ts";
import type { Verdict } from "../../../schemas/verdict.ts";
import { expandPath, isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import { fireAndClose } from "../../runtime/fire-once.ts";
import { createHooksApi } from "../../runtime/index.ts";
import { buildCaseEvent, toAgentPayload } from "./payload.ts";
import type { TestCase } from "./read.ts";
import { getDeclarationKey, type TestTarget } from "./target.ts";
import { type RunCallbacks, setUpWorkspace, type TestWorkspace } from "./workspace.ts";

const MAX_FILE_BYTES = 4 * 1024 * 1024;

interface FiredCase {
  event: HookEvent;
  verdict: Verdict;
  /** The content of each expected file after the run. */
  files: Record<string, string | null>;
  /** Replaces the scratch paths and ids in `value`, as in `verdict` and `files`. */
  insertPlaceholders<T>(value: T): T;
}

/** Fires the event of `testCase` in `workspace`. Returns `undefined` if `target.host` cannot send that event. */
export async function fireCase(
  testCase: TestCase,
  target: TestTarget,
  workspace: TestWorkspace,
  options: { grants: readonly string[]; usesLandlock?: boolean; signal: AbortSignal },
  createCallbacks: (event: HookEvent) => RunCallbacks,
): Promise<FiredCase | undefined> {
  options.signal.throwIfAborted();
  const placeholders: [string, string][] = [
    [workspace.project, "{project}"],
    [workspace.home, "{home}"],
  ];
  const definition = replaceInStrings(
    testCase.definition,
    placeholders.map(([path, name]) => [name, path]),
  );
  const payload = toAgentPayload(target.host, buildCaseEvent(definition, testCase.event, workspace.project));
  if (!payload) return undefined;
  const event = parseHookEvent(payload, target.host);

  // `grants` were validated before placeholder expansion, so the unexpanded values are used.
  const session = setUpWorkspace(
    workspace,
    target,
    { ...definition, grants: testCase.definition.grants },
    options,
    createCallbacks(event),
  );
  const verdict = await fireAndClose(createHooksApi(session), payload, options.signal);
  const files = Object.fromEntries(
    Object.keys(testCase.definition.expect.files ?? {}).map((name) => [name, readResultFile(name, workspace)]),
  );
  for (const declaration of session.getSnapshot().declarations) {
    const originalHook = target.hooks.get(getDeclarationKey(declaration, session));
    if (originalHook) placeholders.push([declaration.id, originalHook.declaration.id]);
  }
  await removeDirectory(workspace.root);
  const insertPlaceholders = <T>(value: T): T => replaceInStrings(value, placeholders);
  return { event, ...insertPlaceholders({ verdict, files }), insertPlaceholders };
}

/** Applies each `[from, to]` replacement in `pairs` to every string in the JSON `value`. */
function replaceInStrings<T>(value: T, pairs: readonly (readonly [string, string])[]): T {
  return JSON.parse(JSON.stringify(value), (_key, item: unknown) =>
    typeof item === "string" ? pairs.reduce((text, [from, to]) => text.split(from).join(to), item) : item,
  );
}

function readResultFile(name: string, { root, home, project }: TestWorkspace): string | null {
  const path = resolveRealPath(expandPath(name, home, project));
  if (!isWithin(path, root)) return "(a link out of the scratch directory)";
  const stats = tryStat(path);
  if (!stats) return null;
  return stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8") : "(not a file of up to 4 MiB)";
}

export async function removeDirectory(directory: string): Promise<void> {
  try {
    rmSync(directory, { recursive: true, force: true });
  } catch {
    // A hook can create a directory without write permission, such as Go's module cache.
    await execa("chmod", ["-R", "u+rwX", directory], { reject: false });
    rmSync(directory, { recursive: true, force: true });
  }
}
