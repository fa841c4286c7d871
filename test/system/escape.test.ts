import { expect, test } from "vitest";
import { escapeControlCharacters } from "../../system/escape.ts";

test("every character that Unicode calls a control or ignorable is escaped", () => {
  const allCharacters = Array.from({ length: 0x110000 }, (_, code) => String.fromCodePoint(code));
  const invisibleCharacters = allCharacters.filter((character) =>
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}\p{Default_Ignorable_Code_Point}]/u.test(character),
  );
  expect(invisibleCharacters.length).toBeGreaterThan(4000);
  expect(
    invisibleCharacters.filter(
      (character) => escapeControlCharacters(`a${character}b`) !== `a\\u{${character.codePointAt(0).toString(16)}}b`,
    ),
  ).toEqual([]);
});

test("emoji and joined scripts are unchanged, but repeated variation selectors are escaped", () => {
  for (const text of ["⚠\ufe0f done", "👩\u200d💻", "❤\ufe0f\u200d🔥", "می\u200cخواهم"])
    expect(escapeControlCharacters(text)).toBe(text);
  expect(escapeControlCharacters("⚠\ufe0f\ufe0e\ufe0f")).toBe("⚠\\u{fe0f}\\u{fe0e}\\u{fe0f}");
});
