import { defineConfig } from "vitest/config";

/** Suites that need large downloads, further programs or minutes of load; each has a script of its own. */
const APART = ["agents", "browser", "integration", "stress"];

/** The containment, trust and conformance tests, which `npm run test:landlock` repeats on the Landlock back end. */
const LANDLOCK_FILES = [
  "landlock/*",
  "hooks/{conformance,limits}",
  "hooks/{denials,trust}/*",
  "hooks/planning/!(full-disk)",
  "hooks/sandbox/{access,descendants,network,observation,warm-stale,write-protection}",
  "engine/host/tools",
  "extensions/goal/tools",
  "extensions/mcp/{declared,reference}",
  "integration/{denials,new-secrets,write-protection}",
  "integration/{package-caches,plugin-projects,prepare}",
  "integration/sandbox/{lifetime,warm}",
];

/** Storage is measured when the usage of its file system changes, so no other test may delete files there meanwhile. */
const LANDLOCK_LIMIT_FILES = ["integration/{resource-limits,resource-limits-host}"];

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 } },
    // Tests spend their time waiting for processes, so more workers than cores is faster.
    maxWorkers: 3,
    isolate: false,
    projects: [
      {
        extends: true,
        test: {
          name: "main",
          include: ["test/**/*.test.ts"],
          exclude: [...APART, "landlock"].map((name) => `test/${name}/**`),
        },
      },
      ...APART.map((name) => ({
        extends: true as const,
        test: { name, include: [`test/${name}/**/*.test.ts`], testTimeout: 1_200_000, hookTimeout: 600_000 },
      })),
      ...Object.entries({ landlock: LANDLOCK_FILES, "landlock-limits": LANDLOCK_LIMIT_FILES }).map(
        ([name, patterns]) => ({
          extends: true as const,
          test: {
            name,
            include: patterns.map((pattern) => `test/${pattern}.test.ts`),
            setupFiles: "test/landlock/setup.ts",
            testTimeout: 1_200_000,
            env: { HOOKCELL_TEST_BACKEND: "landlock" },
          },
        }),
      ),
    ],
  },
});
