import { statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isProblem, readConfigFile } from "../../../system/config-file.ts";
import { readFilePrefix } from "../../../system/file-prefix.ts";
import { FileStamps } from "../../../system/file-stamps.ts";
import { type Environment, expandPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";

const MAX_CONFIG_BYTES = 256 * 1024;

/** Reads the user's settings for package managers from `env` and from their config files, which `stamps` records. */
export class CacheSettings {
  readonly stamps = new FileStamps();
  readonly env: Environment;
  readonly home: string;
  readonly cacheHome: string;
  readonly dataHome: string;
  readonly #configHome: string;

  constructor(env: Environment, home: string) {
    this.env = env;
    this.home = home;
    this.cacheHome = this.getPath("XDG_CACHE_HOME") ?? join(home, ".cache");
    this.dataHome = this.getPath("XDG_DATA_HOME") ?? join(home, ".local/share");
    this.#configHome = this.getPath("XDG_CONFIG_HOME") ?? join(home, ".config");
  }

  /** Returns `value` as an absolute path. A relative path would resolve in the project, so it is ignored. */
  toPath(value: unknown): string | undefined {
    const isPath = typeof value === "string" && (isAbsolute(value) || value.startsWith("~/"));
    return isPath ? expandPath(value, this.home, "/") : undefined;
  }

  getPath(variable: string): string | undefined {
    return this.toPath(this.env[variable]);
  }

  getNpmPath(key: string): string | undefined {
    const variable = `npm_config_${key.replaceAll("-", "_")}`;
    return this.getPath(variable) ?? this.getPath(variable.toUpperCase()) ?? this.toPath(this.readNpmConfig().get(key));
  }

  /** Returns the first path in the Go setting `name`, which `go env -w` may have stored. */
  getGoPath(name: string): string | undefined {
    const value = this.env[name] || this.readAssignments(join(this.#configHome, "go/env")).get(name);
    return this.toPath(value?.split(":")[0]);
  }

  getMavenRepository(): string | undefined {
    const option = /-Dmaven\.repo\.local=(\S+)/.exec(`${this.env.MAVEN_ARGS} ${this.env.MAVEN_OPTS}`)?.[1];
    const xml = this.#readText(join(this.home, ".m2/settings.xml")).replace(/<!--.*?-->/gs, "");
    return this.toPath(
      option ??
        /<localRepository>([^<]*)/
          .exec(xml)?.[1]
          ?.trim()
          .replace(/^\$\{user\.home\}/, "~"),
    );
  }

  readNpmConfig(): Map<string, string> {
    const userConfig = this.getPath("npm_config_userconfig") ?? this.getPath("NPM_CONFIG_USERCONFIG");
    return this.readAssignments(userConfig ?? join(this.home, ".npmrc"));
  }

  readUvConfig(): Record<string, unknown> {
    return this.readToml(this.getPath("UV_CONFIG_FILE") ?? join(this.#configHome, "uv/uv.toml"));
  }

  /** Returns no keys if `file` is missing or invalid. */
  readToml(file: string): Record<string, unknown> {
    const document = this.stamps.has(file) ? readConfigFile(file, MAX_CONFIG_BYTES) : undefined;
    return !document || isProblem(document) ? {} : document.data;
  }

  /** Returns the `KEY=VALUE` lines of `file`. */
  readAssignments(file: string): Map<string, string> {
    const lines = this.#readText(file).matchAll(/^[ \t]*([^\s=#;]+)[ \t]*=[ \t]*["']?([^\s"']+)/gm);
    return new Map(Array.from(lines, ([, key = "", value = ""]) => [key, value]));
  }

  #readText(file: string): string {
    if (!this.stamps.has(file) || !tryStat(file, statSync)?.isFile()) return "";
    try {
      return readFilePrefix(file, MAX_CONFIG_BYTES);
    } catch {
      // The package manager cannot read `file` either.
      return "";
    }
  }
}
