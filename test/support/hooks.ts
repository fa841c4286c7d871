import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { getUnsupportedType } from "../../hooks/discovery/declaration.ts";
import { createHooksApi } from "../../hooks/runtime/index.ts";
import { applyDecision, approveHooks } from "../../hooks/session/approvals.ts";
import { resolveAllHooks, resolveAllServers } from "../../hooks/session/listing.ts";
import { HookSession } from "../../hooks/session/session.ts";
import { createHooksConfig, createTestEnvironment } from "./environment.ts";

export const BLOCK = `echo '{"decision":"block","reason":"refused"}'`;

/** A temporary project whose hooks are dispatched in-process. Each call opens a new session, like a CLI command. */
export function createProjectFixture(files = {}, options = {}) {
  const fixture = createTestEnvironment(options);
  fixture.write(files);
  const createSession = (sessionOptions) =>
    new HookSession({
      cwd: fixture.project,
      warm: false,
      ...sessionOptions,
      env: { ...fixture.env, ...sessionOptions?.env },
    });
  async function withSession(sessionOptions, callback) {
    const session = createSession(sessionOptions);
    const hooks = createHooksApi(session);
    try {
      return await callback(hooks, session);
    } finally {
      await hooks.close();
    }
  }
  const createPayload = (fields = {}) => ({
    hook_event_name: "PreToolUse",
    session_id: "s",
    cwd: fixture.project,
    tool_name: "Bash",
    tool_input: { command: "ls" },
    ...fields,
  });

  return {
    ...fixture,
    payload: createPayload,
    fire: (fields?, sessionOptions?, fireOptions?) =>
      withSession(sessionOptions, (hooks) => hooks.fire(createPayload(fields), fireOptions)),
    list: (sessionOptions?) => withSession(sessionOptions, (hooks) => hooks.list()),
    /** Approves every hook and server, and accepts every removal. */
    trust: (grants = [], sessionOptions?) =>
      withSession({ needApproval: true, ...sessionOptions }, (_, session) => {
        const approvable = [...resolveAllHooks(session), ...resolveAllServers(session)].filter(
          ({ trust, declaration }) => trust !== "managed" && !getUnsupportedType(declaration),
        );
        approveHooks(session, approvable, () => grants);
      }),
    change: (action, sessionOptions?) =>
      withSession(sessionOptions, (_, session) => applyDecision(session, action, resolveAllHooks(session))),
    /** Opens a session that stays open until the test ends. */
    open(sessionOptions?) {
      const hooks = createHooksApi(createSession(sessionOptions));
      onTestFinished(async () => void (await hooks.close({ cancel: true })));
      return hooks;
    },
  };
}

/** Creates a project that declares `handlers` for `event` in the config file `at`, and approves them with `grants`. */
export async function createApprovedHookFixture(
  handlers,
  { files = {}, grants = [], event = "PreToolUse", at = ".claude/settings.json", group = {} } = {},
) {
  const fixture = createProjectFixture({ [at]: createHooksConfig(event, handlers, group), ...files });
  await fixture.trust(grants);
  return fixture;
}

/** Fires `payload` until the first hook runs in a warm sandbox. Calls `beforeEach` before each attempt. */
export async function fireWarm(hooks, payload, beforeEach = () => {}) {
  let verdict;
  await expect
    .poll(
      async () => {
        beforeEach();
        verdict = await hooks.fire(payload);
        return verdict.runs[0].warm;
      },
      { interval: 150, timeout: 30_000 },
    )
    .toBe(true);
  return verdict;
}

/** Returns the ids of the live processes whose command line contains `marker`. */
export function findProcesses(marker) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(marker);
    } catch {
      return false;
    }
  });
}

/** Returns a `sleep` duration in seconds that is in no other process's command line, for use with `findProcesses`. */
export function createUniqueSleepDuration() {
  return `9${String(Math.random()).slice(2, 5)}.${process.pid}${Date.now()}`;
}

/** Returns what a warm and a cold run must share: the verdict, its first run, and the project's file `effect`. */
export function getComparableResult(fixture, { runs: [{ durationMs, warm, ...runFields }], ...verdict }) {
  return { verdict, ended: runFields, effect: existsSync(fixture.path("effect")) && fixture.read("effect") };
}
