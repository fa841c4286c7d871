import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { OAuthClientInformationMixed, OAuthDiscoveryState, OAuthTokens } from "@modelcontextprotocol/client";
import type { AppEntry } from "../../schemas/generated/apps.js";
import { tryLock } from "../../system/database.ts";
import { sha256 } from "../../system/hash.ts";
import type { Clock, Database, Storage } from "../api/index.ts";

export type App = AppEntry & { name: string };

export interface Login {
  name: string;
  /** The only URL to which the access token may be sent. */
  url: string;
  client: OAuthClientInformationMixed;
  discovery: OAuthDiscoveryState;
}

export interface StoredLogin extends Login {
  tokens: OAuthTokens;
  /** The time from which the access token is renewed before use, or `null` if the server gave no lifetime. */
  renewAt: number | null;
}

const MIGRATIONS = ["create table logins (name text primary key, login text not null)"];
const EXPIRY_MARGIN_SECONDS = 30;
const LOCK_RETRY_MS = 50;

/** The logins of all of the user's sessions. Nothing is cached, so a login or logout elsewhere applies at once. */
export class LoginStore {
  readonly #storage: Storage;
  readonly #clock: Clock;

  constructor(storage: Storage, clock: Clock) {
    this.#storage = storage;
    this.#clock = clock;
  }

  list(): StoredLogin[] {
    const rows = this.#open().prepare<[], string>("select login from logins order by name").pluck().all();
    return rows.map((row) => JSON.parse(row));
  }

  get(name: string): StoredLogin | undefined {
    return this.list().find((login) => login.name === name);
  }

  save(login: Login, tokens: OAuthTokens): void {
    const lifetime = tokens.expires_in;
    const renewAt = lifetime
      ? this.#clock.now() + 1000 * Math.max(lifetime - EXPIRY_MARGIN_SECONDS, lifetime / 2)
      : null;
    const row = JSON.stringify({ ...login, tokens, renewAt } satisfies StoredLogin);
    this.#open().prepare("insert or replace into logins values (?, ?)").run(login.name, row);
  }

  /** Returns the deleted login. */
  delete(name: string): StoredLogin | undefined {
    const login = this.get(name);
    this.#open().prepare("delete from logins where name = ?").run(name);
    return login;
  }

  /**
   * Runs `callback` while no other process or thread changes the login `name`. A server that rotates refresh tokens
   * revokes the whole login if one is used twice.
   */
  async withLock<T>(name: string, callback: () => T | Promise<T>): Promise<T> {
    const file = join(this.#storage.folder(), `${sha256(name).slice(0, 16)}.lock`);
    let release = tryLock(file);
    for (; !release; release = tryLock(file)) await sleep(LOCK_RETRY_MS);
    try {
      return await callback();
    } finally {
      release();
    }
  }

  #open(): Database {
    const database = this.#storage.database({ migrations: MIGRATIONS });
    database.pragma("secure_delete = on");
    return database;
  }
}
