import { mkdirSync, readFileSync } from "node:fs";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../system/hash.ts";
import { createApprovedHookFixture } from "../support/hooks.ts";
import { requireProgram, requireRoot } from "../support/prerequisites.ts";
import { getCliCommand } from "../support/users.ts";

/** Byte 18 of a SQLite file is 2 in write-ahead log mode, and 1 with a rollback journal. */
const readJournalVersion = (file) => readFileSync(file)[18];

describe.for(["root", "an ordinary user"])("as %s", (user) => {
  /** `runScript` mounts the state directory through FUSE, and runs a script in which `"$@"` is the CLI. */
  async function createRemoteFixture(context) {
    requireRoot(context);
    requireProgram(context, "bindfs");
    const fixture = await createApprovedHookFixture("echo refused >&2; exit 2");
    fixture.write({ "~/payload.json": fixture.payload() });
    mkdirSync(fixture.path("~/remote"));
    const cliCommand = getCliCommand(user, fixture);
    const namespaceOptions = ["--mount", "--pid", "--fork", "--mount-proc", "--kill-child"];
    const mountState = "bindfs ~/.local/state ~/remote && export XDG_STATE_HOME=~/remote || exit";
    const runScript = (script) =>
      execa("unshare", [...namespaceOptions, "sh", "-c", `${mountState}\n${script}`, "sh", ...cliCommand], {
        cwd: fixture.project,
        env: fixture.env,
        extendEnv: false,
        reject: false,
      });
    return { ...fixture, runScript, state: fixture.path("~/.local/state/hookcell") };
  }

  test("state that moves to a FUSE file system keeps its approvals, and leaves write-ahead log mode", async (context) => {
    const { state, runScript, read } = await createRemoteFixture(context);
    expect(readJournalVersion(`${state}/trust.db`)).toBe(2);
    const { stdout } = await runScript(
      `for index in 1 2 3 4; do "$@" fire PreToolUse --json <~/payload.json >"$HOME/verdict-$index" & done; wait
      "$@" log --json`,
    );
    for (const index of [1, 2, 3, 4])
      expect(JSON.parse(read(`~/verdict-${index}`))).toMatchObject({ reason: "refused", messages: [] });
    expect(stdout.match(/"status": ?"blocked"/g)).toHaveLength(4);
    for (const name of ["trust.db", "log.db"]) expect(readJournalVersion(`${state}/${name}`)).toBe(1);
  });

  test.for(["nolock", "local_lock=posix"])("state on a mount with %s is never written", async (option, context) => {
    const { state, runScript, write, path } = await createRemoteFixture(context);
    // FUSE has no such option, so the process gets the mount table of an NFS client.
    write({ "~/mounts": `/dev/root / ext4 rw 0 0\nserver:/state ${path("~/remote")} nfs rw,${option} 0 0\n` });
    const cli = `sh -c 'mount --bind ~/mounts /proc/$$/mounts && exec "$@"' sh "$@"`;
    const readDatabases = () => ["trust.db", "log.db"].map((name) => sha256(readFileSync(`${state}/${name}`)));
    const digests = readDatabases();
    const cause = `${path("~/remote")} is mounted with "${option}"`;
    expect(await runScript(`${cli} trust --all --yes --no-trial --grant network`)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(cause),
    });
    const { stdout } = await runScript(`${cli} fire PreToolUse --json <~/payload.json`);
    expect(JSON.parse(stdout)).toMatchObject({ outcome: "block", reason: "refused" });
    expect(readDatabases()).toEqual(digests);
  });
});
