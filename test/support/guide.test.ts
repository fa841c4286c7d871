import { expect, test } from "vitest";
import { createTestEnvironment } from "./environment.ts";
import { runGuide } from "./guide.ts";

function runBlocks(...blocks) {
  const fixture = createTestEnvironment();
  fixture.write({
    "guide.md": blocks.map(([language, code]) => `\`\`\`${language}\n${code}\n\`\`\`\n`).join("\nText.\n"),
  });
  return runGuide(fixture.path("guide.md"), { fixture });
}

test("a guide's sh blocks run in order in one shell, and other blocks do not", async () => {
  const { blocks } = await runBlocks(
    ["sh", "cd /usr"],
    ["text", "false"],
    ["sh", "pwd\n(exit 2)   # exits 2: a refusal"],
  );
  expect(blocks.map(({ output }) => output.trim())).toEqual(["", "/usr"]);
});

test("a command with an unexpected exit code fails the guide", async () => {
  await expect(runBlocks(["sh", "true"], ["sh", "false | cat\ntrue"])).rejects.toThrow("false | cat");
  await expect(runBlocks(["sh", "true # exits 2"])).rejects.toThrow("Expected exit code 2, got 0.");
});
