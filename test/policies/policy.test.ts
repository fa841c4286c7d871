import { expect, test } from "vitest";
import { describePolicy } from "../../policies/description.ts";
import { groupExtensionSettings } from "../../policies/extensions.ts";
import { resolvePolicy } from "../../policies/policy.ts";

const resolveLayers = (managed, user) =>
  resolvePolicy([
    { file: "policy.toml", managed: true, content: managed },
    { file: "config.toml", managed: false, content: user },
  ]);

test.each([
  [{}, "off"],
  [{ forbid_grants: ["approve"] }, "off"],
  [{ forbid_grants: ["network"] }, "required"],
  [{ mask: ["secrets"] }, "required"],
])("under the managed policy %j, a user who turns the sandbox off gets %s", (managed, sandbox) => {
  const policy = resolveLayers(managed, { sandbox: "off" });
  expect(policy.settings.sandbox).toBe(sandbox);
  expect(policy.forbidGrants.includes("unsandboxed")).toBe(sandbox === "required");
});

test("a user can lower a managed limit, but cannot raise one or change managed log settings", () => {
  const { settings, ignored } = resolveLayers(
    { limits: { stop_blocks: 4, timeout_seconds: 60 }, log: { max_runs: 1000 } },
    { limits: { stop_blocks: 2, timeout_seconds: 90 }, log: { max_runs: 1 } },
  );
  expect(settings).toMatchObject({ "limits.stop_blocks": 2, "limits.timeout_seconds": 60, "log.max_runs": 1000 });
  expect(ignored.map(({ key }) => key)).toEqual(["limits.timeout_seconds", "log.max_runs"]);
});

test("the description lists the allow entries that apply, and no credential", () => {
  const log = { otlp_endpoint: "https://me:made-up@collector.example/?key=made-up", otlp_headers: { key: "made-up" } };
  const allow = [{ digest: "a" }, { digest: "a", grants: ["network"] }];
  const description = describePolicy(resolveLayers({ allow, log }, { allow: [{ digest: "b" }] }));
  expect(description.lists.allow).toEqual([
    { value: "a", grants: ["network"], source: "managed", file: "policy.toml" },
  ]);
  expect(JSON.stringify(description)).toContain("collector.example");
  expect(JSON.stringify(description)).not.toContain("made-up");
});

test.each([
  ["goal", "max_turns", 5, 4, true],
  ["goal", "max_turns", 5, 6, false],
  ["goal", "goals", true, false, true],
  ["goal", "goals", false, true, false],
  ["mcp", "allow", ["a", "b"], ["a"], true],
  ["mcp", "allow", [], ["mcp__*"], false],
  ["skills", "trusted", ["/a"], ["/"], false],
  ["skills", "disabled", ["a"], ["a", "b"], true],
  ["skills", "disabled", ["a"], [], false],
  ["guardian", "enabled", false, true, false],
  ["guardian", "policy", "Never push.", "", false],
])("with %s.%s managed as %j, the user's %j applies: %s", (name, key, managed, user, applies) => {
  const createConfig = (value) => ({ extensions: { [name]: { [key]: value } } });
  const { settings, ignored } = resolveLayers(createConfig(managed), createConfig(user));
  expect(groupExtensionSettings(settings)).toEqual({ [name]: { [key]: applies ? user : managed } });
  expect(ignored).toHaveLength(applies ? 0 : 1);
});
