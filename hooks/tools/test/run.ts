import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { AGENTS, type Agent } from "../../../schemas/dialects.ts";
import type { Verdict } from "../../../schemas/verdict.ts";
import { HookcellError } from "../../../system/errors.ts";
import type { Environment } from "../../../system/paths.ts";
import type { Answer } from "../../output/native/answer.ts";
import type { TrialRun } from "../../session/snapshot.ts";
import { findMismatches, type Mismatch } from "./compare.ts";
import { fireCase, removeDirectory } from "./fire-case.ts";
import { isNativeHook } from "./native/declaration.ts";
import { createNativeCallbacks, getHookcellAnswer } from "./native/judge.ts";
import { findLosses } from "./native/losses.ts";
import { readCases, type TestCase } from "./read.ts";
import type { Suite } from "./suites.ts";
import { loadTestTarget, type TestTarget } from "./target.ts";
import { getWorkspacePaths, type TestWorkspace } from "./workspace.ts";

export interface CaseResult {
  file: string;
  line: number;
  name: string;
  /** `skipped` if no requested agent both reads the hooks and is selected by the case. */
  status: "passed" | "failed" | "skipped";
  /** In each run, scratch paths are replaced with the placeholders `{project}` and `{home}`. */
  runs: {
    host: Agent;
    /** Whether the rules of the agent alone also apply to this run. */
    judgedAlone: boolean;
    mismatches: Mismatch[];
    verdict: Verdict;
  }[];
}

export interface CaseOptions {
  /** If undefined, each case runs for every agent that reads the hooks. */
  host: Agent | undefined;
  grants: readonly string[];
  /** Runs only the cases whose name contains this substring. */
  name: string | undefined;
  /** Skips the judgement of each agent alone. */
  hookcellOnly: boolean;
  /** Sets `sandbox = "landlock"` in the user policy of each workspace. */
  usesLandlock?: boolean;
  onProgress(completedCount: number, totalCount: number): void;
  env: Environment;
  signal: AbortSignal;
}

const CONCURRENCY = 4;

/** Runs each case once for each agent, every time in a new scratch project with a new HOME and state. */
export async function runCases(suites: readonly Suite[], options: CaseOptions): Promise<CaseResult[]> {
  const { host, env, name = "" } = options;
  const root = realpathSync(mkdtempSync(join(tmpdir(), "hookcell-cases-")));
  const createScratchDirectory = (): string => mkdtempSync(`${root}/`);
  const limit = pLimit(CONCURRENCY);
  const started: Promise<unknown>[] = [];
  try {
    const planned = suites.flatMap((suite) => {
      const cases = readCases(suite.files).filter(({ definition }) => definition.name.includes(name));
      const targets = (host ? [host] : AGENTS)
        .map((agent) => loadTestTarget(suite, agent, !host, env, createScratchDirectory()))
        .filter(({ hooks }) => hooks.size > 0);
      if (targets.length === 0) throw createNoHooksError(suite, host);
      return cases.map((testCase) => ({
        testCase,
        targets: targets.filter((target) => testCase.hosts.includes(target.host)),
      }));
    });
    let completedCount = 0;
    options.onProgress(completedCount, planned.length);
    return await Promise.all(
      planned.map(async ({ testCase, targets }): Promise<CaseResult> => {
        const pendingRuns = targets.map((target) =>
          limit(() => runCase(testCase, target, () => getWorkspacePaths(createScratchDirectory()), options)),
        );
        started.push(...pendingRuns);
        const runs = (await Promise.all(pendingRuns)).flat();
        options.onProgress(++completedCount, planned.length);
        const passed = runs.every(({ mismatches }) => mismatches.length === 0);
        const status = runs.length === 0 ? "skipped" : passed ? "passed" : "failed";
        return { file: testCase.file, line: testCase.line, name: testCase.definition.name, status, runs };
      }),
    );
  } finally {
    await Promise.allSettled(started);
    await removeDirectory(root);
  }
}

/** Runs `testCase` behind hookcell and, if it passes with an answer, as the agent alone would. */
async function runCase(
  testCase: TestCase,
  target: TestTarget,
  createWorkspace: () => TestWorkspace,
  options: CaseOptions,
): Promise<CaseResult["runs"]> {
  const { host } = target;
  const { expect } = testCase.definition;
  const hookRuns: TrialRun[] = [];
  const result = await fireCase(testCase, target, createWorkspace(), options, () => ({
    onRun: (run) => hookRuns.push(run),
  }));
  if (!result) return [];
  const { event, verdict, files, insertPlaceholders } = result;
  const mismatches = findMismatches(expect, verdict, files);
  const judgedAlone =
    !options.hookcellOnly && target.hooks.values().some(({ declaration }) => isNativeHook(declaration, host));
  if (!judgedAlone || mismatches.length > 0) return [{ host, judgedAlone, mismatches, verdict }];

  const hookcellAnswer = insertPlaceholders(getHookcellAnswer(hookRuns, verdict.outcome, event));
  const answers: Answer[] = [];
  const hasAnswer = findLosses(hookcellAnswer, [], event, expect).length > 0;
  // The case runs again, because a hook can adapt its output to its caller.
  const nativeResult = hasAnswer
    ? await fireCase(testCase, target, createWorkspace(), options, (nativeEvent) =>
        createNativeCallbacks(nativeEvent, answers),
      )
    : undefined;
  const losses = findLosses(hookcellAnswer, nativeResult?.insertPlaceholders(answers) ?? [], event, expect);
  return [{ host, judgedAlone, mismatches: losses, verdict }];
}

function createNoHooksError({ cwd, configs, plugins }: Suite, host: Agent | undefined): HookcellError {
  const where = [...configs, ...plugins].join(", ") || `the project at ${cwd}`;
  return new HookcellError(
    "cases-without-hooks",
    `No hook${host ? ` that ${host} reads` : ""} is declared in ${where}.`,
    "Name the hooks with --plugin DIR or --config FILE.",
  );
}
