import { createSession } from "../../engine/host/index.ts";
import type { AppsApi } from "../../extensions/apps/index.ts";
import { isEnabled } from "../../schemas/extension-settings.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { defineCommand } from "../command.ts";
import { loadExtensionSettings } from "../extensions.ts";
import { printError, printJson, printLine } from "../terminal.ts";

export default defineCommand({
  usage: "apps list|login NAME|logout NAME",
  description: "Manages the OAuth logins of the remote MCP servers in [extensions.apps.servers].",
  maxArgs: 2,
  options: { json: { help: "Print the list as JSON" } },
  async run({ flags, args }) {
    const [action = "list", name] = args;
    // `hookcell completion` loads every command, and must not load an extension that is off.
    const { apps } = await import("../../extensions/apps/index.ts");
    const session = createSession({ extensions: [apps], settings: loadExtensionSettings });
    try {
      const api = session.api(apps);
      if (action === "list" && !name) printApps(api, flags.json);
      else if (action === "login" && name) {
        await api.login(name, { onAuthorizationUrl: (url) => printError(`Open this page in a browser:\n${url}`) });
        printLine(`Logged in to ${name}.`);
      } else if (action === "logout" && name) {
        const { revoked } = await api.logout(name);
        printLine(`Logged out of ${name}.`);
        if (!revoked)
          printError("The server did not confirm the revocation. Revoke hookcell's access in the service's settings.");
      } else
        throw new HookcellError(
          "usage",
          `Invalid arguments: "${escapeLine(args.join(" "))}".`,
          "Use list, login NAME or logout NAME.",
        );
      return 0;
    } finally {
      await session.close();
    }
  },
});

function printApps(api: AppsApi, json = false): void {
  const statuses = api.list();
  const lines = statuses.map(({ name, state, url }) => escapeLine(`${name}  ${state}  ${url}`));
  if (json) printJson(statuses);
  else printLine(lines.join("\n") || "No app is configured.");
  if (!isEnabled(loadExtensionSettings().apps)) printError("Apps are off. Set enabled = true in [extensions.apps].");
}
