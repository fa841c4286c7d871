import { type BoundaryId, getBoundary } from "../../policies/boundaries.ts";

/** The shared tests that a limit of Landlock rules out, by its boundary. Each text is a part of a test's full name. */
const LIMITED_TESTS: Partial<Record<BoundaryId, string[]>> = {
  "hook-sees-host": ["a hook gets variables that its code names, unless they look secret"],
  "hook-sees-files": ["~/.local/state/hookcell/homes gets no placeholder if masked"],
  "hook-own-server": ["a hostname and a datagram's address are recorded", "detached System V segments over"],
  "hook-private-paths": [
    "works with ordinary files, pipes and descriptors as it does outside the sandbox",
    "prepare installs a plugin's npm dependencies, and runs their install scripts",
    "a hook's own npm install in the plugin's root",
    "a plugin that is named on the command line gets packages",
    "prepare installs a plugin's uv project",
    "a guard loads neither what another hook installs",
  ],
  "hook-new-secret": ["a background process keeps its masks after hookcell"],
  "hook-package-caches": ["with overlays >", "a package cache over limits.cache_bytes"],
};

/** The shared tests that cannot be set up in this project, by the reason. */
const INAPPLICABLE_TESTS = {
  "This project runs as an ordinary user.": ["as root"],
  "The test mounts a private /etc, and this project has no namespaces.": [
    "the credentials of hookcell, the agents and package managers in /etc are removed",
    "a managed guard's outcome after trust --observed",
  ],
  "The test is about bubblewrap.": ["with a bubblewrap that lacks --size"],
  "Landlock starts no sandbox without its supervisor.": ["without supervision", "where runs cannot be observed"],
  "This project's user cannot reach the toolchain.": [
    "cargo test builds",
    "go resolves a module",
    "bun does not load code",
    "bun installs from its cache",
    "a plugin's bun.lock",
  ],
};

/** Returns why the Landlock project skips the test `fullName`, or `undefined` if it runs. */
export function findSkipReason(fullName: string): string | undefined {
  const isListed = ([, texts]) => texts.some((text) => fullName.includes(text));
  const [id] = Object.entries(LIMITED_TESTS).find(isListed) ?? [];
  if (id) return `Limit ${id}: ${getBoundary(id, "landlock").claim}`;
  return Object.entries(INAPPLICABLE_TESTS).find(isListed)?.[0];
}
