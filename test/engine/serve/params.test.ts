import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { mcp } from "../../../extensions/mcp/index.ts";
import * as definitions from "../../../schemas/definitions/serve.ts";
import { declareUserServers, startRemoteServer } from "../../extensions/mcp/support.ts";
import { startTestServer } from "../../support/serve.ts";

test("every method's schema rejects unknown params", () => {
  const schemas = Object.entries(definitions).filter(([name]) => name.endsWith("Params"));
  expect(schemas.filter(([, schema]) => schema.additionalProperties !== false).map(([name]) => name)).toEqual([]);
});

test("a param that is not implemented is refused by name, unless it is null or false", async () => {
  const app = await startTestServer();
  const threadId = await app.startThread({ futureFlag: false, environments: null, disabledPluginIds: [] });
  for (const [method, params] of [
    ["thread/start", { environments: [] }],
    ["thread/start", { constructor: true }],
    ["thread/resume", { threadId, ephemeral: true }],
    ["thread/fork", { threadId, disableMcp: true }],
    ["thread/list", { parentThreadId: threadId }],
    ["thread/list", { projectId: "project" }],
    ["thread/list", { originators: ["editor"] }],
    ["thread/read", { threadId, futureFlag: true }],
    ["hooks/list", { threadId, cwds: ["."] }],
    ["turn/start", { threadId, input: [{ type: "text", text: "Go." }], disabledPluginIds: ["a@b"] }],
  ]) {
    const message = expect.stringContaining(`"${Object.keys(params).at(-1)}"`);
    await expect(app.call(method, params)).rejects.toMatchObject({ message, data: { code: "unsupported" } });
  }
  expect([app.model.requests, app.getAllParams("warning")]).toEqual([[], []]);
});

test("a warning names each ignored param and field", async () => {
  const app = await startTestServer(["Done."]);
  const tool = { name: "t", description: "", inputSchema: { type: "object" }, deferLoading: true };
  const threadId = await app.startThread({
    modelProvider: "other",
    approvalsReviewer: "user",
    serviceName: "editor",
    sandbox: "danger-full-access",
    dynamicTools: [{ type: "namespace", name: "n", description: "", tools: [tool] }],
  });
  await app.runTurn(threadId, "Go.", {
    approvalsReviewer: "auto_review",
    sandboxPolicy: { type: "workspaceWrite", writableRoots: [], networkAccess: true },
    collaborationMode: { mode: "default", settings: { developer_instructions: "Be brief." } },
  });
  expect(app.getAllParams("warning").map(({ message }) => /ignores (.*)\. It/.exec(message)[1])).toEqual([
    "modelProvider, serviceName, sandbox, dynamicTools.deferLoading",
    "approvalsReviewer, sandboxPolicy.networkAccess, collaborationMode.settings",
  ]);
});

test("disableMcp starts no server, also after a resume or a fork", async () => {
  const { url, methods } = await startRemoteServer(() => undefined);
  const app = await startTestServer(() => "Done.", { fixture: declareUserServers({ s: { url } }), extensions: [mcp] });
  const threadId = await app.startThread({ disableMcp: true });
  await app.runTurn(threadId);
  await app.call("thread/unsubscribe", { threadId });
  for (const method of ["thread/resume", "thread/fork"])
    await app.runTurn((await app.call(method, { threadId })).thread.id);
  expect(methods).toEqual([]);
  await app.runTurn(await app.startThread({ disableMcp: false }));
  expect(app.model.requests.map(({ tools }) => tools.includes("mcp__s__hello"))).toEqual([false, false, false, true]);
});

test("thread/list applies its filters and order before paging", async () => {
  let time = 0;
  const clock = { now: () => ++time, after: () => () => {} };
  const app = await startTestServer(() => "Done.", { clock });
  const ids = [];
  for (const text of ["Fix a.", "Add b.", `${"c".repeat(300)} Fix`]) {
    ids.push(await app.startThread());
    await app.runTurn(ids.at(-1), text);
  }
  await app.runTurn(ids[0], "Add more.");
  for (const [params, expectedIndexes, nextCursor = null] of [
    [{ archived: false, modelProviders: [], sourceKinds: ["appServer"] }, [0, 2, 1]],
    [{ archived: true }, []],
    [{ searchTerm: "Add" }, [1]],
    [{ searchTerm: "Fix", limit: 1 }, [0], "1"],
    [{ searchTerm: "Fix", limit: 1, cursor: "1" }, [2]],
    [{ includedThreadIds: ids.slice(1), excludedThreadIds: [ids[1]] }, [2]],
    [{ includedThreadIds: [] }, []],
    [{ modelProviders: ["other"] }, []],
    [{ sourceKinds: ["cli"] }, []],
    [{ sortKey: "created_at", sortDirection: "asc" }, [0, 1, 2]],
  ]) {
    const page = await app.call("thread/list", params);
    const indexes = page.data.map(({ id }) => ids.indexOf(id));
    expect([params, indexes, page.nextCursor]).toEqual([params, expectedIndexes, nextCursor]);
  }
});

test("thread/list does not parse the events after a thread's first message", async () => {
  const app = await startTestServer(["Done."]);
  const threadId = await app.startThread();
  await app.runTurn(threadId, "Fix a.");
  const database = new Sqlite(app.path("~/.local/state/hookcell/threads.sqlite"));
  database.prepare("insert into events (thread_id, event) values (?, 'not JSON')").run(threadId);
  database.close();
  expect((await app.call("thread/list", { searchTerm: "Fix" })).data).toMatchObject([{ preview: "Fix a." }]);
});
