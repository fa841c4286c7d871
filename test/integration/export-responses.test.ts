import { expect, test } from "vitest";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { readExportState } from "../../hooks/log/export-state.ts";
import { acquireExportLease } from "../../hooks/log/export-worker.ts";
import { readLog } from "../../hooks/log/reader.ts";
import { isEntrySpan, startCollector } from "../support/collector.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

const getSession = ({ attributes }) => attributes["hookcell.session"];

/** `respond` answers the requests that contain entries. Each event logs `hookCount` runs. */
async function createFixture(respond, hookCount = 1) {
  const collector = await startCollector((spans) => (spans.some(isEntrySpan) ? respond(spans) : {}));
  const fixture = createTestEnvironment();
  const commands = Array.from({ length: hookCount }, (_, index) => `true ${index}`);
  fixture.write({
    "~/.config/hookcell/config.toml": `[log]\notlp_endpoint = "${collector.endpoint}"`,
    "hooks.json": createHooksConfig("Stop", commands),
  });
  const withLog = (callback) => readLog(resolveUserDirectories(fixture.env), callback);
  return {
    ...fixture,
    collector,
    withLog,
    fireEvent: (session_id) =>
      fixture.cli(["fire", "--config", "hooks.json"], { input: { hook_event_name: "Stop", session_id } }),
    waitForState: (expected) =>
      expect.poll(() => withLog(readExportState), { timeout: 50_000 }).toMatchObject(expected),
    listEntryRequests: () => collector.requests.filter(({ spans }) => spans.some(isEntrySpan)),
  };
}

test.each([400, 413, 500])("a span that gets %i is sent once, reported, and holds back nothing", async (status) => {
  const fixture = await createFixture((spans) =>
    getSession(spans[0]) === "bad" ? { status, body: { message: "invalid \u001b[2J span" } } : {},
  );
  await fixture.fireEvent("bad");
  await fixture.waitForState({ waiting: 0 });
  await fixture.fireEvent("good");

  expect(await fixture.cli(["export"])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(`not sent again: 1\\. .*HTTP ${status}.*invalid \\\\u\\{1b\\}`),
  });
  expect((await fixture.cli(["export"])).exitCode).toBe(0);
  expect(fixture.listEntryRequests().map(({ spans }) => spans.map(getSession))).toEqual([["bad"], ["good"]]);
});

test("spans that a partial success rejects are counted in doctor and the heartbeat, and are not sent again", async () => {
  const body = { partialSuccess: { rejectedSpans: "2", errorMessage: "too old" } };
  const fixture = await createFixture(() => ({ body }), 3);
  await fixture.fireEvent("s1");
  await fixture.waitForState({ waiting: 0 });

  const { stdout } = await fixture.cli(["doctor", "--json"], { prefix: withPrivateEtc(fixture) });
  const check = JSON.parse(stdout).checks.find(({ name }) => name === "export");
  expect(check).toMatchObject({ status: "warn", facts: { reachable: true, rejectedCount: 2 } });
  expect(await fixture.cli(["export"])).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/: 2\..*too old/) });
  const heartbeat = fixture.collector.spans.find(({ name }) => name === "hookcell.heartbeat");
  expect([heartbeat.attributes["hookcell.rejected_span_count"], fixture.listEntryRequests().length]).toEqual([2, 1]);
});

test("a partial success that only warns rejects nothing", async () => {
  const fixture = await createFixture(() => ({ body: { partialSuccess: { errorMessage: "deprecated" } } }));
  await fixture.fireEvent("s1");
  expect(await fixture.cli(["export"])).toMatchObject({ exitCode: 0, stderr: "" });
});

test("a batch that gets 413 is split until every span is delivered once", async () => {
  const fixture = await createFixture((spans) => (spans.length > 2 ? { status: 413 } : {}), 5);
  await fixture.fireEvent("s1");
  expect((await fixture.cli(["export"])).exitCode).toBe(0);
  expect(fixture.listEntryRequests().map(({ spans }) => spans.length)).toEqual([5, 3, 2, 2, 1]);
  expect(new Set(fixture.collector.entrySpans.map(({ spanId }) => spanId)).size).toBe(5);
});

test.each([429, 502, 503, 504])("a batch that gets %i is retried, no earlier than Retry-After", async (status) => {
  const responses = [{ status, headers: { "retry-after": "1" } }];
  const fixture = await createFixture(() => responses.shift() ?? {});
  await fixture.fireEvent("s1");
  expect((await fixture.cli(["export"])).exitCode).toBe(0);
  const [first, second] = fixture.listEntryRequests();
  expect(second.body).toEqual(first.body);
  expect(second.receivedAt - first.receivedAt).toBeGreaterThanOrEqual(990);
});

test("a long Retry-After date stops both export and new workers, and keeps the entries", async () => {
  const retryDate = new Date(Date.now() + 30 * 60_000).toUTCString();
  const fixture = await createFixture(() => ({ status: 429, headers: { "retry-after": retryDate } }));
  await fixture.fireEvent("s1");
  await fixture.waitForState({ failure: "throttled", waiting: 1 });

  expect(await fixture.cli(["export"])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("asked for no requests before"),
  });
  expect(fixture.collector.requests).toHaveLength(1);
  expect(
    fixture.withLog(({ database }) => acquireExportLease(database.exec("UPDATE courier SET busy_until = 0"))),
  ).toBe(false);
});

test("an unavailable collector loses no entry", async () => {
  let response = { status: 503 };
  const fixture = await createFixture(() => response);
  await fixture.fireEvent("s1");
  await fixture.waitForState({ failure: "unavailable", waiting: 1, failureCount: 1 });
  response = {};
  expect(await fixture.cli(["export"])).toMatchObject({ exitCode: 0, stdout: "Entries sent: 1." });
  await fixture.waitForState({ failure: null, retryAt: 0, failureCount: 0 });
});

test.each([308, 403])(
  "after %i, the batch is not sent again until the collector accepts a heartbeat",
  async (status) => {
    const fixture = await createFixture(() => ({}));
    fixture.collector.respond = () => ({ status });
    await fixture.fireEvent("s1");
    await fixture.waitForState({ failure: "misconfigured" });
    expect(await fixture.cli(["export"])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`${status}`) });
    expect(fixture.listEntryRequests()).toHaveLength(1);

    fixture.collector.respond = () => ({});
    expect(await fixture.cli(["export"])).toMatchObject({ exitCode: 0, stdout: "Entries sent: 1." });
  },
);
