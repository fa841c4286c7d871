import { readFileSync } from "node:fs";
import { ROOT } from "./environment.ts";

/** Reads `docs/NAME.md`, where `name` is a path such as `reference/policy`. */
export const readPage = (name) => readFileSync(`${ROOT}/docs/${name}.md`, "utf8");

/** Returns the text between the level-2 heading `heading` and the next level-2 heading. */
export function readSection(name, heading) {
  const section = readPage(name).split(`\n## ${heading}\n`)[1];
  if (section === undefined) throw new Error(`docs/${name}.md has no heading "## ${heading}".`);
  return section.split("\n## ")[0];
}

/** Returns the table rows under `heading` that start with a code span, keyed by their first cell. */
export function readTableRows(name, heading) {
  const rows = readSection(name, heading)
    .match(/^\| `.*/gm)
    .map((row) =>
      row
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim().replaceAll("`", "")),
    );
  return Object.fromEntries(rows.map(([key, ...cells]) => [key, cells]));
}

/** Returns the page's first code block in `language`. */
export function readCodeBlock(name, language) {
  return readPage(name).split(`\`\`\`${language}\n`)[1].split("```")[0];
}
