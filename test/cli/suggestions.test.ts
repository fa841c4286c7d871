import { expect, test } from "vitest";
import { createTestEnvironment } from "../support/environment.ts";

test.for([
  ["instal", "install"],
  ["help turst", "trust"],
  ["bound", "boundaries"],
  ["version", "--version"],
  ["list --jsno", "--json"],
  ["list -json", "--json"],
  ["test --name x --hots=codex", "--host"],
  ["list --host cluade", "claude"],
  ["frobnicate", undefined],
  ["residnet", undefined],
  ["list --constructor", undefined],
])("hookcell %s exits 1 and suggests %s", async ([args, suggestion]) => {
  const { exitCode, stdout, stderr } = await createTestEnvironment().cli(args.split(" "));
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: "" });
  expect(/Did you mean "(.*)"\?/.exec(stderr)?.[1]).toBe(suggestion);
});
