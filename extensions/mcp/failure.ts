import { HookcellError } from "../api/index.ts";

export type McpErrorCode =
  | "mcp-auth"
  | "mcp-unavailable"
  | "mcp-timeout"
  | "mcp-tool-changed"
  | "mcp-tool-error"
  | "mcp-protocol"
  | "planted-config";

/** An MCP server error. The model may read `message`, so `message` must contain no URL, header or stderr output. */
export class McpFailure extends HookcellError {
  declare readonly code: McpErrorCode;
  /** `message` without the prefix that names the server. */
  readonly description: string;
  /** Shown only to the user: the tail of a local server's stderr, or the paths of new config. */
  readonly userDetail: string;

  constructor(code: McpErrorCode, server: string, description: string, userDetail = "") {
    super(code, `The MCP server "${server}" ${description}`, "");
    this.description = description;
    this.userDetail = userDetail;
  }
}
