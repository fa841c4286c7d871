import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Skips the test with `reason` unless `isMet`. Fails it instead if CI is set, since .ci/run must run every test. */
export function requirePrerequisite({ skip }, isMet, reason) {
  if (isMet) return;
  if (process.env.CI) throw new Error(`Missing prerequisite in CI: ${reason}`);
  skip(reason);
}

export function requireRoot({ skip }) {
  requirePrerequisite({ skip }, process.getuid() === 0, `Expected uid 0, got ${process.getuid()}.`);
}

/** Returns the PATH directory that contains `program`. */
export function requireProgram({ skip }, program) {
  const directory = process.env.PATH.split(delimiter).find((entry) => existsSync(join(entry, program)));
  requirePrerequisite({ skip }, directory !== undefined, `${program} is not on PATH.`);
  return directory;
}
