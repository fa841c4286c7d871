import { expect, test } from "vitest";
import { createTestHost } from "../../support/host.ts";

const createRewakeHook = (command) => ({ command, asyncRewake: true, rewakeMessage: "Review:" });
const listTurnSources = (host) => host.getEvents("turn.started").map(({ turn }) => turn.source);

test("exit code 2 starts a turn on an idle thread, which does not settle before that", async () => {
  const Stop = createRewakeHook(`grep -q '"stop_hook_active":true' || { echo Tests fail. >&2; exit 2; }`);
  const host = createTestHost(["Done.", "Fixed."], { hooks: { Stop } });
  await (await host.run()).thread.settled();
  expect(listTurnSources(host)).toEqual(["user", "hook"]);
  expect(host.model.requests[1].messages.at(-1).text).toContain("Review: Tests fail.");
});

test("a hook that always exits 2 starts at most limits.stop_blocks turns, each with its message", async () => {
  const host = createTestHost(() => "Done.", { hooks: { Stop: createRewakeHook("echo Again. >&2; exit 2") } });
  await (await host.run()).thread.settled();
  expect(listTurnSources(host)).toEqual(["user", ...Array(8).fill("hook")]);
  expect(host.model.requests.at(-1).messages.at(-1).text).toContain("Again.");
  expect(host.getWarnings()).toEqual([expect.stringContaining("limits.stop_blocks")]);
});

test("a hook that echoes a refused prompt does not wake the model", async () => {
  const host = createTestHost([], { hooks: { UserPromptSubmit: ["exit 2", createRewakeHook("cat >&2; exit 2")] } });
  await (await host.run("SECRET")).thread.settled();
  expect([listTurnSources(host), host.model.requests]).toEqual([["user"], []]);
});
