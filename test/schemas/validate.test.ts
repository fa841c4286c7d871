import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { formatValidationErrors, listConfigViolations } from "../../schemas/validate.ts";

const validate = new Ajv({ allErrors: true }).compile({
  type: "object",
  additionalProperties: false,
  properties: {
    mode: { enum: ["on", "off"] },
    timeout: { type: "integer", minimum: 1 },
    name: { type: "string", minLength: 1, pattern: "^[a-z]*$" },
    env: { type: "object", additionalProperties: { type: "string" } },
  },
});

function describeViolations(value) {
  expect(validate(value)).toBe(false);
  return {
    general: formatValidationErrors(validate, value),
    config: listConfigViolations(validate, value)[0].message,
  };
}

test.for([
  [[1, 2], "must be object (received an array of length 2)"],
  [{ timeout: 0 }, '"timeout" must be >= 1 (received 0)'],
  [{ timeout: 1.5 }, '"timeout" must be integer (received a non-integer number)'],
  [{ timeout: null }, '"timeout" must be integer (received null)'],
  [{ timeout: "fake-secret" }, '"timeout" must be integer (received a string)'],
  [{ name: "" }, '"name" must NOT have fewer than 1 characters (received an empty string)'],
  [{ name: "fake-secret" }, '"name" must match pattern "^[a-z]*$" (received a string)'],
  [{ name: { token: "fake-secret" } }, '"name" must be string (received an object)'],
  [{ env: { PIN: 1234 } }, '"env.PIN" must be string (received a number)'],
  [{ env: { "a/b": true } }, '"env.a~1b" must be string (received true)'],
])("the violation in %j names the received type and no possible secret", ([value, message]) => {
  expect(describeViolations(value)).toEqual({ general: message, config: message });
});

test("a misspelled enum value is quoted only in config", () => {
  expect(describeViolations({ mode: "of" })).toEqual({
    general: '"mode" must be one of on, off (received a string)',
    config: '"mode" must be one of on, off (received "of")',
  });
});

test("long keys and values are truncated", () => {
  const longText = "x".repeat(10_000);
  for (const value of [{ mode: longText }, { [longText]: 1 }, { env: { [longText]: 1 } }])
    expect(describeViolations(value).config).toMatch(/^.{80,140}$/);
});
