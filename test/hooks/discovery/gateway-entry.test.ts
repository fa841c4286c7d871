import { expect, test } from "vitest";
import { buildGatewayGroup } from "../../../engine/gateway/entries.ts";
import { isGateway } from "../../../hooks/discovery/gateway-entry.ts";
import { AGENTS } from "../../../schemas/dialects.ts";
import { createApprovedHookFixture } from "../../support/hooks.ts";

test.for([
  `'/home/a b/hookcell-gateway' hook --host codex --managed CODEX_HOME=/x || echo '{"reason":"hookcell is missing"}'`,
  "hookcell hook --host=claude --future-flag 2>/dev/null || exit 2",
  'A=1 "$HOME/bin/hookcell" hook --host gemini',
  "npx -y hookcell@0.1.0 hook --host claude",
  "node /opt/hookcell/dist/hookcell.cjs hook --host claude",
  "timeout -s KILL 30 env A=1 hookcell hook --host claude || { echo failed >&2; exit 2; }",
  "command -v hookcell >/dev/null && exec hookcell hook --host claude",
  "bash -lc 'hookcell hook --host claude'",
])("%s is the gateway", (command) => {
  expect(isGateway({ command })).toBe(true);
});

test("the entries that install writes and the exec form are the gateway", () => {
  const handlers = AGENTS.flatMap(
    (agent) => buildGatewayGroup({ agent, launcher: "/x/hookcell-gateway" }, "Stop").hooks,
  );
  expect(handlers.filter((handler) => !isGateway(handler))).toEqual([]);
  expect(isGateway({ command: "/a b/hookcell", args: ["hook", "--host", "claude"] })).toBe(true);
});

test.for([
  "echo hookcell hook --host claude",
  "sh guard.sh # replaces hookcell hook --host claude",
  "sh ~/hookcell/guard.sh hook --host claude",
  "node guard.js hookcell hook --host claude",
  "sh guard.sh && hookcell hook --host claude",
])("%s is a hook", (command) => {
  expect(isGateway({ command })).toBe(false);
});

test("a guard that contains the gateway's command as text is listed and refuses", async () => {
  const fixture = await createApprovedHookFixture("! grep -q 'hookcell hook --host ' || { echo refused >&2; exit 2; }");
  expect((await fixture.list()).hooks).toHaveLength(1);
  expect((await fixture.fire({ tool_input: { command: "hookcell hook --host claude" } })).outcome).toBe("block");
});
