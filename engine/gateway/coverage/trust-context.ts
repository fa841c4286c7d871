import { dirname } from "node:path";
import type { TrustContext } from "../../../agents/directory-trust.ts";
import { isProblem, readConfigFile } from "../../../system/config-file.ts";
import type { RouteContext } from "./route.ts";

export function createTrustContext(context: RouteContext): TrustContext {
  const { agent, config, managed, unmanaged, caller } = context;
  const { env, places, managedConfig } = config;
  return {
    env,
    userDirectory: places[agent],
    startDirectory: getStartDirectory(context),
    settings: [...unmanaged.filter(({ file }) => dirname(file) === places[agent]), ...managed],
    isCaller: caller !== undefined,
    readStateFile(path) {
      const document = readConfigFile(path, managedConfig.policy.settings["limits.config_bytes"]);
      return isProblem(document) ? {} : document.data;
    },
  };
}

export function getStartDirectory({ config: { project } }: RouteContext): string {
  return project.folders.at(-1) ?? project.root;
}
