import { dirname, extname, join } from "node:path";
import { LOCATIONS } from "../../../agents/locations.ts";
import type { SecretKind } from "../../../policies/secret-files.ts";
import { FileStamps } from "../../../system/file-stamps.ts";
import { resolveRealPath } from "../../../system/paths.ts";
import { isSystemPath } from "../../../system/system-directories.ts";
import { pathExists } from "../../../system/tracked-fs.ts";
import { getSettingsKind } from "./project-index.ts";
import { readSecretFile, type SecretFile } from "./secret-file.ts";

/** Paths relative to /etc. A name that starts with `*` matches the files of its directory by extension. */
const ETC_FILES: readonly [SecretKind, string][] = [
  ["secret", "netrc apt/auth.conf apt/auth.conf.d/* rancher/k3s/k3s.yaml kubernetes/admin.conf boto.cfg"],
  ["lines", "npmrc yarnrc pip.conf xdg/pip/pip.conf uv/uv.toml xdg/uv/uv.toml gemrc conda/.condarc conda/condarc"],
  ["lines", "apt/sources.list apt/sources.list.d/* apt/apt.conf apt/apt.conf.d/* yum.repos.d/* dnf/dnf.conf"],
  ["lines", "apk/repositories gitconfig environment wgetrc"],
  ["xml", "maven/settings.xml"],
  ["json", "docker/config.json containers/auth.json"],
];

let cache: { stamps: FileStamps; files: SecretFile[] } | undefined;

/** Returns the system-wide config files of hookcell, the agents and package managers that hold credentials. */
export function listSystemSecrets(): readonly SecretFile[] {
  if (cache && !cache.stamps.stale) return cache.files;
  const stamps = new FileStamps();
  const readMatches = (pattern: string, kind: SecretKind): SecretFile[] =>
    listMatches(pattern, stamps).flatMap((path) => (stamps.has(path) && readSecretFile(path, kind)) || []);
  const files = [
    ...Object.values(LOCATIONS).flatMap(({ managedDirectory, managed }) =>
      [...new Set([...managed, "*.json", "*.toml"])]
        .flatMap((name) => readMatches(join(managedDirectory, name), getSettingsKind(name)))
        .concat(readMatches(join(managedDirectory, ".env"), "secret")),
    ),
    ...ETC_FILES.flatMap(([kind, names]) => names.split(" ").flatMap((name) => readMatches(`/etc/${name}`, kind))),
    ...listNodePrefixes().flatMap((prefix) => readMatches(join(prefix, "etc/npmrc"), "lines")),
  ];
  cache = { stamps, files: [...new Map(files.map((file) => [file.realPath, file])).values()] };
  return cache.files;
}

/** npm's global config is below the prefix of Node. The gateway can run a copy of Node, whose original is on its PATH. */
function listNodePrefixes(): string[] {
  const programs = (process.env.PATH ?? "").split(":").map((directory) => join(directory, "node"));
  const realPaths = programs.filter((path) => isSystemPath(path) && pathExists(path)).map(resolveRealPath);
  return [
    ...new Set(["/usr", "/usr/local", ...[process.execPath, ...realPaths].map((path) => dirname(dirname(path)))]),
  ];
}

function listMatches(pattern: string, stamps: FileStamps): string[] {
  try {
    return pattern.includes("*") ? stamps.list(dirname(pattern), extname(pattern)) : [pattern];
  } catch {
    // A sandbox cannot list the directory either.
    return [];
  }
}
