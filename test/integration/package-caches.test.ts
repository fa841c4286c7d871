import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { BACKEND } from "../support/backend.ts";
import { createHooksConfig } from "../support/environment.ts";
import { createProjectFixture } from "../support/hooks.ts";
import { createNoOverlayPrefix, hashDirectory, TOKEN } from "../support/package-caches.ts";
import { requireProgram } from "../support/prerequisites.ts";
import { startPackageRegistry } from "../support/registry.ts";

/** Creates a project whose `env` has `programDirectory` on PATH. `run` runs a shell script as the user, unsandboxed. */
function createUserFixture(programDirectory, getVariables = () => ({})) {
  const fixture = createProjectFixture();
  const env = { ...fixture.env, PATH: `${programDirectory}:${fixture.env.PATH}`, ...getVariables(fixture) };
  const run = (script) => execa("sh", ["-ec", script], { cwd: fixture.project, env, extendEnv: false });
  return { ...fixture, userEnv: env, run };
}

async function serveFiles(files) {
  const server = createServer(({ url }, response) =>
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)),
  ).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

describe.each(["with", "without"])("%s overlays", (mode) => {
  /** Expects that `command` passes in a Stop hook and prints `expected`, sees no token, and leaves `cache` unchanged. */
  async function expectCacheHit(fixture, { command, expected, cache }) {
    const search = `grep -rls ${TOKEN.replace("-", "[-]")} ~ ${dirname(cache)} > found; env >> environment`;
    fixture.write({
      "~/.claude/settings.json": createHooksConfig("Stop", {
        command: `${search}; (${command}) > output || exit 2`,
        timeout: 300,
      }),
    });
    await fixture.trust();
    const before = hashDirectory(cache);
    const prefix = mode === "with" || BACKEND === "landlock" ? [] : createNoOverlayPrefix(fixture);
    const { stdout, stderr } = await fixture.cli(["fire", "Stop", "--json"], { env: fixture.userEnv, prefix });
    expect(JSON.parse(stdout || "{}").runs, stdout + stderr).toMatchObject([{ exitCode: 0 }]);
    expect(fixture.read("output")).toContain(expected);
    expect(fixture.read("found")).toBe("");
    expect(fixture.read("environment")).not.toContain(TOKEN);
    expect(hashDirectory(cache)).toEqual(before);
  }

  test.for(["~/.cargo", "../../tools/cargo"])("cargo test builds a dependency from %s", async (home, context) => {
    const cargoDirectory = requireProgram(context, "cargo");
    const { stdout: sysroot } = await execa(join(cargoDirectory, "rustc"), ["--print", "sysroot"]);
    const fixture = createUserFixture(join(sysroot, "bin"), ({ path }) =>
      home.startsWith("~") ? {} : { CARGO_HOME: path(home) },
    );
    const files = new Map();
    const url = await serveFiles(files);
    const formatManifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
    fixture.write({
      "~/answer-1.0.0/Cargo.toml": formatManifest("answer"),
      "~/answer-1.0.0/src/lib.rs": "pub const VALUE: u8 = 42;",
      "Cargo.toml": `${formatManifest("app")}[lib]\ndoctest = false\n[dependencies]\nanswer = "1"\n`,
      "src/lib.rs": "#[test] fn reads_value() { assert_eq!(answer::VALUE, 42) }",
      [`${home}/credentials.toml`]: `[registry]\ntoken = "${TOKEN}"\n`,
      [`${home}/config.toml`]: `[source.crates-io]\nreplace-with = "local"\n[registries.local]\nindex = "sparse+${url}/"\ntoken = "${TOKEN}"\n`,
    });
    await fixture.run("cd ~ && tar czf answer.crate answer-1.0.0");
    const crate = readFileSync(fixture.path("~/answer.crate"));
    const cksum = createHash("sha256").update(crate).digest("hex");
    files.set("/config.json", JSON.stringify({ dl: `${url}/crates` }));
    files.set("/an/sw/answer", JSON.stringify({ name: "answer", vers: "1.0.0", deps: [], features: {}, cksum }));
    files.set("/crates/answer/1.0.0/download", crate);
    await fixture.run("cargo fetch");
    const cache = fixture.path(`${home}/registry`);
    await expectCacheHit(fixture, { command: "cargo test", expected: "reads_value ... ok", cache });
  });

  test.for([undefined, "Authorization"])("npm ci installs from a cache whose entries vary by %s", async (vary) => {
    const registry = await startPackageRegistry(vary ? { vary } : {});
    await registry.publishNpmPackage("greet", "1.0.0", "echo hello from greet");
    const fixture = createUserFixture(dirname(process.execPath));
    fixture.write({
      "package.json": { dependencies: { greet: "1.0.0" } },
      "~/.npmrc": `registry=${registry.url}\n${registry.url.replace("http:", "")}/:_authToken=${TOKEN}\n`,
    });
    await fixture.run("(cd ~ && npx --yes greet) && npm install --no-audit && rm -r node_modules");
    const cache = fixture.path("~/.npm/_cacache");
    expect((await execa("grep", ["-rq", TOKEN, cache], { reject: false })).exitCode).toBe(vary ? 0 : 1);
    // npm finds a package by name only through a visible and writable index.
    const command = vary || mode === "without" ? "npm ci && npx greet" : "npm ci && cd /tmp && npx --yes greet";
    await expectCacheHit(fixture, { command, expected: "hello from greet", cache });
  });

  test("uv run installs a project's dependency from a relocated cache", async (context) => {
    const registry = await startPackageRegistry();
    await registry.publishWheel("greet", "1.0", "def main(): print('hello from greet')");
    const fixture = createUserFixture(requireProgram(context, "uv"), ({ path }) => ({
      UV_CACHE_DIR: path("../../caches/uv"),
    }));
    fixture.write({
      "pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["greet"]\n',
      "~/.config/uv/uv.toml": `[[index]]\nurl = "${registry.url.replace("//", `//user:${TOKEN}@`)}/simple"\ndefault = true\n`,
    });
    await fixture.run("uv sync && rm -r .venv");
    const command = mode === "with" ? "uv run greet && uvx greet" : "uv run greet";
    await expectCacheHit(fixture, { command, expected: "hello from greet", cache: fixture.userEnv.UV_CACHE_DIR });
  });

  test("bun installs from its cache", async (context) => {
    const registry = await startPackageRegistry();
    await registry.publishNpmPackage("greet", "1.0.0", "echo hello from greet");
    const fixture = createUserFixture(requireProgram(context, "bun"));
    fixture.write({ "package.json": { dependencies: { greet: "1.0.0" } }, ".npmrc": `registry=${registry.url}\n` });
    await fixture.run("bun install && rm -r node_modules");
    const command = "bun install --frozen-lockfile && node_modules/.bin/greet";
    await expectCacheHit(fixture, {
      command,
      expected: "hello from greet",
      cache: fixture.path("~/.bun/install/cache"),
    });
  });

  test("go resolves a module from the cache that go env -w names", async (context) => {
    const fixture = createUserFixture(requireProgram(context, "go"));
    fixture.write({
      "~/source/example.test/greet@v1.0.0/greet.go": "package greet\n",
      "~/proxy/example.test/greet/@v/v1.0.0.mod": "module example.test/greet\n",
      "go.mod": "module app\ngo 1.19\nrequire example.test/greet v1.0.0\n",
      "app.go": 'package app\nimport _ "example.test/greet"\n',
      "~/modules/cache/vcs/0/config": `url = https://user:${TOKEN}@example.test/greet`,
    });
    await fixture.run(`(cd ~/source && python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1], "w").write(sys.argv[2])' \
      ~/proxy/example.test/greet/@v/v1.0.0.zip example.test/greet@v1.0.0/greet.go)
      go env -w GOMODCACHE=$HOME/modules; GOFLAGS=-modcacherw GOPROXY=file://$HOME/proxy GOSUMDB=off go mod tidy`);
    expect(existsSync(fixture.path("~/modules/example.test"))).toBe(true);
    const command = "go build -buildvcs=false . && go list -buildvcs=false -deps .";
    await expectCacheHit(fixture, { command, expected: "example.test/greet", cache: fixture.path("~/modules") });
  });

  test("maven resolves a parent that it downloaded through a mirror", async (context) => {
    const fixture = createUserFixture(requireProgram(context, "mvn"));
    const parent = "<groupId>test</groupId><artifactId>parent</artifactId><version>1</version>";
    const formatProject = (xml) =>
      `<project><modelVersion>4.0.0</modelVersion>${xml}<packaging>pom</packaging></project>`;
    fixture.write({
      "pom.xml": formatProject(`<parent>${parent}<relativePath/></parent><artifactId>app</artifactId>`),
      "~/.m2/repository/test/parent/1/parent-1.pom": formatProject(parent),
      "~/.m2/repository/test/parent/1/_remote.repositories": "parent-1.pom>company-mirror=\n",
      "~/.m2/settings.xml": `<settings><servers><server><password>${TOKEN}</password></server></servers></settings>`,
    });
    const cache = fixture.path("~/.m2/repository");
    await expectCacheHit(fixture, { command: "mvn --offline validate", expected: "BUILD SUCCESS", cache });
  });
});
