import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { findProject } from "../../hooks/discovery/project.ts";
import { checkConfig } from "../../hooks/tools/check/check.ts";
import { AGENT_CHOICES } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { createSarifLog } from "../check/sarif.ts";
import { formatCheckResult } from "../check/text.ts";
import { defineCommand, parseAgentName } from "../command.ts";
import { printJson, printLine } from "../terminal.ts";

const FORMATS = ["text", "json", "sarif"];

export default defineCommand({
  usage: "check [PATH…]",
  description: `Validates hook config without running any hook, and exits 1 if a problem has the severity "error".
PATH is a config file, a plugin or a project. The default is the plugin or project here.`,
  maxArgs: Number.POSITIVE_INFINITY,
  options: {
    format: { value: "FORMAT", choices: FORMATS, help: "text (the default), json or sarif" },
    json: { help: "The same as --format json" },
    host: { value: "AGENT", help: `Check for this agent only: ${AGENT_CHOICES}` },
    strict: { help: "Exit 1 on warnings too" },
  },
  run({ args, flags: { json, format = json ? "json" : "text", host, strict } }) {
    if (!FORMATS.includes(format))
      throw new HookcellError("usage", `"${format}" is not a format.`, "Use text, json or sarif.");
    const [cwd, env] = [process.cwd(), { ...process.env }];
    const result = checkConfig({ paths: args, cwd, env, host: host === undefined ? undefined : parseAgentName(host) });

    if (format === "text") printLine(formatCheckResult(result, cwd));
    else
      printJson(
        format === "json" ? result : createSarifLog(result, findProject(cwd, resolveUserDirectories(env).home).root),
      );
    return result.problems.some(({ severity }) => severity === "error" || (strict && severity === "warning")) ? 1 : 0;
  },
});
