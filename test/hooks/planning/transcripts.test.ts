import { expect, test } from "vitest";
import { createApprovedHookFixture } from "../../support/hooks.ts";

test.each([
  {
    agent: "Claude Code",
    directory: "~/.claude/projects/app",
    own: ["11111111-a.jsonl", "11111111-a/subagents/agent-1.jsonl"],
    other: ["22222222-b.jsonl", "22222222-b/subagents/agent-2.jsonl"],
  },
  {
    agent: "Gemini CLI",
    directory: "~/.gemini/tmp/app/chats",
    own: ["session-2027-01-04T17-02-11111111.jsonl", "11111111-a/33333333-c.jsonl"],
    other: ["session-2027-01-04T17-03-22222222.jsonl", "22222222-b/44444444-d.jsonl"],
  },
])(
  "a hook reads this conversation's subagent transcripts of $agent, and no other's",
  async ({ directory, own, other }) => {
    const files = Object.fromEntries([...own, ...other].map((name) => [`${directory}/${name}`, `${name}\n`]));
    const fixture = await createApprovedHookFixture(`find ${directory} -type f -exec cat {} + >&2; exit 2`, { files });
    const { reason } = await fixture.fire({
      session_id: "11111111-a",
      transcript_path: fixture.path(`${directory}/${own[0]}`),
    });
    expect(reason.split("\n").sort()).toEqual(own.toSorted());
  },
);
