import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { listResolvedPaths } from "../../agents/resolved-paths.ts";
import { createApprovedHookFixture, createProjectFixture } from "../support/hooks.ts";

const createPrinter = (field) => `jq -c .${field} >&2; exit 2`;
const createReadCall = (file_path) => ({ tool_name: "Read", tool_input: { file_path } });

test("includeWorkspaceRoots gives the agent's roots, or else the session's directory", async () => {
  const handler = { command: createPrinter("workspace_roots"), includeWorkspaceRoots: true };
  const fixture = await createApprovedHookFixture(handler, { at: ".codex/hooks.json" });
  expect(JSON.parse((await fixture.fire()).reason)).toEqual([fixture.project]);
  expect(JSON.parse((await fixture.fire({ workspace_roots: ["/a", "/b"] })).reason)).toEqual(["/a", "/b"]);
});

test("bindResolvedPaths gives the agent's list, or else follows the link", async () => {
  const fixture = await createApprovedHookFixture({
    command: createPrinter("resolved_paths"),
    bindResolvedPaths: true,
  });
  symlinkSync("../secret", fixture.path("link"));
  const getPaths = async (fields) => JSON.parse((await fixture.fire(fields)).reason);
  expect(await getPaths(createReadCall("link"))).toEqual(["link", "~/secret"].map(fixture.path));
  expect(await getPaths({ ...createReadCall("link"), resolved_paths: ["/a"] })).toEqual(["/a"]);
  expect(await getPaths({})).toBeNull();
});

test("resolved_paths is computed again for a rewritten input", async () => {
  const rewriter = `echo '{"hookSpecificOutput":{"updatedInput":{"file_path":"link"}}}'`;
  const guard = { command: "! grep -q secret || { echo refused >&2; exit 2; }", bindResolvedPaths: true };
  const fixture = await createApprovedHookFixture([rewriter, guard], { at: "~/.claude/settings.json" });
  symlinkSync("../secret", fixture.path("link"));
  const verdict = await fixture.fire({ ...createReadCall("notes"), resolved_paths: [fixture.path("notes")] });
  expect(verdict.outcome).toBe("block");
});

test("the list has each link in a chain, as in Claude Code, and a cycle ends", () => {
  const fixture = createProjectFixture({ "secret/key": "" });
  const links = { directory: "secret", second: "directory/key", first: "second", cycle: "cycle" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, fixture.path(name));
  const expectPaths = (...names) => expect(listResolvedPaths(fixture.path(names[0]))).toEqual(names.map(fixture.path));
  expectPaths("first", "second", "directory/key", "secret/key");
  expectPaths("directory/new/file", "secret/new/file");
  expectPaths("cycle");
});
