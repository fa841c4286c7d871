import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";

/** Writes the licence and notice files of each package that has code in one of the `bundles`. */
export function writeNotices(bundles: readonly Metafile[]): void {
  const directories = bundles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const notices = new Set([...new Set(directories)].map(formatNotice));
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", [...notices].sort().join(`\n\n${"=".repeat(80)}\n\n`));
}

function formatNotice(directory: string): string {
  const { name, version, license, author } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
  const texts = readdirSync(directory)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .map((file) => readFileSync(join(directory, file), "utf8").trim());
  if (texts.length === 0 && !license) throw new Error(`Expected a licence in ${directory}, and found none.`);
  const authorLine = author ? [`Author: ${author.name ?? author}`] : [];
  return [`${name} ${version} (${license})`, ...authorLine, ...texts].join("\n\n");
}
