import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { startHttpServer } from "../../support/http-server.ts";
import { createPng, listSentImages } from "../../support/images.ts";
import { createFetchCall, runWebCalls } from "./support.ts";

const createPage = (body, type = "text/plain", headers = {}) => ({
  body,
  headers: { "content-type": type, ...headers },
});
const createRedirect = (location) => ({ status: 302, headers: { location } });
const listCodes = ({ results }) => results.map(({ errorCode }) => errorCode);

/** Serves `pages` by path, and fetches each of `paths` with only that server permitted. */
async function fetchPages(pages, { paths = Object.keys(pages), settings, options } = {}) {
  const server = await startHttpServer(({ path }, response) =>
    typeof pages[path] === "function" ? void pages[path](response) : pages[path],
  );
  const calls = paths.map((path) => createFetchCall(server.url + path));
  const host = await runWebCalls(calls, { allow: ["*"], allow_private: [server.host], ...settings }, options);
  return { ...host, server };
}

test("no tool is offered until the setting is on, and an unknown setting fails the turn with its name", async () => {
  const { model } = await runWebCalls([], { enabled: false });
  expect(model.requests[0].tools.filter((name) => name.startsWith("Web"))).toEqual([]);
  expect((await runWebCalls([], { alow: [] })).reason).toContain('unknown key "alow"');
});

test("HTML becomes text with absolute links and without scripts, after a redirect on the same host", async () => {
  const html = `<meta charset="latin1"><h1>Caf\xe9 &amp; tea</h1><script>run()</script><a href="../menu">Menu</a>
    <table><tr><td>Tea<td>3<tr><td>Milk<td>2</table>`;
  const page = createPage(gzipSync(Buffer.from(html, "latin1")), "text/html", { "content-encoding": "gzip" });
  const { results, server, getEvents } = await fetchPages(
    { "/": createRedirect("/a/b"), "/a/b": page },
    { paths: ["/"] },
  );
  expect(results[0].output.replace(/\s+/g, " ").trim()).toBe(
    `${server.url}/a/b Café & tea Menu [${server.url}/menu] Tea | 3 | Milk | 2 |`,
  );
  expect(getEvents("extension")).toMatchObject([{ name: "fetch", data: { url: `${server.url}/a/b` } }]);
});

test("a loopback address is refused by default, as a literal and after DNS resolution", async () => {
  const literal = await startHttpServer(() => createPage("secret"));
  const named = await startHttpServer(() => createPage("secret"), "localhost");
  const urls = [literal.url, `https://${literal.host}`, `http://[::ffff:7f00:1]:${literal.port}`, named.url];
  const host = await runWebCalls(
    urls.map((url) => createFetchCall(url)),
    { allow: ["*"] },
  );
  expect(listCodes(host)).toEqual(Array(4).fill("fetch-private-address"));
  expect([literal.getConnectionCount(), named.getConnectionCount(), host.status]).toEqual([0, 0, "completed"]);
});

test("allow_private permits a name that resolves to a loopback address", async () => {
  const { url, host } = await startHttpServer(() => createPage("Hello."), "localhost");
  const { results } = await runWebCalls([createFetchCall(url)], { allow: [host], allow_private: [host] });
  expect(results[0].output).toContain("Hello.");
});

test("a redirect reaches no other host, whether it is private or permitted", async () => {
  const [refused, permitted] = await Promise.all([0, 1].map(() => startHttpServer(() => createPage("secret"))));
  const targets = [refused.url, permitted.url, "file:///missing", "/3"];
  const server = await startHttpServer(({ path }) => createRedirect(targets[path.slice(1)]));
  const host = await runWebCalls(
    targets.map((_, index) => createFetchCall(`${server.url}/${index}`)),
    { allow: ["*"], allow_private: [server.host, permitted.host] },
  );
  expect(listCodes(host)).toEqual(["fetch-private-address", "fetch-redirected", "fetch-bad-url", "fetch-failed"]);
  expect(host.results[1].output).toContain(permitted.url);
  expect([refused.getConnectionCount(), permitted.getConnectionCount()]).toEqual([0, 0]);
});

test("a URL that hooks could misread is refused without a connection", async () => {
  const { host, port, getConnectionCount } = await startHttpServer(() => createPage("secret"));
  const urls = [`http://0x7f.1:${port}/`, `http://user@${host}/`, `http:${host}/`, ` http://${host}/`, "no URL"];
  const calls = urls.map((url) => createFetchCall(url));
  const session = await runWebCalls(calls, { allow: ["*"], allow_private: [host] });
  expect([listCodes(session), getConnectionCount()]).toEqual([Array(5).fill("fetch-bad-url"), 0]);
});

test("a host that is not in allow needs approval", async () => {
  const pages = { "/": createPage("Hello.") };
  const denied = await fetchPages(pages, { settings: { allow: [] } });
  expect([listCodes(denied), denied.server.getConnectionCount()]).toEqual([["not-approved"], 0]);
  const approved = await fetchPages(pages, { settings: { allow: [] }, options: { approve: () => true } });
  expect(approved.results[0].output).toContain("Hello.");
});

test("a PreToolUse hook refuses a fetch by its URL", async () => {
  const hooks = { PreToolUse: "grep -q /forbidden && { echo No. >&2; exit 2; }; true" };
  const host = await fetchPages({ "/forbidden": createPage("a"), "/open": createPage("b") }, { options: { hooks } });
  expect(listCodes(host)).toEqual(["hook-refused", undefined]);
  expect(host.server.requests.map(({ path }) => path)).toEqual(["/open"]);
});

test("each failure of a server has its own code, and the turn completes", async () => {
  const oversized = Buffer.alloc(5 * 2 ** 20 + 1, "a");
  const host = await fetchPages({
    "/large": createPage(oversized),
    "/compressed": createPage(gzipSync(oversized), "text/plain", { "content-encoding": "gzip" }),
    "/binary": createPage("%PDF", "application/pdf"),
    "/missing": { status: 404 },
    "/reset": (response) => response.write("partial", () => response.destroy()),
  });
  expect(listCodes(host)).toEqual(
    ["too-large", "too-large", "not-text", "failed", "failed"].map((id) => `fetch-${id}`),
  );
  expect(host.status).toBe("completed");
});

test("fetch_timeout covers the headers and the body", async () => {
  const pages = { "/headers": () => {}, "/body": (response) => response.write("partial") };
  const host = await fetchPages(pages, { settings: { fetch_timeout: 0.05 } });
  expect(listCodes(host)).toEqual(["fetch-timeout", "fetch-timeout"]);
});

test("a long page is read in sections, and an image is shown", async () => {
  const image = createPng();
  const text = `${"word ".repeat(4800)}the end`;
  const { url, host } = await startHttpServer(({ path }) => createPage(path === "/" ? text : image));
  const calls = [0, 24_000, 30_000].map((offset) => createFetchCall(url, { offset }));
  const { results, model } = await runWebCalls([...calls, createFetchCall(`${url}/logo`)], {
    allow: [host],
    allow_private: [host],
  });
  expect(results).toMatchObject([
    { output: expect.stringMatching(/word \n\[More follows, from offset 24000 of 24007.\]$/) },
    { output: `${url}/\n\nthe end` },
    { errorCode: "past-end" },
    { outcome: "completed" },
  ]);
  expect(listSentImages(model.requests[1])).toEqual([image.toString("base64")]);
});
