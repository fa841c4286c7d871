import {
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { TimeoutError } from "p-timeout";
import { getErrorCode } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import type { Redactor } from "../../system/redact.ts";
import { HookcellError } from "../api/index.ts";
import type { McpErrorCode } from "./failure.ts";

/** Maps `error` to a code and a description. SDK and fetch messages are not forwarded: they quote URLs and bodies. */
export function diagnoseError(
  error: unknown,
  timeoutMs: number,
  { mask, usesToken }: { mask: Redactor; usesToken: boolean },
): [McpErrorCode, string] {
  if (error instanceof HookcellError && (error.code === "mcp-auth" || error.code === "mcp-unavailable"))
    return [error.code, `cannot be used. ${error.message}`];
  if (error instanceof HookcellError) return ["mcp-unavailable", `did not start. ${error.message}`];
  const status = getHttpStatus(error);
  if (status === 401 || status === 403)
    return [
      "mcp-auth",
      `refused the credentials (HTTP ${status}). The user must ${usesToken ? "log in again" : 'fix its "headers"'}.`,
    ];
  if (status) return ["mcp-unavailable", `responded with HTTP ${status}.`];
  if (isTimeout(error)) return ["mcp-timeout", `did not respond within ${timeoutMs / 1000} s.`];
  if (error instanceof ProtocolError)
    return ["mcp-protocol", `returned an error: ${escapeLine(mask(error.message), 2000)}`];
  if (error instanceof SdkError) {
    if (error.code === SdkErrorCode.ConnectionClosed) return ["mcp-unavailable", "has stopped."];
    if (error.code === SdkErrorCode.UnsupportedResultType)
      return ["mcp-protocol", "requested further input or returned a task; hookcell supports neither."];
    return ["mcp-protocol", "sent a response that is not valid MCP."];
  }
  const systemCode = getErrorCode(error) ?? (error instanceof Error ? getErrorCode(error.cause) : undefined);
  if (systemCode) return ["mcp-unavailable", `cannot be reached (${systemCode}).`];
  // `fetch` reports any other network error as a `TypeError`.
  if (error instanceof TypeError) return ["mcp-unavailable", "cannot be reached."];
  return ["mcp-protocol", "sent a response that is not valid MCP."];
}

export function isTimeout(error: unknown): boolean {
  return error instanceof TimeoutError || (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout);
}

function getHttpStatus(error: unknown): number | undefined {
  if (error instanceof UnauthorizedError) return 401;
  if (error instanceof InsufficientScopeError) return 403;
  return error instanceof SdkHttpError ? error.status : undefined;
}
