import { APP_SERVER_PREFIX } from "../../schemas/app-servers.ts";
import { parseExtensionSettings } from "../../schemas/extension-settings.ts";
import { isAppsSettings } from "../../schemas/generated/apps.js";
import { defineExtension, HookcellError, type McpServer } from "../api/index.ts";
import type { LoginOptions } from "./login-options.ts";
import { type App, LoginStore } from "./store.ts";
import { TokenSource } from "./tokens.ts";

export type { LoginOptions };

export interface AppStatus {
  name: string;
  url: string;
  /** `unconfigured`: tokens are stored, but the settings no longer have an app with this name and URL. */
  state: "logged-in" | "logged-out" | "unconfigured";
}

export interface AppsApi {
  list(): AppStatus[];
  /** Resolves once the user has authorized hookcell and the tokens are stored. */
  login(name: string, options: LoginOptions): Promise<void>;
  /** Deletes the tokens. `revoked` is whether the authorization server confirmed their revocation. */
  logout(name: string): Promise<{ revoked: boolean }>;
}

/** Contributes remote MCP servers that use OAuth. The `mcp` extension connects to them, and provides their tools. */
export const apps = defineExtension<AppsApi>({
  name: "apps",
  optional: true,
  deadlines: { sessionStop: 60_000 },
  setup({ storage, clock, env, events, settings: readSettings }) {
    const store = new LoginStore(storage, clock);
    const tokenSource = new TokenSource(store, clock, env);

    function createServer(app: App, threadId: string): McpServer {
      const onRenewal = (): void => events.emit("renewed", { app: app.name }, threadId);
      return {
        url: app.url,
        enabledTools: app.enabled_tools,
        disabledTools: app.disabled_tools,
        getToken: (rejectedToken) => tokenSource.getToken(app, rejectedToken, onRenewal),
      };
    }

    const api: AppsApi = {
      list() {
        const configured = parseSettings(readSettings()).apps;
        const obsolete = store
          .list()
          .filter(({ name, url }) => !configured.some((app) => app.name === name && app.url === url));
        return [
          ...configured.map(
            ({ name, url }): AppStatus => ({
              name,
              url,
              state: store.get(name)?.url === url ? "logged-in" : "logged-out",
            }),
          ),
          ...obsolete.map(({ name, url }): AppStatus => ({ name, url, state: "unconfigured" })),
        ];
      },
      async login(name, options) {
        const { enabled, apps } = parseSettings(readSettings());
        const app = apps.find((candidate) => candidate.name === name);
        if (!enabled)
          throw new HookcellError("bad-settings", "Apps are off.", "Set enabled = true in [extensions.apps].");
        if (!app)
          throw new HookcellError(
            "app-unknown",
            `There is no app "${name}".`,
            `Add [extensions.apps.servers.${name}].`,
          );
        const { login, tokens } = await (await import("./login.ts")).authorizeApp(app, env, options);
        await store.withLock(name, () => store.save(login, tokens));
      },
      async logout(name) {
        const login = await store.withLock(name, () => store.delete(name));
        if (!login)
          throw new HookcellError("app-unknown", `There is no login for the app "${name}".`, "See: hookcell apps list");
        return { revoked: await (await import("./oauth.ts")).revokeTokens(login, env) };
      },
    };

    return {
      api,
      mcpServers: ({ thread, settings }) =>
        Object.fromEntries(
          parseSettings(settings).apps.map((app) => [APP_SERVER_PREFIX + app.name, createServer(app, thread.id)]),
        ),
      sessionStop: () => tokenSource.close(),
    };
  },
});

function parseSettings(table: unknown): { enabled: boolean; apps: App[] } {
  const { enabled = false, servers = {} } = parseExtensionSettings("apps", isAppsSettings, table);
  return { enabled, apps: Object.entries(servers).map(([name, entry]) => ({ ...entry, name })) };
}
