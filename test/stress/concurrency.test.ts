import { expect, test } from "vitest";
import { readLog } from "../../hooks/log/reader.ts";
import { createHooksConfig } from "../support/environment.ts";
import { createGuardScript, createStressFixture, HOOKS_FILE, STATE_DIRECTORY } from "./fixtures.ts";

const createArray = (length, createItem) => Array.from({ length }, (_, index) => createItem(index));

test("20 processes that race to create one state directory keep every approval, and log each", async () => {
  const fixture = createStressFixture({
    [HOOKS_FILE]: createHooksConfig(
      "PreToolUse",
      createArray(20, (index) => `sh ~/hooks/guard.sh ${index}`),
    ),
    "~/hooks/guard.sh": createGuardScript("forbidden"),
  });
  fixture.saveSnapshot();
  const ids = (await fixture.list()).hooks.map(({ id }) => id);
  fixture.restoreSnapshot();

  await Promise.all(ids.map((id) => fixture.expectSuccess(["trust", id, "--yes"])));
  const { runs } = await fixture.fire({ tool_input: { command: "forbidden" } });
  expect(runs.map(({ trust, status }) => `${trust} ${status}`)).toEqual(createArray(20, () => "trusted blocked"));
  const logged = readLog({ state: fixture.path(STATE_DIRECTORY) }, (log) => log.listDecisions());
  expect(logged.map(({ id }) => id).sort()).toEqual(ids.toSorted());
});

test("a guard refuses every time while 20 processes approve, disable, revoke and fire concurrently", async () => {
  const fixture = createStressFixture({
    [HOOKS_FILE]: {
      hooks: {
        ...createHooksConfig("PreToolUse", "sh ~/hooks/guard.sh").hooks,
        ...createHooksConfig(
          "Stop",
          createArray(10, (index) => `true ${index}`),
        ).hooks,
      },
    },
    "~/hooks/guard.sh": createGuardScript("forbidden"),
  });
  await fixture.trust();
  const [guard, ...others] = (await fixture.list()).hooks;
  const input = fixture.payload({ tool_input: { command: "forbidden" } });

  async function changeApprovals({ id }, index) {
    await fixture.expectSuccess(["disable", id]);
    await fixture.expectSuccess(["trust", guard.id, "--yes", "--grant", `env:NAME_${index}`]);
    await fixture.expectSuccess(["revoke", id]);
    if (index % 2) await fixture.expectSuccess(["enable", id]);
  }
  async function fireEvents() {
    for (let round = 0; round < 3; round++)
      expect(JSON.parse((await fixture.cli(["fire", "--json"], { input })).stdout)).toMatchObject({
        outcome: "block",
        reason: "No forbidden",
      });
  }
  await Promise.all([...others.map(changeApprovals), ...createArray(10, fireEvents)]);

  const [after, ...rest] = (await fixture.list()).hooks;
  expect(after.grants).toEqual(expect.arrayContaining(createArray(10, (index) => `env:NAME_${index}`)));
  expect(rest.map(({ trust }) => trust)).toEqual(createArray(10, (index) => (index % 2 ? "untrusted" : "disabled")));
  expect(readLog({ state: fixture.path(STATE_DIRECTORY) }, (log) => log.listRuns())).toHaveLength(30);
});

test("20 installs, then 20 uninstalls, that race for hookcell's one hooks file lose no hook", async () => {
  const profileDirectories = createArray(20, (index) => `~/profile-${index}`);
  const guards = createArray(20, (index) => `true ${index}`);
  const fixture = createStressFixture(
    Object.fromEntries(
      profileDirectories.map((directory, index) => [
        `${directory}/settings.json`,
        createHooksConfig("PreToolUse", guards[index]),
      ]),
    ),
  );
  const runInEachProfile = (command) =>
    Promise.all(
      profileDirectories.map((directory) =>
        fixture.expectSuccess([command, "claude", "--yes"], { env: { CLAUDE_CONFIG_DIR: fixture.path(directory) } }),
      ),
    );
  const listCommandsByFile = () => [
    profileDirectories.flatMap((directory) => fixture.listCommands(`${directory}/settings.json`)),
    fixture.listCommands(HOOKS_FILE).sort(),
  ];

  await runInEachProfile("install");
  expect(listCommandsByFile()).toEqual([[], guards.toSorted()]);
  await runInEachProfile("uninstall");
  expect(listCommandsByFile()).toEqual([guards, []]);
});
