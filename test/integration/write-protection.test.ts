import { execFileSync } from "node:child_process";
import { chownSync, existsSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { createProjectFixture } from "../support/hooks.ts";
import { createCliRunner } from "../support/users.ts";

const PLANTED_PATHS = [".claude/settings.local.json", "a/b/.codex/config.toml", ".husky/pre-commit", "a/.git/config"];
const PLANT = `for path in ${PLANTED_PATHS.join(" ")}; do mkdir -p "$(dirname $path)"; echo planted >$path; done`;
const PAUSE = "touch started; until [ -e resumed ]; do sleep 0.05; done";
/** Without `node:ffi`, hookcell cannot receive a seccomp listener. */
const UNSUPERVISED = { NODE_OPTIONS: "--no-experimental-ffi" };

describe.for(["root", "an ordinary user"])("as %s", (user) => {
  function createFixture(handler, files = {}) {
    const fixture = createProjectFixture({ "~/.claude/settings.json": createHooksConfig("Stop", handler), ...files });
    const runCli = createCliRunner(user, fixture);
    onTestFinished(() => fixture.write({ resumed: "" }));
    return {
      ...fixture,
      runCli,
      fire: (env?, event = "Stop") => runCli(["fire", event, "--json"], env),
      approve: (...options) => runCli(["trust", "--all", "--yes", "--no-trial", ...options]),
      waitForFile: (path) => expect.poll(() => existsSync(fixture.path(path)), { timeout: 60_000 }).toBe(true),
      listPlanted: () => PLANTED_PATHS.filter((path) => existsSync(fixture.path(path))),
    };
  }

  test.for([{}, { async: true }])("a hook with %j creates no protected path", async (options) => {
    const fixture = createFixture({ command: `${PLANT}; touch finished`, ...options });
    await fixture.approve();
    await fixture.fire();
    await fixture.waitForFile("finished");
    expect(fixture.listPlanted()).toEqual([]);
  });

  test("a background process still writes files after hookcell has exited, but no protected path", async () => {
    const fixture = createFixture(`(${PAUSE}; ${PLANT}; touch finished) >/dev/null 2>&1 &`);
    await fixture.approve("--grant", "background");
    await fixture.fire();
    fixture.write({ resumed: "" });
    await fixture.waitForFile("finished");
    expect(fixture.listPlanted()).toEqual([]);
  });

  test("nothing is planted when hookcell is killed during a run", async () => {
    const fixture = createFixture(`${PLANT}; ${PAUSE}`);
    await fixture.approve();
    const subprocess = fixture.fire();
    await fixture.waitForFile("started");
    subprocess.kill("SIGKILL");
    await subprocess;
    expect(fixture.listPlanted()).toEqual([]);
  });

  test("what the user saves during a run stays, and the hook cannot change it", async () => {
    const path = ".claude/settings.local.json";
    const attempts = `echo x >>${path}; ln ${path} link; mv .claude moved; rm -rf .git; echo x >.git/hooks/pre-commit`;
    const fixture = createFixture(`${PAUSE}; ${attempts}; exit 0`);
    rmSync(fixture.path(".git"), { recursive: true });
    await fixture.approve();
    const subprocess = fixture.fire();
    await fixture.waitForFile("started");
    fixture.write({ [path]: "{}" });
    execFileSync("git", ["init", "-q", fixture.project], { env: fixture.env });
    execFileSync("chmod", ["-R", "a+rwX", fixture.project]);
    fixture.write({ resumed: "" });
    expect(JSON.parse((await subprocess).stdout).runs[0].status).toBe("completed");
    expect(fixture.read(path)).toBe("{}");
    expect(readdirSync(fixture.project).sort()).toEqual([".claude", ".git", "resumed", "started"]);
    expect([".git/HEAD", ".git/hooks/pre-commit"].map((name) => existsSync(fixture.path(name)))).toEqual([true, false]);
  });

  test("a protected file that the user creates during a run keeps its length and its mode", async () => {
    const attempts = `truncate $_, 1; chmod 0700, $_; open my $file, "<", $_; chmod 0500, $file`;
    const fixture = createFixture(`${PAUSE}; echo text >plain; perl -e 'for (@ARGV) { ${attempts} }' mise.toml plain`);
    await fixture.approve();
    const subprocess = fixture.fire();
    await fixture.waitForFile("started");
    fixture.write({ "mise.toml": "text" });
    const { uid, gid } = statSync(fixture.project);
    chownSync(fixture.path("mise.toml"), uid, gid);
    const { mode } = statSync(fixture.path("mise.toml"));
    fixture.write({ resumed: "" });
    await subprocess;
    expect(statSync(fixture.path("mise.toml"))).toMatchObject({ size: 4, mode });
    expect(statSync(fixture.path("plain"))).toMatchObject({ size: 1, mode: 0o100500 });
  });

  test("a protected file that the user creates during a run keeps its times, attributes and owner", async () => {
    const fixture = createFixture(`${PAUSE}; echo text >plain; python3 attributes.py`, {
      "attributes.py": `
import errno, os, sys
for path in ("mise.toml", "plain"):
    for target in (path, os.open(path, os.O_RDONLY)):
        for change in (
            lambda: os.utime(target, ns=(1, 2_000_000_000)),
            lambda: os.setxattr(target, "user.a", b"1"),
            lambda: os.setxattr(target, "user.b", b"2\\0"),
            lambda: os.removexattr(target, "user.a"),
            lambda: os.chown(target, os.getuid(), os.getgid()),
        ):
            try: change(); print(0, end="", file=sys.stderr)
            except OSError as error: print(int(error.errno == errno.EROFS) or error, end="", file=sys.stderr)
    print(os.listxattr(target), file=sys.stderr)
print(os.getxattr(target, "user.b").hex(), file=sys.stderr)`,
    });
    await fixture.approve();
    const subprocess = fixture.fire();
    await fixture.waitForFile("started");
    fixture.write({ "mise.toml": "" });
    const { uid, gid } = statSync(fixture.project);
    chownSync(fixture.path("mise.toml"), uid, gid);
    const { ctimeMs } = statSync(fixture.path("mise.toml"));
    fixture.write({ resumed: "" });
    expect(JSON.parse((await subprocess).stdout).runs[0].stderr).toBe("1111111111[]\n0000000000['user.b']\n3200");
    expect([statSync(fixture.path("mise.toml")).ctimeMs, statSync(fixture.path("plain")).mtimeMs]).toEqual([
      ctimeMs,
      2000,
    ]);
  });

  test("programs that preserve times, modes and links work, and a copied program runs at once", async () => {
    const fixture = createFixture(`set -e; exec >&2; mkdir a; echo text >a/file; ln -s file a/link
      touch -d @1000 a/file; touch -h -d @2000 a/link; cp -a a b; mkdir c; tar -cf - -C b . | tar -xf - -C c
      perl -e 'utime 3000, 3000, "c"'; stat -c %Y c/file c/link c
      for index in $(seq 200); do cp /bin/true program$index; ./program$index; done`);
    await fixture.approve();
    const { runs } = JSON.parse((await fixture.fire()).stdout);
    expect(runs[0]).toMatchObject({ status: "completed", stderr: "1000\n2000\n3000", denials: [] });
  });

  test("a hook makes no repository under an ordinary name or in a package, unless a grant names it", async () => {
    const script = `git init -q --bare a; git init -q --bare granted; git init -q node_modules/p
      mkdir -p b/objects b/refs c/hooks d src/head src/hooks; echo 'ref: refs/heads/main' | tee b/HEAD head
      echo x >b/config; ln head b/commondir; mv c/hooks b; mkdir c/hooks; ln head c/HEAD; ln -s ../head c/HEAD
      echo x >d/config; mv head d/HEAD; echo x >>existing/config; echo x >existing/hooks/update; touch src/config`;
    const fixture = createFixture(script);
    execFileSync("git", ["init", "-q", "--bare", fixture.path("existing")], { env: fixture.env });
    execFileSync("chmod", ["-R", "a+rwX", fixture.project]);
    const config = fixture.read("existing/config");
    await fixture.approve("--grant", "write:granted/");
    const { runs } = JSON.parse((await fixture.fire()).stdout);
    const allowedPaths = ["granted/HEAD", "granted/config", "src/hooks", "src/config"];
    const refusedPaths = "a/HEAD node_modules/p/.git b/config b/commondir b/hooks c/HEAD d/HEAD existing/hooks/update";
    const paths = [...allowedPaths, ...refusedPaths.split(" ")];
    expect(paths.filter((path) => existsSync(fixture.path(path)))).toEqual(allowedPaths);
    expect(fixture.read("existing/config")).toBe(config);
    expect(runs[0].denials).toContainEqual({ operation: "write", target: "b", grant: "write:b" });
  });

  test("a hook cannot write to a named pipe that the user creates during the run", async () => {
    const fixture = createFixture(
      `${PAUSE}; mkfifo own; for pipe in own other; do (: <>$pipe) && echo $pipe >>opened; done`,
    );
    await fixture.approve();
    const subprocess = fixture.fire();
    await fixture.waitForFile("started");
    execFileSync("mkfifo", ["-m", "666", fixture.path("other")]);
    fixture.write({ resumed: "" });
    await subprocess;
    expect(fixture.read("opened")).toBe("own\n");
  });

  test("a link to a dependency directory cannot be filled with protected paths afterwards", async () => {
    const links = "ln -s node_modules/p a; ln -s node_modules/later b; ln -s existing/later c; ln -s node_modules d";
    const fixture = createFixture(`${links}; ln -s ../node_modules web/node_modules; mkdir -p node_modules/p/.husky`, {
      "node_modules/p/index.js": "",
      "web/index.js": "",
    });
    symlinkSync("node_modules/p", fixture.path("existing"));
    await fixture.approve();
    await fixture.fire();
    expect(readdirSync(fixture.project).filter((name) => name.length === 1)).toEqual([]);
    expect(existsSync(fixture.path("web/node_modules/p/.husky"))).toBe(true);
  });

  test("`truncate` obeys the file size limit, and fails as it does outside the sandbox", async () => {
    const fixture = createFixture(
      `exec >&2; : >file; ulimit -f 1
      perl -e '$SIG{XFSZ} = "IGNORE"; for (["file", 1e6], [".", 0], ["missing", 0]) { truncate $$_[0], $$_[1]; print $! + 0, " " }'`,
    );
    await fixture.approve();
    expect(JSON.parse((await fixture.fire()).stdout).runs[0].stderr).toBe("27 21 2");
  });

  test("an open with O_CREAT has the errors and flags that it has outside the sandbox", async () => {
    const fixture = createFixture("python3 open.py", {
      file: "",
      "open.py": `
import errno, fcntl, os, sys
for path in (".", "file/", "new"):
    try: result = fcntl.fcntl(os.open(path, os.O_CREAT), fcntl.F_GETFL) & os.O_NOFOLLOW
    except OSError as error: result = errno.errorcode[error.errno]
    print(result, end=" ", file=sys.stderr)`,
    });
    await fixture.approve();
    expect(JSON.parse((await fixture.fire()).stdout).runs[0].stderr).toBe("EISDIR EISDIR 0");
  });

  test("a thread that changes a call's path while it is checked creates no protected path", async () => {
    const fixture = createFixture("python3 race.py");
    fixture.write({
      "race.py": `
import ctypes, os, threading
libc, path = ctypes.CDLL(None), ctypes.create_string_buffer(b"normal")
def swap_names():
    while True:
        for name in (b".envrc", b"normal"): libc.memcpy(path, name, 6)
threading.Thread(target=swap_names, daemon=True).start()
for _ in range(2000): libc.close(libc.open(path, os.O_WRONLY | os.O_CREAT, 0o644))
os._exit(0)`,
    });
    await fixture.approve();
    const { runs } = JSON.parse((await fixture.fire()).stdout);
    expect(runs[0].denials).toContainEqual({ operation: "write", target: ".envrc", grant: "write:.envrc" });
    expect(["normal", ".envrc"].map((name) => existsSync(fixture.path(name)))).toEqual([true, false]);
  });

  test("npm installs a package that ships git hook config, or a repository as a fixture", async () => {
    const fixture = createFixture("tar -czf /tmp/p.tgz package && npm install --offline --no-audit /tmp/p.tgz", {
      "package.json": {},
      "package/package.json": { name: "p", version: "1.0.0" },
      "package/.husky/pre-commit": "text",
      "package/fixture/HEAD": "",
      "package/fixture/config": "",
    });
    await fixture.approve();
    expect(JSON.parse((await fixture.fire()).stdout).runs[0].status).toBe("completed");
    expect(fixture.read("node_modules/p/.husky/pre-commit")).toBe("text");
    expect(readdirSync(fixture.path("node_modules/p/fixture"))).toHaveLength(1);
  });

  test("without supervision, new config fails the run and is named, but is not moved", async () => {
    const fixture = createFixture(PLANT);
    await fixture.approve();
    const { runs, messages } = JSON.parse((await fixture.fire(UNSUPERVISED)).stdout);
    expect([runs[0].cause, fixture.listPlanted()]).toEqual(["planted-config", PLANTED_PATHS]);
    for (const path of [".claude/settings.local.json", "a/b/.codex", ".husky", "a/.git"])
      expect(messages.join()).toContain(fixture.path(path));
  });

  test("without supervision, the event after a kill names new config once", async () => {
    const fixture = createFixture(`${PLANT}; ${PAUSE}`);
    await fixture.approve();
    const subprocess = fixture.fire(UNSUPERVISED);
    await fixture.waitForFile("started");
    subprocess.kill("SIGKILL");
    await subprocess;
    const readMessages = async () => JSON.parse((await fixture.fire({}, "SessionStart")).stdout).messages.join();
    expect(await readMessages()).toContain(fixture.path("a/.git"));
    expect(await readMessages()).not.toContain(fixture.path("a/.git"));
  });
});
