import { expect, test, vi } from "vitest";
import { queue } from "../../../extensions/queue/index.ts";
import { createExtension, createTestHost } from "../../support/host.ts";
import { startTestServer } from "../../support/serve.ts";

const hooks = { UserPromptSubmit: ["exit 1", "echo HOOK-CONTEXT"] };

test.each([
  [true, "completed", 1],
  [false, "blocked", 0],
])("a failed prompt hook asks the user, who answers %s", async (approved, expectedStatus, requestCount) => {
  const approve = vi.fn(() => approved);
  const host = createTestHost(["Done."], { hooks, approve });
  expect((await host.run("Deploy.")).status).toBe(expectedStatus);
  expect(approve.mock.calls).toMatchObject([[{ tool: "UserPromptSubmit", input: { prompt: "Deploy." } }, {}]]);
  expect(host.model.requests.filter(({ text }) => text.includes("HOOK-CONTEXT"))).toHaveLength(requestCount);
});

test("with no user to ask, the prompt is blocked, and a reviewer cannot approve it", async () => {
  const host = createTestHost([], {
    hooks,
    extensions: [createExtension("reviewer", { approvalReview: () => ({ approved: true }) })],
  });
  expect((await host.run()).status).toBe("blocked");
  expect(host.getEvents("hook.verdict")).toMatchObject([{ outcome: "block" }]);
});

test("with no user to ask, the same prompt goes through when it is sent again", async () => {
  const host = createTestHost(["Done."], { hooks });
  const { thread, reason } = await host.run("Deploy.");
  expect([reason, host.model.requests]).toEqual([expect.stringContaining("send the same prompt again"), []]);
  expect((await thread.run("Deploy.")).status).toBe("completed");
});

test("a queued message that the user declines is asked about once, and leaves no context", async () => {
  const approve = vi.fn(({ input }) => input.prompt !== "Declined.");
  const UserPromptSubmit = ["exit 1", "grep -o Declined || true"];
  const host = createTestHost(() => "Done.", { hooks: { UserPromptSubmit }, approve, extensions: [queue] });
  const thread = await host.session.startThread();
  for (const text of ["First.", "Declined.", "Third."]) await thread.send(text);
  await thread.settled();
  expect(approve).toHaveBeenCalledTimes(3);
  expect(host.model.requests.at(-1).text).toContain("Third.");
  expect(host.model.requests.at(-1).text).not.toContain("Declined");
});

test.each([
  ["on-request", "ask", "completed"],
  ["never", "block", "blocked"],
])("under the approval policy %s, serve's verdict is %s", async (approvalPolicy, outcome, expectedStatus) => {
  const app = await startTestServer(["Done."], {
    hooks,
    answers: { "mcpServer/elicitation/request": () => ({ action: "accept" }) },
  });
  expect((await app.runTurn(await app.startThread({ approvalPolicy }))).outcome).toBe(expectedStatus);
  expect(app.getEvents("hook.verdict")).toMatchObject([{ outcome }]);
});
