import { dirname, join } from "node:path";
import { resolveUserDirectories, type UserDirectories } from "../../agents/user-directories.ts";
import { USER_DIRECTORY_VARIABLES } from "../../agents/variables.ts";
import { getGatewayDirectory } from "../gateway/daemon.ts";
import type { GatewayEntry } from "../gateway/entries.ts";
import { LAUNCHER_NAME, renderLauncher } from "../gateway/launcher.ts";
import { type FileEdit, readTextFile } from "./files.ts";
import { getUserRecoveryPath } from "./recovery.ts";
import type { RuntimePlan } from "./runtime.ts";
import type { InstallState } from "./state.ts";

/**
 * Builds the user's launcher and gateway entry. Both embed the current variables, so that a project cannot override
 * them. Without `runtime`, the launcher starts this process's Node and hookcell.
 */
export function buildUserLauncher(
  state: InstallState,
  runtime: RuntimePlan | undefined,
): {
  launcher: FileEdit;
  entry: GatewayEntry;
} {
  const { agent, env, directories } = state;
  // npm adds a project's node_modules/.bin to the PATH of the scripts that it runs.
  const pathDirectories = (env.PATH ?? "")
    .split(":")
    .filter((directory) => directory.startsWith("/") && !directory.includes("/node_modules/"));
  // Hooks that run `node` keep working after the user's last Node is removed.
  if (runtime && runtime.node !== process.execPath) pathDirectories.push(dirname(runtime.node));
  const xdgVariables = ["XDG_CONFIG_HOME", "XDG_STATE_HOME"].flatMap((name) =>
    env[name]?.startsWith("/") ? [[name, env[name]]] : [],
  );
  const environment = {
    HOME: directories.home,
    PATH: [...new Set(pathDirectories)].join(":"),
    ...Object.fromEntries(xdgVariables),
  };

  // All agents and profiles share one launcher, so the agent's user directory is passed in the entry.
  const variables = USER_DIRECTORY_VARIABLES.filter(
    (name) => resolveUserDirectories({ ...env, [name]: undefined })[agent] !== directories[agent],
  ).map((name) => `${name}=${env[name]}`);

  const path = join(getGatewayDirectory(directories), LAUNCHER_NAME);
  return {
    launcher: {
      path,
      before: readTextFile(path),
      after: renderLauncher({ environment, node: runtime?.node, script: runtime?.script }),
      mode: 0o700,
    },
    entry: { agent, launcher: path, variables, recoveryScript: getUserRecoveryPath(state) },
  };
}

/** The directory is inside the state directory, which no sandbox can write. */
export function getRuntimeDirectory(directories: UserDirectories): string {
  return join(directories.state, "runtime");
}
