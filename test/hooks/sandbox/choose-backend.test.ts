import { expect, test } from "vitest";
import { runCliInContainer } from "../../support/container.ts";
import { createApprovedHookFixture } from "../../support/hooks.ts";

test("without user namespaces a hook runs only once the policy allows Landlock, and is confined then", async () => {
  const fixture = await createApprovedHookFixture("{ echo started; cat .env; } >&2; exit 2", {
    files: { ".env": "SECRET" },
  });
  const fireEvent = async () => {
    const { stdout } = await runCliInContainer(fixture, ["fire", "--json"], { input: fixture.payload() });
    return JSON.parse(stdout).runs[0];
  };
  expect(await fireEvent()).toMatchObject({ cause: "no-sandbox" });
  fixture.write({ "~/.config/hookcell/config.toml": 'sandbox = "landlock"' });
  expect((await fireEvent()).stderr).toBe("started\ncat: .env: Permission denied");
});
