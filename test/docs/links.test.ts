import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/environment.ts";

const DOCS_PAGES = globSync("docs/**/*.md", { cwd: ROOT });
const ALL_PAGES = [...DOCS_PAGES, ...globSync(["*.md", "examples/**/*.md"], { cwd: ROOT })];

const readWithoutCodeBlocks = (path) => readFileSync(join(ROOT, path), "utf8").replace(/^ *```.*?^ *```$/gms, "");

/** Returns the anchor that GitHub generates for each heading of the page at `path`. */
function listAnchors(path) {
  return (readWithoutCodeBlocks(path).match(/^#+ .*/gm) ?? []).map((heading) =>
    heading
      .replace(/^#+ |[^\w -]/g, "")
      .replaceAll(" ", "-")
      .toLowerCase(),
  );
}

/** Returns the relative links of the page at `path`. Each `target` is relative to the repository root. */
function listLinks(path) {
  const matches = readWithoutCodeBlocks(path).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g);
  return Array.from(matches, ([, file, anchor]) => ({ target: file ? join(dirname(path), file) : path, anchor }));
}

test.each(ALL_PAGES)("every relative link and anchor in %s resolves", (path) => {
  const brokenLinks = listLinks(path).filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !listAnchors(target).includes(anchor)),
  );
  expect(brokenLinks).toEqual([]);
});

test("the README links to every page", () => {
  const targets = listLinks("README.md").map(({ target }) => target);
  expect(DOCS_PAGES).not.toEqual([]);
  expect(DOCS_PAGES.filter((path) => !targets.includes(path))).toEqual([]);
});
