import { mkdirSync, symlinkSync } from "node:fs";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { matchDenial } from "../../engine/gateway/installed-gateway.ts";
import { ROOT } from "../../support/environment.ts";
import { runGuide } from "../../support/guide.ts";
import { readPage } from "../../support/pages.ts";
import { requireRoot } from "../../support/prerequisites.ts";
import { AUDIT, createRolloutFixture, installPlugin } from "./fixture.ts";

const GUARD =
  'echo call >> ~/.guard/calls; grep -qFf ~/.guard/rules && { echo "a listed command" >&2; exit 2; }; exit 0';
const GUARD_FILES = { "~/.guard/rules": "terraform destroy\n", "~/.guard/calls": "" };

test("the operator's guide leads from audit to enforcement, and a plugin's guard never stops working", async (context) => {
  requireRoot(context);
  const fixture = createRolloutFixture(undefined, GUARD_FILES);
  installPlugin(fixture, "1.0.0", GUARD);
  mkdirSync(fixture.path("~/npm/lib/node_modules"), { recursive: true });
  symlinkSync(ROOT, fixture.path("~/npm/lib/node_modules/hookcell"));
  const env = { npm_config_prefix: fixture.path("~/npm"), npm_config_update_notifier: "false" };
  const { output } = await runGuide("docs/guides/operators.md", { fixture, prefix: fixture.prefix, env });

  expect(output).toMatch(/^mode +"audit" +managed \/etc\/hookcell\/policy\.d\/audit\.toml$/m);
  expect(output).toMatch(/^managed_only +true +managed \/etc\/hookcell\/policy\.toml$/m);
  expect(output).toContain("block: The command would rewrite or delete the shared branch main.");
  expect(output).toContain("calls the managed gateway");
  expect(output).toContain("it would be denied: read ~/.guard/rules");
  expect(output).toContain("Enforcing would affect 0 of");
  expect(output).toMatch(/trusted +PreToolUse/);
  expect(output).toMatch(/managed +4 +1 +0 +0 .*dangerous_commands/);
  for (const file of readPage("guides/operators").match(/(?<=src: )stage\/[\w/-]+/g)) expect(output).toContain(file);

  expect((await fixture.readJson(["list"])).mode).toBe("enforce");
  const sendCall = (command) => fixture.sendEvent("PreToolUse", { tool_input: { command } });
  expect(await sendCall("terraform destroy")).toMatchObject(matchDenial("a listed command"));
  expect(await sendCall("ls")).toEqual({});
  expect(fixture.read("~/.guard/calls")).toBe("call\n".repeat(6));
});

test("the report shows what enforcing would change, and a merge joins the machines' entries", async (context) => {
  requireRoot(context);
  const fixture = createRolloutFixture(`${AUDIT}managed_only = true`, GUARD_FILES);
  installPlugin(fixture, "1.0.0", `${GUARD} # <script>`);
  await fixture.installManaged();
  await fixture.fire();
  const { stdout } = await fixture.cli(["report", "--no-boundaries", "--out", "one.html"]);
  expect(stdout).toMatch(/Outside the sandbox\n.*The policy is in audit mode/);
  expect(stdout).toContain("[[allow]]");
  expect(fixture.read("one.html")).toContain("would be denied: read ~/.guard/rules");

  const report = JSON.parse(fixture.read("one.json"));
  expect(report.denials).toContainEqual(expect.objectContaining({ target: "~/.guard/rules", state: "undecided" }));
  const [hook] = report.audit.hooks;
  const createCopy = (fields, hookFields = {}) => ({
    ...report,
    ...fields,
    audit: { hooks: [{ ...hook, ...hookFields }] },
  });
  fixture.write({
    "other-project.json": createCopy({ project: "/other" }),
    "two.json": createCopy({ machine: "two" }, { grants: ["network:example.test"] }),
    "forged.json": createCopy({ machine: "forged" }, { digest: '"\nsandbox = "off' }),
  });
  await fixture.cli([
    "report",
    "--merge",
    "one.json",
    "other-project.json",
    "two.json",
    "forged.json",
    "--out",
    "fleet.html",
  ]);
  const { audit, rejected } = JSON.parse(fixture.read("fleet.json"));
  expect(rejected).toMatchObject([{ file: "forged.json" }]);
  expect(audit.hooks).toMatchObject([{ plugin: "guard@corp", runCount: 2 }]);
  expect(parse(audit.policy)).toEqual({
    allow: [{ digest: hook.digest, grants: ["network:example.test", "write:~/.guard/"], plugin: "guard@corp" }],
  });
  expect(fixture.read("fleet.html")).toContain("network:example.test");
});
