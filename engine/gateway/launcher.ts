import { readFileSync } from "node:fs";
import { sha256 } from "../../system/hash.ts";
import { resolvePackagePath } from "../../system/package.ts";

export const LAUNCHER_NAME = "hookcell-gateway";

export interface LauncherOptions {
  /** The daemon's complete environment. HOME defaults to the calling user's entry in the password database. */
  environment: Readonly<Record<string, string>>;
  /** The path of the CLI script. Defaults to that of this installation. */
  script?: string;
  /** The path of Node. Defaults to that of this process. */
  node?: string;
}

/** The CLI script that the launcher starts, and the files that the script loads. */
export const PROGRAM_FILES = ["hookcell.cjs", "event.cjs", "event.cache"].map((name) =>
  resolvePackagePath(`dist/${name}`),
);

/**
 * Renders the script that an agent runs for each event. Trusted values are embedded, because a project controls the
 * environment.
 */
export function renderLauncher({
  environment,
  script = resolvePackagePath("dist/hookcell.cjs"),
  node = process.execPath,
}: LauncherOptions): string {
  const pairs = Object.entries(environment).map(([name, value]) => `${name} => ${quotePerlString(value)}`);
  const values: Record<string, string> = {
    resident: [node, script, "resident"].map(quotePerlString).join(", "),
    environment: [...(environment.HOME ? [] : ["HOME => (getpwuid $<)[7]"]), ...pairs].join(", "),
  };
  const template = readFileSync(resolvePackagePath("templates/launcher.pl"), "utf8");
  // `version` is part of the socket name, so a changed launcher never connects to an older launcher's daemon.
  values.version = quotePerlString(sha256(JSON.stringify([template, values])).slice(0, 12));
  return template.replace(/\{\{(\w+)\}\}/g, (placeholder, name: string) => values[name] ?? placeholder);
}

export function quotePerlString(text: string): string {
  return `'${text.replace(/['\\]/g, "\\$&")}'`;
}
