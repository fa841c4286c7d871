// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references to environment variables
import { expect, test } from "vitest";
import { createApprovedHookFixture } from "../../support/hooks.ts";

const GEMINI = { at: ".gemini/settings.json", event: "BeforeTool" };
const env = { LEVEL: "strict", EMPTY: "", API_TOKEN: "fake-secret" };

async function getExpandedValue(value, options) {
  const fixture = await createApprovedHookFixture(
    { command: "printenv VALUE >&2; exit 2", env: { VALUE: value } },
    options,
  );
  return (await fixture.fire({}, { env })).runs[0].stderr;
}

test("variables in a Gemini CLI handler's env are expanded, except secrets that were not granted", async () => {
  const value = "$LEVEL ${LEVEL} ${UNSET:-a} ${EMPTY:-b} $UNSET $constructor $API_TOKEN";
  expect(await getExpandedValue(value, GEMINI)).toBe("strict strict a b $UNSET $constructor $API_TOKEN");
});

test("a granted secret is expanded, and masked in the output", async () => {
  expect(await getExpandedValue("$API_TOKEN", { ...GEMINI, grants: ["env:API_TOKEN"] })).toBe("[masked API_TOKEN]");
});

test("other dialects do not expand env", async () => {
  expect(await getExpandedValue("$LEVEL", { at: ".hookcell/hooks.json" })).toBe("$LEVEL");
});

test("variables in a Gemini CLI command are expanded even in single quotes", async () => {
  const fixture = await createApprovedHookFixture("echo '$LEVEL' >&2; exit 2", GEMINI);
  expect((await fixture.fire({}, { env })).reason).toBe("strict");
});
