import { readFileSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { CaseFile } from "../../schemas/definitions/cases.ts";
import { createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { runGuide } from "../support/guide.ts";
import { readCodeBlock, readTableRows } from "../support/pages.ts";
import { startPackageRegistry } from "../support/registry.ts";

test("the plugin author's guide works from its first command to its last", async () => {
  const [fixture, packages] = [createTestEnvironment(), await startPackageRegistry()];
  await packages.publishNpmPackage("prettier", "3.6.2", "echo 3.6.2");
  const prefix = withPrivateEtc(fixture);
  const { output } = await runGuide("docs/guides/plugin-authors.md", { fixture, prefix, env: packages.env });

  expect(output).toContain("3 passed");
  expect(output).toContain("[grant-needed]");
  expect(output).toContain(readCodeBlock("guides/plugin-authors", "console"));
  expect(output).toContain('block: Your rules forbid "push origin main".');
  expect(output).toContain("2 passed");
  expect(output).toMatch(/user +completed .* npx -y prettier/);
  expect(output.match(/^digest = "sha256:/gm)).toHaveLength(2);
  expect(JSON.parse(fixture.read("hookcell.sarif")).version).toBe("2.1.0");
});

test("the test case reference lists every key and option, and its example passes", async () => {
  const { properties } = CaseFile.properties.cases.items;
  expect(Object.keys(readTableRows("reference/cases", "Case fields"))).toEqual(Object.keys(properties));
  expect(Object.keys(readTableRows("reference/cases", "Expectations"))).toEqual(
    Object.keys(properties.expect.properties),
  );

  const fixture = createTestEnvironment();
  const extractFlags = (text) => text.match(/(?<=^ *|, )--[a-z]+/gm).sort();
  const help = (await fixture.cli(["test", "--help"])).stdout;
  expect(extractFlags(Object.keys(readTableRows("reference/cases", "Options")).join("\n"))).toEqual(extractFlags(help));

  const guard = 'f=$(jq -r .tool_input.file_path); echo "$f" | grep -qFf locked.txt && echo "$f is locked" >&2; exit 2';
  fixture.write({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", guard),
    "a.cases.json": readCodeBlock("reference/cases", "json"),
  });
  expect((await fixture.cli(["test"])).stdout).toContain("1 passed");
});

test("the helper reference lists every result key, and its example runs", async () => {
  const keys = /ANSWER_KEYS = (\[.*\])/.exec(readFileSync(`${ROOT}/hooks/helper/index.ts`, "utf8"))[1];
  expect(Object.keys(readTableRows("reference/helper", "Return value"))).toEqual(JSON.parse(keys));

  const { stdout } = await execa(
    process.execPath,
    ["--input-type=module", "-e", readCodeBlock("reference/helper", "ts")],
    {
      cwd: ROOT,
      input: JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command: "sudo ls" } }),
    },
  );
  expect(JSON.parse(stdout).hookSpecificOutput).toMatchObject({ permissionDecision: "ask" });
});
