import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "./environment.ts";

const isRoot = process.getuid() === 0;

/**
 * Returns the argv that runs Node as `user`, and the path of this package for that process. Under root, the ordinary
 * user is `nobody`, with bind mounts.
 */
export function getNodeCommand(user, fixture) {
  if (user === "root" && !isRoot) return { argv: ["unshare", "--map-root-user", process.execPath], root: ROOT };
  if (user === "root" || !isRoot) return { argv: [process.execPath], root: ROOT };
  const [root, nodeDirectory] = ["package", "node"].map((name) => join(fixture.root, name));
  for (const directory of [root, nodeDirectory]) mkdirSync(directory, { recursive: true });
  chmodSync(fixture.root, 0o755);
  execFileSync("chown", ["-R", "65534:65534", fixture.home]);
  const mounts = [
    [realpathSync(ROOT), root],
    [join(process.execPath, "../.."), nodeDirectory],
  ].map(([source, path]) => `mount --bind '${source}' '${path}'`);
  const script = `${mounts.join(" && ")} && exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"`;
  return { argv: ["unshare", "--mount", "sh", "-c", script, "sh", `${nodeDirectory}/bin/node`], root };
}

/** Returns the argv that runs the CLI as `user`. */
export function getCliCommand(user, fixture) {
  const { argv, root } = getNodeCommand(user, fixture);
  return [...argv, join(root, "dist/hookcell.cjs")];
}

/** Returns a function that runs the CLI as `user` in the project of `fixture`, with further variables `env`. */
export function createCliRunner(user, fixture) {
  const [file, ...args] = getCliCommand(user, fixture);
  return (cliArgs, env = {}) =>
    execa(file, [...args, ...cliArgs], {
      cwd: fixture.project,
      env: { ...fixture.env, ...env },
      extendEnv: false,
      stdin: "ignore",
      reject: false,
    });
}
