import { expect, test } from "vitest";
import { BOUNDARY_IDS } from "../../policies/boundaries.ts";
import { createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { runGuide } from "../support/guide.ts";

test("the reviewer's guide runs as written, and its report has every boundary's result", {
  timeout: 240_000,
}, async () => {
  const fixture = createTestEnvironment();
  const { output } = await runGuide("docs/guides/reviewers.md", { fixture, prefix: withPrivateEtc(fixture) });
  const { boundaries } = JSON.parse(fixture.read("baseline.json"));
  expect(boundaries.map(({ id, holds }) => [id, holds])).toEqual(BOUNDARY_IDS.map((id) => [id, true]));
  expect(output).toContain("gained network");
  expect(output).toContain("Plugin greeter 1.2.0: 1 hook\n  May:   project-read\n  Tried: read ~/greeter-notes.txt");
  expect(output).toMatch(/^greeter 1\.2\.0 sha256:\w+\n {2}1 machine: /m);
});
