import { dirname, join } from "node:path";
import type { SystemSettings } from "../system-settings.ts";

export const systemSettings: SystemSettings = {
  getPath: (env, managedDirectory) => env.QWEN_CODE_SYSTEM_SETTINGS_PATH || join(managedDirectory, "settings.json"),
  overrides: { disableAllHooks: false },
  createRedirect: (env, path, copyPath) => ({
    QWEN_CODE_SYSTEM_SETTINGS_PATH: copyPath,
    // By default, Qwen Code looks for this file beside the other.
    QWEN_CODE_SYSTEM_DEFAULTS_PATH: env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || join(dirname(path), "system-defaults.json"),
  }),
  hooklessFlags: ["--bare", "--safe-mode"],
};
