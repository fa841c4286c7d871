import { basename } from "node:path";
import { parseSimpleCommands } from "../shell/commands.ts";

/** The CLI, its bundle, its launcher, a package specifier, or its entry point in a checkout. */
const PROGRAM = /(^|\/)hookcell(-gateway|\.[cm]?js|@[^/]+)?$|hookcell.*\/cli\/bin\.ts$/;

/** Programs that run the command in their arguments. */
const WRAPPER = /^(env|exec|command|timeout|nice|nohup|node|perl|npx|pnpx|bunx|npm|pnpm|yarn|bun)$/;

/** A wrapper's own argument: an option, an assignment, a duration or a subcommand. */
const WRAPPER_ARGUMENT = /^(-.*|\w+=.*|[\d.]+[smh]?|KILL|TERM|exec|dlx|x)$/s;

/** Commands that test for the gateway or report its failure, and that cannot read the payload. */
const FALLBACK = /^(echo|printf|exit|true|false|:|cd|export|test|\[|which|type)$/;

/**
 * Tests whether a handler is the entry through which an agent calls hookcell. Running that entry as a hook would recurse.
 * A command that also runs another program is a hook, and so is one that has the call only as data.
 */
export function isGateway({ command, args }: { command: string; args?: string[] | undefined }): boolean {
  if (![command, ...(args ?? [])].some((word) => word.includes("hookcell"))) return false;
  if (args && isGatewayCall([command, ...args])) return true;
  const calls = parseSimpleCommands(command).commands.flatMap(({ name, args: words }) =>
    name ? [[name.value, ...words.map((word) => (word.type === "Word" ? word.value : word.text))]] : [],
  );
  const others = calls.filter((argv) => !isGatewayCall(argv));
  return (
    others.length < calls.length &&
    others.every(([program = "", option]) => FALLBACK.test(program) || (program === "command" && option === "-v"))
  );
}

function isGatewayCall([program = "", ...args]: readonly string[]): boolean {
  if (PROGRAM.test(program)) return args[0] === "hook" && args.some((arg) => /^--host(=|$)/.test(arg));
  if (/^(ba|da|z)?sh$/.test(basename(program)))
    return /^-\w*c$/.test(args[0] ?? "") && isGateway({ command: args[1] ?? "" });
  const index = args.findIndex((arg) => !WRAPPER_ARGUMENT.test(arg));
  return WRAPPER.test(basename(program)) && index >= 0 && isGatewayCall(args.slice(index));
}
