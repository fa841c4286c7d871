/** Starts the MCP server name of each app. Only the `apps` extension may contribute a server with such a name. */
export const APP_SERVER_PREFIX = "hookcell-app-";
