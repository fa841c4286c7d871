import manifest from "../package.json" with { type: "json" };
import { getErrorCode, getErrorMessage } from "../system/errors.ts";
import { EVENT_COMMANDS } from "./bundles.ts";
import { COMMANDS, loadCommand } from "./command-table.ts";
import { printError, printLine } from "./terminal.ts";

async function main([name = "help", ...argv]: string[]): Promise<number> {
  if (name === "--version" || name === "-V") {
    printLine(manifest.version);
    return 0;
  }
  if (["help", "--help", "-h"].includes(name)) {
    if (argv[0] && argv[0] !== "help" && !argv[0].startsWith("-")) return main([argv[0], "--help"]);
    printLine("Usage: hookcell COMMAND [--help]");
    for (const [heading, commands] of Object.entries(COMMANDS)) {
      printLine(`\n${heading}`);
      for (const [command, summary] of Object.entries(commands)) printLine(`  ${command.padEnd(12)}${summary}`);
    }
    return 0;
  }
  const command = await loadCommand(name);
  if (!EVENT_COMMANDS.includes(name)) await upgradeGateway();
  return command.run(argv);
}

async function upgradeGateway(): Promise<void> {
  try {
    await (await import("../engine/install/upgrade.ts")).upgradeUserRuntime(process.env);
  } catch (error) {
    printError(`hookcell: The gateway was not upgraded. ${getErrorMessage(error)} Then run: hookcell install`);
  }
}

function reportFatalError(error: unknown): number {
  const detail = process.env.HOOKCELL_DEBUG && error instanceof Error ? error.stack : getErrorMessage(error);
  printError(`hookcell: ${detail}`);
  return 1;
}

process.on("uncaughtException", (error) =>
  process.exit(getErrorCode(error) === "EPIPE" ? (process.exitCode ?? 1) : reportFatalError(error)),
);

main(process.argv.slice(2))
  .catch(reportFatalError)
  .then((exitCode) => {
    process.exitCode = exitCode;
  });
