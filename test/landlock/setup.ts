import { beforeEach } from "vitest";
import { DEFAULTS } from "../../policies/policy.ts";
import { findSkipReason } from "./limits.ts";

// Sessions in this process get the setting even if a test replaces the user's config file.
DEFAULTS.sandbox = "landlock";

beforeEach(({ task, skip }) => {
  const reason = findSkipReason(task.fullTestName);
  if (reason) skip(reason);
});
