import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { resolveUserDirectories } from "../../../agents/user-directories.ts";
import { readExportState } from "../../../hooks/log/export-state.ts";
import { readLog } from "../../../hooks/log/reader.ts";
import { openHooks } from "../../../hooks/runtime/index.ts";
import { startCollector } from "../../support/collector.ts";
import { createHooksConfig, createTestEnvironment } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";

const CALL = {
  hook_event_name: "PreToolUse",
  session_id: "s1",
  tool_name: "Bash",
  tool_input: { command: "private work" },
};
const waitForAssertion = (check) => vi.waitFor(check, { timeout: 30_000 });

function createExportEnvironment(endpoint) {
  const environment = createTestEnvironment();
  environment.write({
    "~/.config/hookcell/config.toml": `[log]\npayloads = true\notlp_endpoint = "${endpoint}"\notlp_headers = { x-key = "made-up" }`,
    "guards.json": createHooksConfig("PreToolUse", ["echo no >&2; exit 2", "printf 'private %s' noise >&2; exit 1"]),
  });
  const fireEvent = (options = {}) =>
    environment.cli(["fire", "--config", "guards.json", "--json"], { input: CALL, ...options });
  return {
    ...environment,
    fire: fireEvent,
    readState: () => readLog(resolveUserDirectories(environment.env), readExportState),
  };
}

test("one-shot commands export runs and approvals regardless of OTEL_* variables", async () => {
  const collector = await startCollector();
  const environment = createExportEnvironment(collector.endpoint);
  await environment.fire({ env: { OTEL_TRACES_SAMPLER: "always_off", OTEL_ATTRIBUTE_COUNT_LIMIT: "1" } });
  await environment.cli(["trust", "--all", "--yes", "--config", "guards.json", "--grant", "env:HOOK_KEY"]);
  await waitForAssertion(() => expect(collector.entrySpans).toHaveLength(4));

  const [blocked, failed] = collector.entrySpans.filter(({ name }) => name === "hookcell.run");
  expect(blocked.resource).toMatchObject({ "service.name": "hookcell", "host.name": expect.any(String) });
  expect(blocked.attributes).toMatchObject({
    "hookcell.event": "PreToolUse",
    "hookcell.subject": "Bash",
    "hookcell.status": "blocked",
    "hookcell.outcome": "block",
    "hookcell.reason": "no",
    "hookcell.session": "s1",
    "hookcell.project": environment.project,
  });
  expect(BigInt(blocked.endTimeUnixNano)).toBeGreaterThan(BigInt(blocked.startTimeUnixNano));
  expect(failed).toMatchObject({ traceId: blocked.traceId, status: { code: 2, message: "exit" } });
  expect(new Set(collector.entrySpans.map(({ spanId }) => spanId)).size).toBe(4);
  expect(collector.entrySpans.find(({ name }) => name === "hookcell.decision").attributes).toMatchObject({
    "hookcell.action": "trust",
    "hookcell.id": blocked.attributes["hookcell.id"],
    "hookcell.digest": expect.stringMatching(/^sha256:/),
    "hookcell.grants": ["env:HOOK_KEY"],
  });
  expect(collector.requests[0]).toMatchObject({ url: "/v1/traces", headers: { "x-key": "made-up" } });
  expect(JSON.stringify(collector.requests)).not.toMatch(/private (work|noise)/);
});

test("a long-lived process exports while running, and a hanging collector delays no verdict", async () => {
  const collector = await startCollector(() => "hang");
  const environment = createExportEnvironment(collector.endpoint);
  const hooks = openHooks({
    cwd: environment.project,
    env: environment.env,
    configs: [environment.path("guards.json")],
    warm: false,
  });
  expect((await hooks.fire(CALL)).outcome).toBe("block");
  await waitForAssertion(() => expect(collector.requests).toHaveLength(1));

  expect(await hooks.fire(CALL)).toMatchObject({ outcome: "block", reason: "no" });
  expect(await hooks.close()).toBeUndefined();
  expect((await environment.fire()).exitCode).toBe(2);
  expect(environment.readState()).toMatchObject({ waiting: 6, sentAt: null });
});

test("entries that get HTTP 401 remain pending and are sent again with the same ids", async () => {
  const collector = await startCollector(() => ({ status: 401 }));
  const environment = createExportEnvironment(`${collector.endpoint}/v1/traces`);
  expect((await environment.fire()).exitCode).toBe(2);
  await waitForAssertion(() => expect(environment.readState().error).toContain("Unauthorized"));

  const { checks } = JSON.parse(
    (await environment.cli(["doctor", "--json"], { prefix: withPrivateEtc(environment) })).stdout,
  );
  expect(checks.at(-1)).toMatchObject({ name: "export", status: "warn", facts: { reachable: false, waiting: 2 } });

  collector.respond = () => ({});
  expect((await environment.cli(["export"])).stdout).toBe("Entries sent: 2.");
  expect(collector.requests.at(-1)).toMatchObject({ url: "/v1/traces", body: collector.requests[0].body });
  expect(environment.readState()).toMatchObject({ waiting: 0, error: null });
});

test("a collector that drops every connection changes no verdict", async () => {
  const droppingServer = createServer()
    .on("connection", (socket) => socket.destroy())
    .listen(0, "127.0.0.1");
  await once(droppingServer, "listening");
  onTestFinished(() => void droppingServer.close());
  const { exitCode, stdout, stderr } = await createExportEnvironment(
    `http://127.0.0.1:${droppingServer.address().port}`,
  ).fire();
  expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: "" });
  expect(JSON.parse(stdout)).toMatchObject({
    outcome: "block",
    reason: "no",
    messages: [expect.stringContaining("failed")],
  });
});

test("entries logged before an endpoint was configured are not exported", async () => {
  const collector = await startCollector();
  const environment = createExportEnvironment(collector.endpoint);
  await environment.fire({
    env: { XDG_CONFIG_HOME: environment.path("none") },
    input: { ...CALL, session_id: "earlier" },
  });
  await environment.fire();
  await waitForAssertion(() => expect(environment.readState().sentAt).not.toBeNull());
  expect(collector.entrySpans.map(({ attributes }) => attributes["hookcell.session"])).toEqual(["s1", "s1"]);
});

test("without a collector, fire starts no exporter and never calls fsync", async () => {
  const environment = createTestEnvironment();
  environment.write({ "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", "true") });
  await environment.cli(["trust", "--all", "--yes"]);
  const prefix = ["strace", "-f", "-o", environment.path("~/trace"), "-e", "trace=openat,execve,fsync,fdatasync"];
  expect((await environment.cli(["fire"], { input: CALL, prefix })).exitCode).toBe(0);
  expect(environment.read("~/trace")).toContain("log.db-wal");
  expect(environment.read("~/trace").match(/.*("export"|fsync|fdatasync).*/g)).toBeNull();
});
