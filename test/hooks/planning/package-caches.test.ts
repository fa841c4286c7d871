import { expect, test } from "vitest";
import { execInWorkspace } from "../../../hooks/runtime/exec.ts";
import { HookSession } from "../../../hooks/session/session.ts";
import { createApprovedHookFixture, createProjectFixture, fireWarm } from "../../support/hooks.ts";

const CRATE = "~/.cargo/registry/cache/a.crate";

test("a command that is not a hook reads a cache, but not the login file, and its writes are discarded", async () => {
  const fixture = createProjectFixture({ [CRATE]: "cached\n", "~/.cargo/credentials.toml": "token" });
  const session = new HookSession({ cwd: fixture.project, env: fixture.env });
  const argv = ["sh", "-c", `cat ${CRATE} ~/.cargo/credentials.toml; echo changed > ${CRATE}`];
  const command = { argv, write: true, home: "check", timeoutMs: 30_000, outputBytes: 1000 };
  for (let index = 0; index < 2; index++) expect((await execInWorkspace(session, command)).stdout).toBe("cached\n");
  expect(fixture.read(CRATE)).toBe("cached\n");
  session.store.close();
});

test("a warm sandbox sees a package that was cached after it started", async () => {
  const fixture = await createApprovedHookFixture("ls ~/.cargo/registry/cache >&2", { files: { [CRATE]: "" } });
  let count = 0;
  const addCrate = () => fixture.write({ [`~/.cargo/registry/cache/new-${++count}.crate`]: "" });
  const { runs } = await fireWarm(fixture.open({ warm: true }), fixture.payload(), addCrate);
  expect(runs[0].stderr).toContain(`new-${count}.crate`);
});

test.for([
  ["~/.cargo/registry/cache", 1],
  ["~/.c*/registry/*/a.crate", 1],
  ["~/.env*", 0],
])("with the mask %s, a test for a cached file exits %i", async ([mask, exitCode]) => {
  const files = { [CRATE]: "", "~/.config/hookcell/config.toml": `mask = ["${mask}"]` };
  const fixture = await createApprovedHookFixture(`test -e ${CRATE}`, { files });
  expect((await fixture.fire()).runs).toMatchObject([{ exitCode }]);
});

test("a hook cannot leave cargo config for another hook in a relocated CARGO_HOME", async () => {
  const commands = [
    'echo [build] > "$CARGO_HOME/config"',
    'test -d "$CARGO_HOME/registry" -a ! -s "$CARGO_HOME/config"',
  ];
  const fixture = await createApprovedHookFixture(commands, { files: { "~/tools/cargo/registry/a": "" } });
  const options = { env: { CARGO_HOME: fixture.path("~/tools/cargo") } };
  await fixture.fire({}, options);
  expect((await fixture.fire({}, options)).runs).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }]);
});
