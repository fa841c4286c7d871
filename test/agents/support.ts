import { expect, onTestFinished } from "vitest";
import { openHarness } from "./harness/index.ts";

/** Opens a harness that contains `files` and is closed when the test ends. */
export async function createHarness(agent, files = {}, directoryNames = undefined) {
  const harness = await openHarness(agent, directoryNames);
  onTestFinished(harness.close);
  harness.write(files);
  return harness;
}

/** Asserts that `subprocess` exits 0, and resolves to its interleaved stdout and stderr. */
export async function expectSuccess(subprocess) {
  const { exitCode, all } = await subprocess;
  expect(exitCode, all).toBe(0);
  return all;
}

/** A hook that allows a permission request containing "approved", and denies one containing "other". */
export const PERMISSION_HOOK = `case $(cat) in
  *approved*) echo '{"hookSpecificOutput":{"decision":{"behavior":"allow"}}}' ;;
  *other*) echo Not permitted >&2; exit 2 ;;
esac`;
