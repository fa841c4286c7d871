import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
  type VersionNegotiationMode,
} from "@modelcontextprotocol/client";
import manifest from "../../package.json" with { type: "json" };

/**
 * Connects with `initialize`, then retries with `server/discover` if the server lacks that method (MCP 2026-07-28 and
 * later). The SDK uses the reverse order, but many older servers exit or hang on an unknown request.
 */
export async function performHandshake(openTransport: () => Promise<Transport>, timeout: number): Promise<Client> {
  async function connectClient(mode: VersionNegotiationMode): Promise<Client> {
    // The client declares no sampling, elicitation or roots capability, and never resends a call.
    const client = new Client(
      { name: "hookcell", version: manifest.version },
      { versionNegotiation: { mode }, inputRequired: { autoFulfill: false } },
    );
    await client.connect(await openTransport(), { timeout });
    return client;
  }

  try {
    return await connectClient("legacy");
  } catch (legacyError) {
    if (!isLegacyHandshakeRejected(legacyError)) throw legacyError;
    return connectClient({ pin: "2026-07-28" }).catch((error: unknown) => {
      throw error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed ? legacyError : error;
    });
  }
}

/** Over HTTP, the SDK reports `UnsupportedProtocolVersion` and `MethodNotFound` only as the statuses 400 and 404. */
function isLegacyHandshakeRejected(error: unknown): boolean {
  if (error instanceof SdkHttpError) return error.status === 400 || error.status === 404;
  const codes: number[] = [ProtocolErrorCode.UnsupportedProtocolVersion, ProtocolErrorCode.MethodNotFound];
  return error instanceof ProtocolError && codes.includes(error.code);
}
