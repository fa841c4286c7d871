import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readLog } from "../../../hooks/log/reader.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { createApprovedHookFixture } from "../../support/hooks.ts";
import { createDecisionRecord, createEventRecord, seedLog } from "./fixtures.ts";

const TOKEN_BODY = "Fake0123456789abcdefghijABCDEFGHIJ01";
const TOKEN = `ghp_${TOKEN_BODY}`;
const SECRET = "planted-secret-with-no-recognizable-shape";

/** Returns the names of the log and spill files that contain `text`. */
function findStoredText({ path }, text) {
  return readdirSync(path("~/.local/state/hookcell"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /^log\.db|\.txt$/.test(entry.name))
    .filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(text))
    .map(({ name }) => name);
}

test.for([
  ["invalid output", `printf '{%50s%s' "" "$API_KEY"`],
  ["a wrong event name", `printf '{"hookSpecificOutput":{"hookEventName":"%20s%s"}}' "" "$API_KEY"`],
  ["an unknown key", `printf '{"%180s%s":1}' "" "$API_KEY"`],
])("no part of a granted secret survives the excerpt of %s", async ([, command]) => {
  const fixture = await createApprovedHookFixture(command, { grants: ["env:API_KEY"] });
  const verdict = JSON.stringify(await fixture.fire({}, { env: { API_KEY: SECRET } }));
  expect(verdict).toContain("[masked API_KEY]");
  expect(verdict).not.toContain("planted");
  expect(findStoredText(fixture, "planted")).toEqual([]);
});

test("a token in a command, a payload, a reason, stderr or long context is not stored or reported", async () => {
  const context = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","additionalContext":"%s %s"}}`;
  const fixture = await createApprovedHookFixture(
    [
      `cat >&2; exit 2`,
      `printf '%990s%s%1990s.' "" "$(jq -r .tool_input.command)" "" | tr ' ' . >&2; exit 2`,
      `TOKEN=${TOKEN} exit 1`,
      `printf '${context}' "$(seq -s ' ' 5000)" "$(jq -r .tool_input.command)"`,
    ],
    { files: { "~/.config/hookcell/config.toml": "[log]\npayloads = true\n" } },
  );
  expect(await fixture.fire({ tool_input: { command: TOKEN } })).toMatchObject({ outcome: "block" });

  expect(findStoredText(fixture, "[masked token]")).toEqual(["log.db", expect.stringMatching(/\.txt$/)]);
  for (const fragment of [TOKEN_BODY.slice(0, 5), TOKEN_BODY.slice(-8)])
    expect(findStoredText(fixture, fragment)).toEqual([]);
  const { stdout } = await fixture.cli(["report", "--json", "--no-boundaries", "--out", "report.html"]);
  for (const report of [stdout, fixture.read("report.html")]) {
    expect(report).toContain("TOKEN=[masked token] exit 1");
    expect(report).not.toContain(TOKEN_BODY.slice(0, 5));
  }
});

test("tokens that release 0.1.0 stored are masked in the entries and statistics that every reader gets", () => {
  const payload = JSON.stringify({ tool_input: { command: TOKEN } });
  const directories = seedLog(createTestEnvironment(), [
    createEventRecord({ command: TOKEN, subject: TOKEN, reason: TOKEN, stderr: TOKEN, payload }),
    createDecisionRecord({ command: TOKEN }),
  ]);
  const text = JSON.stringify(readLog(directories, (log) => [log.listRuns(), log.listDecisions(), log.getStats()]));
  expect(text).not.toContain(TOKEN_BODY);
  expect(text.match(/\[masked token\]/g)).toHaveLength(7);
});
