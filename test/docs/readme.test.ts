import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { CASES } from "../support/conformance.ts";
import { ROOT } from "../support/environment.ts";

const README = readFileSync(join(ROOT, "README.md"), "utf8");

test("the tour prints the output that the README shows", async () => {
  const { stdout } = await execa(process.execPath, ["examples/tour/main.ts"], { cwd: ROOT });
  const stripIdsAndDurations = (text) => text.replace(/\b[0-9a-f]{12}\b|\s+\d+ ms/g, "");
  const excerpts = /```console\n(.*?)```/s.exec(README)[1].trim().split("\n\n");
  for (const excerpt of excerpts) expect(stripIdsAndDurations(stdout)).toContain(stripIdsAndDurations(excerpt));
});

test("the README's AI SDK code equals the example", () => {
  expect(README).toContain(readFileSync(join(ROOT, "examples/ai-sdk/main.ts"), "utf8").replace(/.*\n/, ""));
});

test("the README's count of ignored refusals matches the recordings", () => {
  const ignoredCount = CASES.filter(({ departure }) => departure === "refusal-kept").length;
  expect(README).toContain(`proceeded in ${ignoredCount} of ${CASES.length} recordings`);
  expect(README).toContain(`All ${ignoredCount} are refused`);
});
