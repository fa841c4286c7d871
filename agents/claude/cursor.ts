import type { ClientCodec } from "../definition.ts";
import { addCursorAliases, decodeCursorPayload } from "./cursor-payload.ts";
import { encodeCursorResponse } from "./cursor-response.ts";

/** Cursor runs the hooks in Claude Code's settings, with its own payload and response formats. */
export const cursor: ClientCodec = {
  name: "cursor",
  agent: "claude",
  decodePayload: decodeCursorPayload,
  // Cursor runs a user's hooks in the directory of their settings file, so only the payload names the project.
  getStartDirectory({ workspace_roots: roots }) {
    const root: unknown = Array.isArray(roots) ? roots[0] : undefined;
    return typeof root === "string" && root.startsWith("/") ? root : undefined;
  },
  addToolAliases: addCursorAliases,
  encodeResponse: encodeCursorResponse,
};
