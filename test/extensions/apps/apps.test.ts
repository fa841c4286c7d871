import { expect, test } from "vitest";
import { manualClock } from "../../../engine/testing/index.ts";
import { apps } from "../../../extensions/apps/index.ts";
import { mcp } from "../../../extensions/mcp/index.ts";
import { createTestHost } from "../../support/host.ts";
import { declareUserServers } from "../mcp/support.ts";
import { startService, TOOL_NAME } from "./service.ts";

const CALL = { tool: TOOL_NAME, input: {} };
const RESULT = "You are [masked token].";
const HOUR_MS = 3_600_000;

function createAppsHost(script, tracker, options = {}) {
  const settings = { mcp: { allow: ["mcp__*"] }, apps: { enabled: true, servers: { tracker } } };
  const host = createTestHost(script, { extensions: [mcp, apps], settings, ...options });
  const api = host.session.api(apps);
  return {
    ...host,
    api,
    /** `visitPage` stands for the browser. */
    logIn: (visitPage = fetch) => api.login("tracker", { onAuthorizationUrl: (url) => void visitPage(url) }),
    getResults: () => host.getToolCalls().map(({ errorCode, output }) => errorCode ?? output),
    getServerStates: () =>
      host
        .getEvents("extension")
        .flatMap(({ name, data }) => (name === "server" ? (data.error?.code ?? data.state) : [])),
  };
}

test("a token is renewed when it expires or is rejected, each call runs once, and no token is shown", async () => {
  const [service, clock] = [await startService(), manualClock()];
  const script = [CALL, "Done.", CALL, "Done.", CALL, { ...CALL, input: { fail: true } }, "Done."];
  const host = createAppsHost(script, { url: service.url }, { clock });
  await host.logIn();
  const { thread } = await host.run();
  await clock.advance(HOUR_MS);
  await thread.run("Again.");
  expect([service.grants.length, service.rejectionCount]).toEqual([2, 0]);
  service.accessToken = undefined;
  await thread.run("Again.");

  expect(host.getResults()).toEqual([RESULT, RESULT, RESULT, "mcp-protocol"]);
  expect(service).toMatchObject({
    callCount: 4,
    scopes: ["read"],
    grants: ["authorization_code", "refresh_token", "refresh_token"],
  });
  expect(host.getEvents("extension").filter(({ name }) => name === "renewed")).toHaveLength(2);
  expect(JSON.stringify([host.events, host.model.requests])).not.toContain("SECRET");
});

test("concurrent sessions renew an expired token once", async () => {
  const [service, clock] = [await startService(), manualClock()];
  const first = createAppsHost([CALL, "Done."], { url: service.url }, { clock });
  const second = createAppsHost([CALL, "Done."], { url: service.url }, { clock, fixture: first.fixture });
  await first.logIn();
  await clock.advance(HOUR_MS);
  await Promise.all([first.run(), second.run()]);
  expect([...first.getResults(), ...second.getResults()]).toEqual([RESULT, RESULT]);
  expect(service.grants).toEqual(["authorization_code", "refresh_token"]);
});

test("a missing or revoked login is a typed error, and a new login applies to the open thread", async () => {
  const service = await startService();
  const host = createAppsHost(["Done.", CALL, "Done.", CALL, "Done."], { url: service.url });
  const { thread } = await host.run();
  expect(host.model.requests[0].text).toMatch(/hookcell apps login tracker.*mcp-auth/);
  await host.logIn();
  await thread.run("Again.");
  service.revokeTokens();
  expect(await thread.run("Again.")).toMatchObject({ status: "completed" });
  expect(host.getResults()).toEqual([RESULT, "mcp-auth"]);
  expect(host.getServerStates().slice(0, 3)).toEqual(["mcp-auth", "ready", "mcp-auth"]);
  expect(host.api.list()).toMatchObject([{ state: "logged-out" }]);
});

test("an outage of the authorization server keeps the login", async () => {
  const service = await startService();
  const host = createAppsHost(["Done.", CALL, "Done."], { url: service.url });
  await host.logIn();
  Object.assign(service, { accessToken: undefined, tokenStatus: 503 });
  const { thread } = await host.run();
  service.tokenStatus = undefined;
  await thread.run("Again.");
  expect([host.getServerStates(), host.getResults()]).toEqual([["mcp-unavailable", "ready"], [RESULT]]);
  expect(JSON.stringify(host.events)).not.toContain("SECRET");
});

test("a token is never sent to a changed URL, and logout revokes it", async () => {
  const [service, otherService] = [await startService(), await startService()];
  const host = createAppsHost(["Done."], { url: service.url });
  await host.logIn();
  host.session.configure("apps", { enabled: true, servers: { tracker: { url: otherService.url } } });
  await host.run();
  expect([host.getServerStates(), otherService.rejectionCount]).toEqual([["mcp-auth"], 0]);
  expect(host.api.list().map(({ state }) => state)).toEqual(["logged-out", "unconfigured"]);
  expect(await host.api.logout("tracker")).toEqual({ revoked: true });
  expect([service.refreshToken, host.api.list().length]).toEqual([undefined, 1]);
});

test.for([
  ["a refusal", (query) => query.delete("code") ?? query.set("error", "access_denied"), "access_denied"],
  ["another issuer", (query) => query.set("iss", "http://127.0.0.1/other"), /issuer/i],
  ["an invalid code", (query) => query.set("code", "other"), /invalid_grant/],
])("a login ignores a redirect with another state, and fails on %s", async ([, editQuery, expectedMessage]) => {
  const host = createAppsHost([], { url: (await startService()).url });
  const statuses = [];
  const login = host.logIn(async (url) => {
    const callbackUrl = new URL((await fetch(url, { redirect: "manual" })).headers.get("location"));
    statuses.push((await fetch(callbackUrl.href.replace("state=", "state=x"))).status);
    editQuery(callbackUrl.searchParams);
    await fetch(callbackUrl);
  });
  await expect(login).rejects.toMatchObject({
    code: "app-login-failed",
    message: expect.stringMatching(expectedMessage),
  });
  expect([statuses, host.api.list()[0].state]).toEqual([[400], "logged-out"]);
});

test("the settings select the client, the scopes and the tools, and turning apps off removes the server", async () => {
  const service = await startService();
  const tracker = { url: service.url, client_id: "registered", scopes: ["a", "b"], disabled_tools: ["erase"] };
  const host = createAppsHost(["Done.", "Done."], tracker);
  await host.logIn();
  const { thread } = await host.run();
  host.session.configure("apps", { enabled: false, servers: { tracker } });
  await thread.run("Again.");
  expect(service.scopes).toEqual(["a b"]);
  expect(host.model.requests.map(({ tools }) => tools.filter((name) => name.startsWith("mcp__")))).toEqual([
    [TOOL_NAME],
    [],
  ]);
  expect(host.model.requests[1].text).toContain("hookcell-app-tracker was removed");
});

test("no other server can take a reserved name, even while apps are off", async () => {
  const { url } = await startService();
  const fixture = declareUserServers({ "hookcell-app-tracker": { url }, " hookcell-app-other": { url } });
  const host = createTestHost(["Done."], { fixture, extensions: [mcp] });
  await host.run();
  expect(host.getWarnings()).toEqual(Array(2).fill(expect.stringContaining("are reserved")));
});

test.for([
  { tracker: { url: "http://example.com/mcp" } },
  { tracker: { url: "http://localhost.example.com" } },
  { a__b: { url: "https://example.com" } },
])("the servers %j are invalid", (servers) => {
  const { session } = createTestHost([], { extensions: [apps], settings: { apps: { servers } } });
  expect(() => session.api(apps).list()).toThrow("[extensions.apps] is not valid");
});
