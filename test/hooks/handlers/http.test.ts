import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { readHttpRules } from "../../../agents/claude/http-rules.ts";
import { isPrivateAddress } from "../../../system/local-address.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const DENY = JSON.stringify({ decision: "block", reason: "refused" });

/** Opens a loopback listener, and a project whose approved http hook posts to it. */
async function createHttpFixture(respond, { fields = {}, files = {}, event = "PreToolUse", isApproved = true } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    respond(response, request);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  const fixture = createProjectFixture(files);
  const writeHook = (path) =>
    fixture.write({
      ".claude/settings.json": createHooksConfig(event, [{ type: "http", url: `http://${host}${path}`, ...fields }]),
    });
  writeHook("/hook");
  if (isApproved) await fixture.trust();
  return { ...fixture, host, requests, writeHook };
}

test("an http hook gets no request before approval, whose review shows its host, and then its refusal holds", async () => {
  const fixture = await createHttpFixture((response) => response.end(`\uFEFF${DENY}`), { isApproved: false });
  expect((await fixture.fire()).outcome).toBe("proceed");
  const review = await fixture.cli(["trust", "--all", "--yes"]);
  expect(review.stdout).toContain(`network:${fixture.host}`);
  expect(JSON.parse((await fixture.cli(["report", "--json", "--no-boundaries"])).stdout).hooks[0].reach).toEqual([
    `network:${fixture.host}`,
  ]);
  expect(fixture.requests).toEqual([]);

  expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "refused" });
  expect(JSON.parse(fixture.requests[0].body)).toMatchObject({ tool_input: { command: "ls" } });
});

test("after an edit of the URL, only the approved URL gets requests", async () => {
  const fixture = await createHttpFixture((response) => response.end());
  fixture.writeHook("/other");
  await fixture.fire();
  expect(fixture.requests.map(({ url }) => url)).toEqual(["/hook"]);
});

test.each([
  ["an error status", (response) => response.writeHead(500).end(), "exit"],
  ["a redirect", (response) => response.writeHead(307, { location: "/target" }).end(), "exit"],
  ["a body that is not JSON", (response) => response.end("hello"), "invalid-output"],
  ["a body over the limit", (response) => response.end(" ".repeat(20_000_000)), "overflow"],
  ["a closed connection", (response) => response.destroy(), "not-started"],
])("%s is a failure, to which the failure policy applies", async (_name, respond, cause) => {
  const fixture = await createHttpFixture(respond);
  expect(await fixture.fire()).toMatchObject({ outcome: "ask", runs: [{ status: "failed", cause }] });
  expect(fixture.requests).toHaveLength(1);
});

test("the timeout covers a response that never ends", async () => {
  const fixture = await createHttpFixture((response) => response.write("{"), {
    fields: { timeout: 0.2, onFailure: "block" },
  });
  expect(await fixture.fire()).toMatchObject({ outcome: "block", runs: [{ cause: "timeout" }] });
});

test("only listed and approved variables reach a header, and their values are redacted", async () => {
  const fields = {
    headers: { "X-Values": "$TOKEN|${TOKEN}|$UNLISTED|$ANTHROPIC_API_KEY|$lower" },
    allowedEnvVars: ["TOKEN", "ANTHROPIC_API_KEY", "lower"],
  };
  const fixture = await createHttpFixture(
    (response, { headers }) => response.end(JSON.stringify({ decision: "block", reason: headers["x-values"] })),
    { fields },
  );
  const env = { TOKEN: "fake\r\n-token", UNLISTED: "fake-1", ANTHROPIC_API_KEY: "fake-2", lower: "fake-3" };
  expect((await fixture.fire({}, { env })).reason).toBe("[masked TOKEN]|[masked TOKEN]|||$lower");
  expect(fixture.requests[0].headers["x-values"]).toBe("fake-token|fake-token|||$lower");

  fields.allowedEnvVars.push("UNLISTED");
  fixture.writeHook("/hook");
  await fixture.fire({}, { env });
  expect(fixture.requests[1].headers["x-values"]).toBe("fake-token|fake-token|||$lower");
});

test.each([
  ["~/.config/hookcell/config.toml", 'forbid_grants = ["network:127.0.0.1"]', "The policy forbids requests"],
  ["~/.claude/settings.json", { allowedHttpHookUrls: [] }, "allowedHttpHookUrls"],
])("%s can forbid the request", async (file, content, message) => {
  const fixture = await createHttpFixture((response) => response.end());
  fixture.write({ [file]: content });
  expect((await fixture.fire()).reason).toContain(message);
  expect(fixture.requests).toEqual([]);
});

test("an http hook on SessionStart does not run, as in Claude Code", async () => {
  const fixture = await createHttpFixture((response) => response.end(), { event: "SessionStart" });
  await fixture.fire({ hook_event_name: "SessionStart", source: "startup" });
  expect(fixture.requests).toEqual([]);
});

// Each result was observed in Claude Code 2.1.361.
test.each([
  ["*", true],
  ["http://127.0.0.1:8400", true],
  ["http://*/text", true],
  ["*://127.0.0.1:8400/text", true],
  ["HTTP://127.*/te*", true],
  ["http://127.0.0.1/text", false],
  ["http://*/TEXT", false],
  ["*/text", false],
])("the pattern %s in allowedHttpHookUrls matches: %s", (pattern, isMatch) => {
  const { getUrlRefusal } = readHttpRules([{ data: { allowedHttpHookUrls: [pattern] } }]);
  expect(getUrlRefusal(new URL("http://127.0.0.1:8400/text")) === undefined).toBe(isMatch);
});

test("private, link-local and mapped addresses are classified as private, and loopback and public ones are not", () => {
  const addresses = ["10.0.0.1", "192.168.1.1", "169.254.0.1", "::ffff:a00:1", "fd00::1", "0.0.0.0", "::"];
  expect([...addresses, "127.0.0.1", "::1", "203.0.113.1"].filter(isPrivateAddress)).toEqual(addresses);
});
