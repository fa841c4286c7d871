import { dirname, join } from "node:path";
import { quoteShellWord } from "../../../system/quote.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { formatNpmRegistries, formatUvIndex } from "../../planning/caches/registries.ts";
import { CacheSettings } from "../../planning/caches/settings.ts";
import { REGISTRY_CONFIG_PATHS } from "../../planning/package-caches.ts";

/**
 * Returns a shell script that writes the user's registry URLs, without credentials, to the private HOME. The script
 * runs inside the sandbox, so a symlink created by the hook cannot redirect the writes to the host.
 */
export function buildRegistrySetupScript({ env, places, project }: ProjectContext): string {
  const settings = new CacheSettings(env, places.home);
  // Later runs read the project's `.npmrc`, so its registries take precedence.
  const projectConfig = project.mountable
    ? settings.readAssignments(join(project.root, REGISTRY_CONFIG_PATHS.npm))
    : undefined;
  const files = [
    [REGISTRY_CONFIG_PATHS.npm, `${formatNpmRegistries(settings, projectConfig)}update-notifier=false\n`],
    [REGISTRY_CONFIG_PATHS.uv, formatUvIndex(settings)],
  ] as const;
  return files
    .map(([path, text]) => `mkdir -p ~/${dirname(path)} && printf %s ${quoteShellWord(text)} > ~/${path}`)
    .join(" && ");
}
