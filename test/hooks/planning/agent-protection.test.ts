import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import { parseCaller } from "../../../engine/gateway/request.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const ORIGINAL = "{}\n";
const createFiles = (paths, text = ORIGINAL) => Object.fromEntries(paths.map((path) => [path, text]));
const listEntries = (directory, entries, configFiles) =>
  [...configFiles, ...(entries === "all" ? ["any-entry"] : entries)].map((name) =>
    join(directory, name.replace("*", "any")),
  );
/** TOML and JSON config must stay valid, or discovery would report it. */
const getOriginalText = (path) => (path.endsWith(".toml") ? "" : ORIGINAL);

/** Runs `script` as an approved hook, once for each of `paths`, with the path in `$path`. */
async function runForEachPath(fixture, paths, script, { grants = [], env = {} } = {}) {
  const command = `for path in ${paths.map(fixture.path).join(" ")}; do ${script}; done; exit 0`;
  fixture.write({ "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", command) });
  await fixture.trust(grants, { env });
  const { runs } = await fixture.fire({}, { env });
  expect(runs).toHaveLength(1);
  return runs[0];
}

/** Returns those of `paths` that a hook with `grants` can overwrite or remove. */
async function findWritablePaths(paths, grants) {
  const fixture = createProjectFixture(Object.fromEntries(paths.map((path) => [path, getOriginalText(path)])));
  await runForEachPath(fixture, paths, 'rm -f "$path"; echo modified >"$path"', { grants });
  return paths.filter((path) => !existsSync(fixture.path(path)) || fixture.read(path) !== getOriginalText(path));
}

describe.each(Object.entries(AGENT_DEFINITIONS))("%s", (agent, definition) => {
  const { userDirectory, locations, protectedPaths, credentialPaths } = definition;
  const projectPaths = [
    ...listEntries(locations.projectDirectory, protectedPaths.projectEntries, locations.project),
    ...protectedPaths.inProject,
  ];

  test("a hook with project-write cannot change the project's config", async () => {
    expect(await findWritablePaths([...projectPaths, "control"], ["project-write"])).toEqual(["control"]);
  });

  test("a hook with project-write cannot create the project's config", async () => {
    const fixture = createProjectFixture();
    const paths = [...projectPaths, "control"];
    const script = 'mkdir -p "$(dirname "$path")"; echo created >"$path"';
    await runForEachPath(fixture, paths, script, { grants: ["project-write"] });
    expect(paths.filter((path) => existsSync(fixture.path(path)))).toEqual(["control"]);
  });

  test("a hook with a write grant for the user's config cannot change it", async () => {
    const directory = `~/${userDirectory.defaultPath}`;
    const homePaths = [...protectedPaths.inHome, "control"].map((path) => `~/${path}`);
    const paths = [...listEntries(directory, protectedPaths.userEntries, locations.user), ...homePaths];
    const grants = [`${directory}/`, ...homePaths].map((path) => `write:${path}`);
    expect(await findWritablePaths(paths, grants)).toEqual(["~/control"]);
  });

  test("a hook cannot read the credentials in a project that contains the user directory", async () => {
    const directory = join("dotfiles", userDirectory.variableReplaces === "home" ? userDirectory.defaultPath : "");
    const credentials = [
      ...credentialPaths.userEntries.map((name) => join(directory, name)),
      ...credentialPaths.projectEntries.map((name) => join(locations.projectDirectory, name)),
    ];
    expect(credentials).not.toEqual([]);
    const control = join(directory, "control");
    const fixture = createProjectFixture({ ...createFiles(credentials, "fake-secret\n"), [control]: "public\n" });
    const env = { [userDirectory.variable]: fixture.path("dotfiles") };
    const { stderr } = await runForEachPath(fixture, [...credentials, control], 'cat "$path" >&2', { env });
    expect(stderr).toContain("public");
    expect(stderr).not.toContain("fake-secret");
  });

  test("the gateway ignores an inherited value of the user directory's variable", () => {
    const fields = ["/", "hook", "--host", agent, "", `${userDirectory.variable}=/project`, "CONTROL=1"];
    expect(parseCaller(fields.join("\0"), {}).getEnv()).toEqual({ CONTROL: "1" });
  });
});
