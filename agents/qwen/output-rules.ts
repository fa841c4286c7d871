import type { OutputRules } from "../output-rules.ts";

export const outputRules: OutputRules = {
  parsesStderr: true,
  parsesJsonTwice: true,
  parsesJsonOnFailure: false,
  failureBlockEvents: [],
};
