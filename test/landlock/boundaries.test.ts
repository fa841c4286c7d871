import { expect, test } from "vitest";
import { BOUNDARIES, BOUNDARY_IDS } from "../../policies/boundaries.ts";
import { createTestEnvironment } from "../support/environment.ts";

test("each boundary that depends on the sandbox holds as it is stated for Landlock", async () => {
  const ids = BOUNDARY_IDS.filter((id) => BOUNDARIES[id].needsSandbox);
  const rows = JSON.parse((await createTestEnvironment().cli(["boundaries", ...ids, "--json"])).stdout);
  expect(rows.filter(({ holds }) => !holds)).toEqual([]);
  expect(rows.map(({ id, backend }) => [id, backend])).toEqual(ids.map((id) => [id, "landlock"]));
});
