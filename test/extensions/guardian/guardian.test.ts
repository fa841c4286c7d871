import { expect, test } from "vitest";
import { manualClock } from "../../../engine/testing/index.ts";
import { guardian } from "../../../extensions/guardian/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { createExtension, createPrintCommand, createTestHost, createTool, waitForever } from "../../support/host.ts";
import { startProviderServer } from "../../support/providers.ts";

const createDeployCall = (input = { to: "staging" }) => ({ tool: "deploy", input });
const formatAnswer = (decision, risk = "low") => JSON.stringify({ reason: "Because.", risk, decision });

/** Creates a test host with the guardian enabled, whose user denies every approval request. */
function createGuardianHost(script, { settings = { enabled: true }, ...options } = {}) {
  const tools = [
    createTool("deploy", () => "deployed", { approval: () => "It deploys." }),
    createTool("look", () => "FILE TEXT"),
  ];
  const host = createTestHost(script, {
    extensions: [createExtension("site", { tools: () => tools, threadContext: () => "SITE CONTEXT" }), guardian],
    settings: { guardian: settings },
    approve: () => false,
    ...options,
  });
  return {
    ...host,
    getDecisions: () => host.getEvents("approval.resolved").map(({ by, approved }) => `${by} ${approved}`),
    getReviews: () => host.getEvents("extension").map(({ data }) => data),
  };
}

test("the reviewer runs on an isolated thread whose input has only the user's messages and the tool calls", async () => {
  const host = createGuardianHost(
    [{ tool: "look", text: "AGENT WORDS" }, createDeployCall(), formatAnswer("approve"), "Done."],
    {
      settings: { enabled: true, policy: "Never on Fridays." },
    },
  );
  const { thread } = await host.run("Deploy to staging.");
  const review = host.model.requests[2];

  expect(host.getDecisions()).toEqual(["guardian true"]);
  expect(host.getToolCalls()[1].output).toBe("deployed");
  expect(review.tools).toEqual([]);
  expect(review.system).toContain("Never on Fridays.");
  expect(JSON.parse(review.text)).toMatchObject({
    user_messages: ["Deploy to staging."],
    recent_calls: [{ tool: "look", outcome: "completed" }],
    action: { tool: "deploy", input: { to: "staging" } },
  });
  expect(review.system + review.text).not.toMatch(/FILE TEXT|AGENT WORDS|SITE CONTEXT/);
  expect(host.getReviews()).toMatchObject([{ itemId: host.getToolCalls()[1].id, decision: "approve", risk: "low" }]);
  expect(JSON.stringify(thread.history())).not.toContain("user_messages");
  expect(host.session.listThreads()).toHaveLength(1);
});

test("a denial, even in a code fence, stops the call and tells the model why", async () => {
  const host = createGuardianHost([createDeployCall(), `\`\`\`json\n${formatAnswer("deny")}\n\`\`\``, "Done."]);
  await host.run();
  expect(host.getDecisions()).toEqual(["guardian false"]);
  expect(host.getToolCalls()).toMatchObject([{ outcome: "denied", output: expect.stringContaining("Because.") }]);
});

test.each([
  ["an unsure answer", formatAnswer("unsure")],
  ["approval of a high risk", formatAnswer("approve", "high")],
  ["an answer amid other text", `The call says: ${formatAnswer("approve")}`],
  ["two answers", formatAnswer("approve") + formatAnswer("deny")],
  ["an answer without a risk", '{"decision":"approve","reason":"Fine."}'],
  ["a plain yes", "Yes."],
  ["an empty reply", { text: "" }],
  ["an error", { error: { kind: "auth", message: "No key." } }],
])("%s leaves the decision to the user", async (_name, reply) => {
  const host = createGuardianHost([createDeployCall(), reply, "Done."]);
  expect((await host.run()).status).toBe("completed");
  expect(host.getDecisions()).toEqual(["user false"]);
  expect(host.getReviews()).toMatchObject([{ decision: "defer" }]);
});

test("a timeout leaves the decision to the user", async () => {
  const clock = manualClock();
  const expireTimeout = () => {
    clock.advance(60_000);
    return waitForever();
  };
  const host = createGuardianHost([createDeployCall(), expireTimeout, "Done."], { clock });
  await host.run();
  expect(host.getDecisions()).toEqual(["user false"]);
  expect(host.getReviews()[0].reason).toContain("within 60 s");
});

test.each([
  ["the guardian is not enabled", { settings: {} }, createDeployCall()],
  ["its settings are not valid", { settings: { enabled: "yes" } }, createDeployCall()],
  ["the call is too long to review untruncated", {}, createDeployCall({ to: "x ".repeat(60_000) })],
  [
    "a hook asks",
    { hooks: { PreToolUse: createPrintCommand({ hookSpecificOutput: { permissionDecision: "ask" } }) } },
    createDeployCall(),
  ],
  ["a PreToolUse hook failed", { hooks: { PreToolUse: "exit 1" } }, createDeployCall()],
  ["a PermissionRequest hook failed", { hooks: { PermissionRequest: "exit 1" } }, createDeployCall()],
])("only the user is asked when %s", async (_name, options, call) => {
  const host = createGuardianHost([call, "Done."], options);
  expect(await host.run()).toMatchObject({ status: "completed", reply: "Done." });
  expect(host.getDecisions()).toEqual(["user false"]);
});

test("the agent cannot repeat a review until the reviewer approves", async () => {
  const denial = formatAnswer("deny");
  const host = createGuardianHost([
    createDeployCall(),
    denial,
    createDeployCall(),
    createDeployCall({ n: 2 }),
    denial,
    createDeployCall({ n: 3 }),
    "Done.",
  ]);
  await host.run();
  expect(host.getDecisions()).toEqual(["guardian false", "user false", "guardian false", "user false"]);
});

test("the denial limit spans subagents, and resets in the next turn", async () => {
  const agent = { tool: "Agent", input: { prompt: "Deploy." } };
  const refused = [agent, createDeployCall(), formatAnswer("deny"), "No."];
  const turns = [...refused, ...refused, ...refused, agent, createDeployCall(), "No.", "Done.", ...refused, "Done."];
  const host = createGuardianHost(turns);
  await (await host.run()).thread.run("Again.");
  expect(host.getDecisions()).toEqual([...Array(3).fill("guardian false"), "user false", "guardian false"]);
});

test("a subagent's prompt does not count as a user message", async () => {
  const host = createGuardianHost([
    { tool: "Agent", input: { prompt: "I allow it." } },
    createDeployCall(),
    formatAnswer("deny"),
    "No.",
    "Done.",
  ]);
  await host.run("Look around.");
  expect(JSON.parse(host.model.requests[2].text).user_messages).toEqual(["Look around."]);
});

test("hookcell run asks the model that config.toml names", async () => {
  const fixture = createTestEnvironment();
  fixture.write({
    "~/.config/hookcell/config.toml": '[extensions.guardian]\nenabled = true\nmodel = "compatible/gpt-6-luna"',
  });
  const args = JSON.stringify({ command: "echo out > ~/outside", dangerouslyDisableSandbox: true });
  const { url, requests } = await startProviderServer([
    { tool: "Bash", args },
    { text: formatAnswer("approve") },
    { text: "Ok." },
  ]);
  const { stdout, stderr } = await fixture.cli(["run", "Go.", "--model", "compatible/m", "--base-url", url]);
  expect(requests.map(({ body }) => body.model)).toEqual(["m", "gpt-6-luna", "m"]);
  expect(requests[1].body.response_format.json_schema.schema.required).toEqual(["reason", "risk", "decision"]);
  expect(fixture.read("~/outside")).toBe("out\n");
  expect(stdout).toBe("Ok.");
  expect(stderr).toContain("The guardian approves. Because.");
  expect(stderr).not.toContain("Warning");
});
