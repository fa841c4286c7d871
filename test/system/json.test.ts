import { expect, test } from "vitest";
import { parseExactJson } from "../../system/json.ts";

test.for(["1234567890123456789", "-9007199254740993", "0.10000000000000000555", "1e400", "1e-400", "-0"])(
  "the number %s is serialized with its source text",
  (number) => {
    const text = `{"id":${number},"list":[${number}]}`;
    expect(JSON.stringify(parseExactJson(text))).toBe(text);
  },
);

test("a number that a double represents is a plain number", () => {
  expect(parseExactJson('[9007199254740992, 1.50, 1e21, 0.30000000000000004, 0, "1234567890123456789"]')).toEqual([
    2 ** 53,
    1.5,
    1e21,
    0.1 + 0.2,
    0,
    "1234567890123456789",
  ]);
});
