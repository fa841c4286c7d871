import { expect, test } from "vitest";
import { renderFile, renderTemplate } from "../../templates/render.ts";

test("values are inserted verbatim, and placeholders inside them are not expanded", () => {
  expect(renderTemplate("{{ a }}, {{b}}, {{ a }}", { a: "{{ b }} $&", b: 0 })).toBe("{{ b }} $&, 0, {{ b }} $&");
});

test("a placeholder without a value, and a value without a placeholder, are errors that name the file", () => {
  expect(() => renderTemplate("{{ constructor }}", {})).toThrow('needs a value for "constructor"');
  expect(() => renderFile("goal/continue.md", { extra: 1 })).toThrow('goal/continue.md has no placeholder for "extra"');
});
