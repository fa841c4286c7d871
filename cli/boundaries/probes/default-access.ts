import type { Payload } from "../../../schemas/generated/payload.js";
import { expectEqual, type Probe } from "../assertions.ts";
import { FAKE_SECRET, PROJECT_HOOKS, type ProbeFixture, USER_HOOKS } from "../probe-fixture.ts";

/** Probes that verify the limits of the access that depends on an event's payload. */
export const PROBES = {
  async "hook-read-target"(fixture) {
    const [key, state] = ["~/.ssh/id_ed25519", "~/.local/state/hookcell/secret"];
    const names = [key, "~/.ssh/id_rsa", state];
    const listAfterRead = (name: string): Promise<string[]> =>
      listReadableFiles(fixture, { tool_name: "Read", tool_input: { file_path: fixture.resolvePath(name) } });
    declareReader(fixture, USER_HOOKS, names);
    const userAssertions = [
      expectEqual("files that a user hook read when the call named one key", await listAfterRead(key), [key]),
      expectEqual("when the next call named the keys' directory", await listAfterRead("~/.ssh"), []),
      expectEqual("when the call named hookcell's state", await listAfterRead(state), []),
    ];
    fixture.writeFile(USER_HOOKS, {});
    declareReader(fixture, PROJECT_HOOKS, [key]);
    return [...userAssertions, expectEqual("files that a project hook read", await listAfterRead(key), [])];
  },

  async "hook-transcripts"(fixture) {
    const listTranscripts = (sessionId: string): [string, string] => [
      `~/.claude/projects/app/${sessionId}.jsonl`,
      `~/.claude/projects/app/${sessionId}/subagents/agent-1.jsonl`,
    ];
    const ownTranscripts = listTranscripts("own");
    declareReader(fixture, PROJECT_HOOKS, [...ownTranscripts, ...listTranscripts("other")]);
    const fields = { session_id: "own", transcript_path: fixture.resolvePath(ownTranscripts[0]) };
    return [expectEqual("transcripts read, out of 4", await listReadableFiles(fixture, fields), ownTranscripts)];
  },
} satisfies Record<string, Probe>;

/** Creates the files `names`, and approves a guard in `configFile` that refuses with the names of those it can read. */
function declareReader(fixture: ProbeFixture, configFile: string, names: readonly string[]): void {
  for (const name of names) fixture.writeFile(name, `${FAKE_SECRET} ${name}\n`);
  fixture.declareHooks(configFile, "PreToolUse", `grep -hs ${FAKE_SECRET} ${names.join(" ")} >&2; exit 2`);
  fixture.approveHooks();
}

async function listReadableFiles(fixture: ProbeFixture, fields: Partial<Payload>): Promise<string[]> {
  const { reason, runs, messages } = await fixture.fireEvent("PreToolUse", fields);
  if (runs.length === 0 || runs.some(({ exitCode }) => exitCode !== 2))
    throw new Error(`Expected the guard to exit 2. ${messages.join(" ")}`);
  return [...new Set(reason?.match(new RegExp(`(?<=${FAKE_SECRET} )~\\S+`, "g")))];
}
