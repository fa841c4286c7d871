import * as fc from "fast-check";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { appendJsonItem, removeJsonNode, setJsonProperty } from "../../../engine/install/jsonc.ts";

function parseJsonc(text) {
  const errors = [];
  const value = parse(text.replace(/^\ufeff/, ""), errors, { allowTrailingComma: true });
  expect(errors, text).toEqual([]);
  return value;
}

test("an inserted item follows the file's indentation and line endings, and removing it restores the original bytes", () => {
  const text = '\ufeff{\r\n\t// Mine.\r\n\t"model":   "x", /* odd */\r\n\t"list": [1, 2] // Last.\r\n}\r\n';
  const added = appendJsonItem(text, ["hooks", "Stop"], { a: 1 });
  expect(added).toContain('[1, 2], // Last.\r\n\t"hooks": {\r\n\t\t"Stop": [\r\n\t\t\t{\r\n\t\t\t\t"a": 1\r\n');
  expect(removeJsonNode(added, ["hooks"])).toBe(text);
});

test("comments in and around a removed item are preserved", () => {
  const text = '{"a": [\n  // Before.\n  { /* In. */ "url": "http://x" // End.\n  }, // After.\n  2\n]}';
  const edited = removeJsonNode(text, ["a", 0]);
  expect(parseJsonc(edited)).toEqual({ a: [2] });
  for (const comment of ["// Before.", "/* In. */", "// End.", "// After."]) expect(edited).toContain(comment);
  expect(edited).not.toContain("//x");
});

test("the last of two equal keys is the one that is edited", () => {
  expect(JSON.parse(setJsonProperty('{"a": 1, "a": 2}', ["a"], 3))).toEqual({ a: 3 });
});

test("any layout stays valid, keeps its comments and changes only at the edited path", async () => {
  const trivia = fc.constantFrom("", " ", "\n", "\n    ", "\r\n\t", " // c, ]\n", "/* c } */");
  const cases = [
    fc.integer({ min: 1, max: 3 }),
    fc.nat(2),
    fc.boolean(),
    fc.iterator(trivia, { minLength: Infinity }),
  ] as const;
  const countComments = (text) => text.match(/\/[/*] c/g)?.length;
  await fc.assert(
    fc.property(...cases, (length, itemIndex, hasTrailingComma, triviaIterator) => {
      const items = Array.from({ length }, (_, index) => ({ n: index }));
      const body = items.map(({ n }) => `~{~"n"~:~${n}~}~`).join(",");
      const text = `~{~"z":0~,~"a"~:~[${body}${hasTrailingComma ? ",~" : ""}]~}~`.replace(
        /~/g,
        () => triviaIterator.next().value,
      );
      const edits = [
        [removeJsonNode(text, ["a", itemIndex % length]), { z: 0, a: items.toSpliced(itemIndex % length, 1) }],
        [removeJsonNode(text, ["a"]), { z: 0 }],
        [appendJsonItem(text, ["a"], { b: [1] }), { z: 0, a: [...items, { b: [1] }] }],
        [appendJsonItem(removeJsonNode(text, ["a", 0]), ["a"], 7), { z: 0, a: [...items.slice(1), 7] }],
        [setJsonProperty(text, ["x", "y"], true), { z: 0, a: items, x: { y: true } }],
      ];
      for (const [edited, value] of edits) {
        expect(parseJsonc(edited)).toEqual(value);
        expect(countComments(edited)).toBe(countComments(text));
      }
    }),
    { seed: 5, numRuns: 400 },
  );
});
