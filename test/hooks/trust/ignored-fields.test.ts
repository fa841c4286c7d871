import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

test("an approval that contains a field which the agent ignores stays valid, and the guard blocks", async () => {
  const config = createHooksConfig("BeforeTool", { command: "echo refused >&2; exit 2", async: true });
  // In hookcell's own file `async` applies, so this stores the definition that release 0.1.0 stored for both files.
  const fixture = createProjectFixture({ "~/.config/hookcell/hooks.json": { ...config, dialect: "gemini" } });
  await fixture.trust();
  expect((await fixture.fire()).outcome).toBe("proceed");
  fixture.write({ "~/.config/hookcell/hooks.json": {}, "~/.gemini/settings.json": config });
  expect(await fixture.fire()).toMatchObject({ outcome: "block", runs: [{ trust: "trusted" }] });
});
