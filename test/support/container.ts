import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { getNodeCommand } from "./users.ts";

const SCRIPT = readFileSync(join(import.meta.dirname, "forbid-namespaces.sh"), "utf8");

/**
 * Like `getNodeCommand` for an ordinary user, inside the namespaces of `forbid-namespaces.sh`, where bubblewrap cannot
 * start. Gives that user the files that `fixture.home` has now. No process outlives the command.
 */
export function getContainerNodeCommand(fixture) {
  const { argv, root } = getNodeCommand("ordinary", fixture);
  return { argv: argv.toSpliced(-1, 0, "sh", "-c", SCRIPT, "sh"), root };
}

/** Runs the CLI with `getContainerNodeCommand` in the project of `fixture`. Takes the options of `fixture.cli`. */
export function runCliInContainer(fixture, cliArgs, { input = "", env = {}, ...options } = {}) {
  const { argv, root } = getContainerNodeCommand(fixture);
  return execa(argv[0], [...argv.slice(1), join(root, "dist/hookcell.cjs"), ...cliArgs], {
    cwd: fixture.project,
    reject: false,
    extendEnv: false,
    input: typeof input === "string" ? input : JSON.stringify(input),
    ...options,
    env: { ...fixture.env, ...env },
  });
}
