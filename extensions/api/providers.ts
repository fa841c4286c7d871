import type { ProviderV4 } from "@ai-sdk/provider";

/** Access to the model providers, with the session's credentials. */
export interface Providers {
  /**
   * Calls `sendRequest` with an authenticated client, and resolves to its result. No hook runs, and nothing is retried.
   * A `HookcellError` from `sendRequest` is rethrown. Any other failure rejects with a `provider-*` code, and with the
   * API key redacted from the message.
   */
  withClient<Result>(
    target: ProviderTarget,
    sendRequest: (client: ProviderClient) => PromiseLike<Result>,
  ): Promise<Result>;
}

export interface ProviderTarget {
  /** `PROVIDER/NAME`. Default: the session's model. */
  readonly model?: string | undefined;
  /** Default: the session's base URL if `model` has the session's provider, otherwise the provider's own. */
  readonly baseUrl?: string | undefined;
}

export interface ProviderClient {
  /** The two parts of `PROVIDER/NAME`. */
  readonly provider: string;
  readonly modelName: string;
  /** The AI SDK provider, configured with the base URL and the credentials. */
  readonly sdk: ProviderV4;
}
