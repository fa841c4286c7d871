import type { AnyDeclaration } from "../discovery/declaration.ts";
import { removeVersion } from "../discovery/plugin.ts";
import type { ResilientConnection } from "./connection.ts";

/** Identifies a plugin across its versions. A plugin of the same name from another directory has another key. */
export function getFollowKey({ plugin, scope }: AnyDeclaration): string | undefined {
  return plugin && JSON.stringify([scope, removeVersion(plugin.root)]);
}

/** The plugins whose updates are approved without a review. */
export class FollowedPlugins {
  readonly #connection: ResilientConnection;

  constructor(connection: ResilientConnection) {
    this.#connection = connection;
  }

  listKeys(): string[] {
    return this.#connection.queryRows<{ key: string }>("SELECT key FROM followed_plugins").map(({ key }) => key);
  }

  /** Must be called in a transaction. Returns whether the setting changed, which it does only for a plugin. */
  setFollowed(declaration: AnyDeclaration, isFollowed: boolean): boolean {
    const key = getFollowKey(declaration);
    const sql = isFollowed
      ? "INSERT OR IGNORE INTO followed_plugins VALUES (?)"
      : "DELETE FROM followed_plugins WHERE key = ?";
    return key !== undefined && this.#connection.run(sql, key) > 0;
  }
}
