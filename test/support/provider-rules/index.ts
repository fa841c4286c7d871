import { checkMessages } from "./anthropic.ts";
import { checkCompletions, checkResponses } from "./openai.ts";
import { walkValues } from "./tools.ts";

const CHECKS = new Map([
  ["messages", checkMessages],
  ["responses", checkResponses],
  ["completions", checkCompletions],
]);

/** Returns the first error with which the real service would reject `request`, or `undefined` if it is valid. */
export function findRequestError(request) {
  if (walkValues(request.body).some((value) => typeof value === "string" && !value.isWellFormed()))
    return "The request body is not valid JSON: no low surrogate in string";
  return CHECKS.get(request.path.split("/").at(-1))?.(request).next().value;
}
