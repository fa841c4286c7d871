import type { Environment } from "../../system/paths.ts";
import { type Clock, HookcellError } from "../api/index.ts";
import type { App, LoginStore, StoredLogin } from "./store.ts";

/** Provides access tokens, and renews those that have expired or were rejected. */
export class TokenSource {
  readonly #store: LoginStore;
  readonly #clock: Clock;
  readonly #env: Environment;
  readonly #pendingRenewals = new Set<Promise<string>>();
  #isClosed = false;

  constructor(store: LoginStore, clock: Clock, env: Environment) {
    this.#store = store;
    this.#clock = clock;
    this.#env = env;
  }

  async getToken(app: App, rejectedToken: string | undefined, onRenewal: () => void): Promise<string> {
    if (this.#isClosed) throw new HookcellError("mcp-unavailable", "The session has closed.", "");
    const { tokens, renewAt } = this.#getLogin(app);
    const isRejected = tokens.access_token === rejectedToken;
    const isExpiring = tokens.refresh_token && renewAt !== null && this.#clock.now() >= renewAt;
    if (!isRejected && !isExpiring) return tokens.access_token;

    const renewal = this.#store.withLock(app.name, async () => {
      const login = this.#getLogin(app);
      // Another thread or process may have renewed the token while this one waited for the lock.
      if (login.tokens.access_token !== tokens.access_token) return login.tokens.access_token;
      const renewedTokens = await (await import("./oauth.ts")).renewTokens(login, this.#env);
      if (!renewedTokens) {
        this.#store.delete(app.name);
        throw createLoginError(app, "Its login has expired or was revoked.");
      }
      this.#store.save(login, renewedTokens);
      onRenewal();
      return renewedTokens.access_token;
    });
    this.#pendingRenewals.add(renewal);
    return renewal.finally(() => this.#pendingRenewals.delete(renewal));
  }

  /** Waits for pending renewals: the server has already invalidated the refresh token that they replace. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#pendingRenewals);
  }

  #getLogin(app: App): StoredLogin {
    const login = this.#store.get(app.name);
    if (login?.url === app.url) return login;
    throw createLoginError(app, "It needs a login.");
  }
}

function createLoginError({ name }: App, message: string): HookcellError {
  return new HookcellError("mcp-auth", message, `The user must run: hookcell apps login ${name}`);
}
