import manifest from "../../../package.json" with { type: "json" };
import { isInitializeParams } from "../../../schemas/generated/serve.js";
import { HookcellError } from "../../../system/errors.ts";
import { defineMethod, type Method } from "../rpc.ts";
import type { Server } from "../server.ts";

export function createInitializeMethod(server: Server): Method {
  return defineMethod(isInitializeParams, ({ capabilities }) => {
    if (server.initialized) throw new HookcellError("already-initialized", "Already initialized.", "");
    server.initialized = true;
    server.client.optedOutMethods = capabilities?.optOutNotificationMethods ?? [];
    return {
      userAgent: `hookcell/${manifest.version}`,
      codexHome: server.options.state,
      platformFamily: "unix",
      platformOs: process.platform === "darwin" ? "macos" : process.platform,
    };
  });
}
