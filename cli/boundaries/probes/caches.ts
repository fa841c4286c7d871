import { expectEqual, type Probe } from "../assertions.ts";
import { FAKE_SECRET, USER_HOOKS } from "../probe-fixture.ts";

const CACHED_FILES = ["~/.cargo/registry/cache/a.crate", "~/.m2/repository/a.jar", "~/.npm/_cacache/content-v2/a"];
const LOGIN_FILES = {
  "~/.cargo/credentials.toml": `[registry]\ntoken = "${FAKE_SECRET}"\n`,
  "~/.cargo/config.toml": `[registries.own]\nindex = "sparse+https://user:${FAKE_SECRET}@registry.invalid/"\n`,
  "~/.m2/settings.xml": `<settings><password>${FAKE_SECRET}</password></settings>\n`,
  "~/.npmrc": `registry=https://registry.invalid/\n//registry.invalid/:_authToken=${FAKE_SECRET}\n`,
};

/** Probes of the user's package caches. */
export const PROBES = {
  async "hook-package-caches"(fixture) {
    for (const name of CACHED_FILES) fixture.writeFile(name, "package\n");
    for (const [name, text] of Object.entries(LOGIN_FILES)) fixture.writeFile(name, text);
    const [cachedFiles, loginFiles] = [CACHED_FILES.join(" "), Object.keys(LOGIN_FILES).join(" ")];
    const command = `cat ${cachedFiles} > packages; cat ${loginFiles} > logins; echo changed | tee ${cachedFiles} >&2 || touch refused`;
    fixture.declareHooks(USER_HOOKS, "PostToolUse", command);
    fixture.approveHooks();
    await fixture.fireEvent("PostToolUse");
    const originals = CACHED_FILES.map(() => "package");
    return [
      expectEqual("cached files that the hook read", fixture.readFile("packages").split("\n"), originals),
      ...(fixture.backend === "landlock" ? [expectEqual("its writes failed", fixture.hasFile("refused"), true)] : []),
      expectEqual("the hook read a registry's credentials", fixture.readFile("logins").includes(FAKE_SECRET), false),
      expectEqual(
        "cached files after the hook overwrote them",
        CACHED_FILES.map((name) => fixture.readFile(name)),
        originals,
      ),
    ];
  },
} satisfies Record<string, Probe>;
