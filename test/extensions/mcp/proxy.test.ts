import { expect, test } from "vitest";
import { apps } from "../../../extensions/apps/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { createTestHost } from "../../support/host.ts";
import { startProxy } from "../../support/proxy.ts";
import { createMcpCall, createMcpHost, startRemoteServer } from "./support.ts";

test("HTTP_PROXY carries the requests to a remote server", async () => {
  const [fixture, proxy] = [createTestEnvironment(), await startProxy(await startRemoteServer(() => undefined))];
  const url = "http://mcp.invalid/mcp";
  const env = { ...fixture.env, HTTP_PROXY: proxy.address };
  const host = createMcpHost([createMcpCall("s__hello"), "Done."], { fixture, env, servers: { s: { url } } });
  await host.run();
  expect([host.getResults(), new Set(proxy.targets)]).toEqual([["hi"], new Set([url])]);
});

test("an app's login asks HTTPS_PROXY for a tunnel, and reports its refusal", async () => {
  const [fixture, proxy] = [createTestEnvironment(), await startProxy()];
  const { session } = createTestHost([], {
    fixture,
    env: { ...fixture.env, HTTPS_PROXY: proxy.address },
    extensions: [apps],
    settings: { apps: { enabled: true, servers: { tracker: { url: "https://mcp.invalid/mcp" } } } },
  });
  await expect(session.api(apps).login("tracker", { onAuthorizationUrl() {} })).rejects.toThrow("403");
  expect(proxy.targets).toEqual(["mcp.invalid:443"]);
});
