import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { findBubblewrap } from "../../system/bubblewrap.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { BACKEND } from "../support/backend.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { BLOCK } from "../support/hooks.ts";
import { requireRoot } from "../support/prerequisites.ts";
import { getCliCommand } from "../support/users.ts";

/** The Landlock project can mount nothing, and is already in a PID namespace. */
const HAS_MOUNTS = BACKEND !== "landlock";
const requireMounts = (context) => HAS_MOUNTS && requireRoot(context);
const MIB = 1024 * 1024;
const writeZeros = (mebibytes, path) => `head -c ${mebibytes}M /dev/zero > ${path}`;
/** Python code that holds its resources until it is killed. Without a limit, it exits 0 after 30 s. */
const holdInPython = (code) => `python3 -c '${code}\nimport time; time.sleep(30)'; true`;

/**
 * Fires one event for each element of `events`, which is the hooks' commands or `{ shell }` for a command on the host.
 * With `HAS_MOUNTS`, everything runs in a new PID namespace, with HOME on a tmpfs of 128 MiB. Returns the verdicts.
 */
async function fireEvents(user, limits, events, { files = {}, setup = "" } = {}) {
  const fixture = createTestEnvironment();
  const configFiles = events.map((hooks, index) => [`~/hooks-${index}.json`, createHooksConfig("PreToolUse", hooks)]);
  fixture.write({
    "~/.config/hookcell/config.toml": `[limits]\n${limits}`,
    ...Object.fromEntries(configFiles),
    ...files,
  });
  const cli = getCliCommand(user, fixture).map(quoteShellWord).join(" ");
  const commands = events.map(
    ({ shell }, index) =>
      shell ??
      `cp -p ~/hooks-${index}.json ~/hooks.json; ${cli} fire PreToolUse --json --config ~/hooks.json; printf '\\0'`,
  );
  const mountHome = `cp -a ~ ../../original && mount -t tmpfs -o size=128m tmpfs ~ && cp -aT ${fixture.root}/original ~ && cd ~/app || exit`;
  // Without a tmpfs, an unreadable directory would outlast the script, and its owner could not delete it.
  const script = (HAS_MOUNTS ? [mountHome, setup, ...commands] : [setup, ...commands, "chmod -R u+rwX ~"]).join("\n");
  const [program, ...args] = HAS_MOUNTS ? ["unshare", "--pid", "--kill-child", "--mount-proc", "bash"] : ["bash"];
  const { stdout } = await execa(program, [...args, "-c", script], {
    cwd: fixture.project,
    env: { ...fixture.env, BWRAP: findBubblewrap() },
    extendEnv: false,
    stdin: "ignore",
  });
  return stdout
    .split("\0")
    .slice(0, -1)
    .map((text) => JSON.parse(text));
}

const matchFailure = (setting) => ({ cause: "resource-limit", detail: expect.stringContaining(`limits.${setting} (`) });
const PASSED = { outcome: "proceed", runs: [{ cause: null }] };
const CARGO_CACHE = { "~/.cargo/registry/cache/a.crate": "package" };

const SYSTEM_V_SEGMENTS = `import ctypes
libc = ctypes.CDLL(None); libc.shmat.restype = ctypes.c_void_p
for _ in range(16):
  address = libc.shmat(libc.shmget(0, 1 << 20, 0o600), None, 0)
  ctypes.memset(address, 1, 1 << 20); libc.shmdt(ctypes.c_void_p(address))`;

const EXCESSES = [
  ["processes", "processes", 20, "(for i in $(seq 60); do sleep 30 & done; wait) 2>/dev/null; true"],
  [
    "threads",
    "processes",
    20,
    holdInPython(
      "import _thread, time\ntry: [_thread.start_new_thread(time.sleep, (30,)) for _ in range(60)]\nexcept Exception: pass",
    ),
  ],
  ["a file in the project", "file_bytes", MIB, `${writeZeros(4, "large")}; true`],
  ["a file in /tmp", "file_bytes", MIB, `exec 2>/dev/null; trap '' XFSZ; ${writeZeros(4, "/tmp/large")}; true`],
  ["/tmp", "tmp_bytes", 4 * MIB, writeZeros(6, "/tmp/large")],
  ["empty files in /tmp", "tmp_bytes", MIB, "cd /tmp; seq 2000 | xargs touch"],
  ["a deleted file", "tmp_bytes", 4 * MIB, "exec 5>/tmp/large; rm /tmp/large; head -c 6M /dev/zero >&5; sleep 30"],
  ["HOME", "home_bytes", 4 * MIB, "fallocate -l 6M ~/large"],
  ["an unreadable directory", "home_bytes", 4 * MIB, `mkdir ~/d; ${writeZeros(6, "~/d/$'\\xff'")}; chmod 0 ~/d`],
  ["/dev/shm", "shared_memory_bytes", 4 * MIB, `${writeZeros(16, "/dev/shm/large")}; true`],
  [
    "a memfd",
    "shared_memory_bytes",
    4 * MIB,
    holdInPython('import os; os.write(os.memfd_create("m"), bytes(16 << 20))'),
  ],
  [
    "a shared mapping",
    "shared_memory_bytes",
    4 * MIB,
    holdInPython("import mmap; m = mmap.mmap(-1, 16 << 20); m.write(bytes(16 << 20))"),
  ],
  ["detached System V segments", "shared_memory_bytes", 4 * MIB, holdInPython(SYSTEM_V_SEGMENTS)],
  ["a package cache", "cache_bytes", 4 * MIB, `${writeZeros(6, "~/.cargo/registry/cache/large")}; true`],
];

describe.for(["root", "an ordinary user"])("as %s", { timeout: 600_000 }, (user) => {
  test.for(EXCESSES)("%s over limits.%s fails a hook that exits 0", async ([, setting, limit, command], { skip }) => {
    requireMounts({ skip });
    const [verdict] = await fireEvents(user, `${setting} = ${limit}`, [[command]], { files: CARGO_CACHE });
    expect(verdict).toMatchObject({ outcome: "ask", runs: [{ status: "failed", ...matchFailure(setting) }] });
  });

  test("a hook within every limit passes, and a refusal over one holds", async ({ skip }) => {
    requireMounts({ skip });
    const limits = ["file", "tmp", "home", "shared_memory", "cache"].map((name) => `${name}_bytes = ${4 * MIB}`);
    const paths = ["large", "/tmp/large", "~/large", "/dev/shm/large"];
    if (HAS_MOUNTS) paths.push("~/.cargo/registry/cache/large");
    const fill = `set -e; ${paths.map((path) => writeZeros(3, path)).join("; ")}; for i in $(seq 10); do sleep 0.3 & done; wait`;
    const events = [[fill], [`${writeZeros(2, "/tmp/more")}; ${BLOCK}`], ["echo refused >&2; exit 2"]];
    const refused = {
      outcome: "block",
      reason: expect.stringContaining("refused"),
      runs: [{ cause: "resource-limit" }],
    };
    expect(
      await fireEvents(user, `processes = 20\n${limits.join("\n")}`, events, { files: CARGO_CACHE }),
    ).toMatchObject([{ runs: [{ cause: null }] }, refused, refused]);
  });

  test("HOME is limited across events, and deleting files ends the failures", async ({ skip }) => {
    requireMounts({ skip });
    const events = [[writeZeros(3, "~/first")], [writeZeros(3, "~/second")], ["rm ~/first"]];
    expect(await fireEvents(user, `home_bytes = ${4 * MIB}`, events)).toMatchObject([
      { runs: [{ cause: null }] },
      { outcome: "ask", runs: [matchFailure("home_bytes")] },
      PASSED,
    ]);
  });

  test("storage at twice its limit cannot grow, and does not silence a guard that may fail open", async ({ skip }) => {
    requireMounts({ skip });
    const fill = ["fallocate -l 10M /tmp/large"];
    const guard = {
      command: "trap '' XFSZ; echo rm > /tmp/call; grep -q rm /tmp/call && exit 2; wc -c < /tmp/call >&2",
      onFailure: "continue",
    };
    const clear = { shell: "rm ~/.local/state/hookcell/homes/*/tmp/large" };
    const events = [fill, [guard], clear, [guard], fill, ["rm /tmp/large"], ["true"]];
    expect(await fireEvents(user, `tmp_bytes = ${4 * MIB}`, events)).toMatchObject([
      { runs: [matchFailure("tmp_bytes")] },
      { outcome: "ask", runs: [{ ...matchFailure("tmp_bytes"), stderr: expect.stringMatching(/\n0$/) }] },
      { outcome: "block", runs: [{ cause: null }] },
      { runs: [matchFailure("tmp_bytes")] },
      { runs: [matchFailure("tmp_bytes")] },
      PASSED,
    ]);
  });

  test("the hook that fills /tmp is killed, and a guard that shares it still refuses", async ({ skip }) => {
    requireMounts({ skip });
    const filler = `${writeZeros(6, "/tmp/large")}; sleep 30; echo survived >&2`;
    const guard = `until [ -s /tmp/large ]; do sleep 0.1; done; sleep 1; echo rm > /tmp/call; grep -q rm /tmp/call && ${BLOCK}`;
    const [verdict] = await fireEvents(user, `tmp_bytes = ${4 * MIB}`, [[filler, guard]]);
    expect(verdict).toMatchObject({ outcome: "block", runs: [{ ...matchFailure("tmp_bytes"), stderr: "" }, {}] });
  });

  test("memory is limited with a bubblewrap that lacks --size", async ({ skip }) => {
    requireMounts({ skip });
    const wrapper = `#!/bin/bash
      cat <&4 > /tmp/options.$$; exec 4</tmp/options.$$
      if grep -qzx -- --size /tmp/options.$$; then rm /tmp/options.$$; echo 'bwrap: Unknown option --size' >&2; exit 1; fi
      rm /tmp/options.$$; exec REAL_BWRAP "$@"`;
    const setup = `cp $BWRAP ~/real-bwrap; sed -i "s|REAL_BWRAP|$HOME/real-bwrap|" ~/old-bwrap; mount --bind ~/old-bwrap $BWRAP`;
    const command = `${writeZeros(16, "/dev/shm/large")}; sleep 30; echo survived >&2`;
    const [verdict] = await fireEvents(user, `shared_memory_bytes = ${4 * MIB}`, [[command]], {
      files: { "~/old-bwrap": wrapper },
      setup,
    });
    expect(verdict.runs).toMatchObject([{ ...matchFailure("shared_memory_bytes"), stderr: "" }]);
  });
});
