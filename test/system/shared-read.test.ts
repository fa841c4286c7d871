import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { readSharedFile } from "../../system/shared-read.ts";
import { isRecentlyChanged } from "../../system/stat.ts";
import { createTestEnvironment } from "../support/environment.ts";

test("bytes are shared only for the file and the version that they were read from", async () => {
  const { path, write } = createTestEnvironment();
  const readText = (name, statName = name) => readSharedFile(path(name), statSync(path(statName))).toString();
  write({ first: "one", second: "two" });
  await expect.poll(() => isRecentlyChanged(statSync(path("second")))).toBe(false);
  // As if a link had been redirected between `stat` and `open`.
  expect(readText("second", "first")).toBe("two");
  expect(readText("first")).toBe("one");
  write({ first: "new" });
  expect(readText("first")).toBe("new");
});
