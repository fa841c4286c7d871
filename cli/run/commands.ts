import type { Session, Thread } from "../../engine/host/index.ts";
import { HookcellError } from "../../system/errors.ts";

/** The column at which descriptions start in `/help`. */
const DESCRIPTION_COLUMN = 16;

/** Returns a handler that runs user input as a slash command, or otherwise sends it as a message. */
export function createInputHandler(
  session: Session,
  thread: Thread,
  onExit: () => void,
): (text: string) => Promise<unknown> {
  const builtinCommands = [
    { name: "compact", description: "Replace history with a summary", run: () => thread.compact() },
    { name: "plan", description: "Turn plan mode, in which no file changes, on or off", run: () => togglePlan(thread) },
    { name: "exit", description: "Leave", run: onExit },
    {
      name: "help",
      description: "List the commands",
      run: (): string => allCommands.map(formatCommandHelp).join("\n"),
    },
  ];
  const allCommands: Session["commands"] = [...session.commands, ...builtinCommands];

  return async (text) => {
    // A message that starts with a path, such as /etc/hosts, is not a command.
    const name = /^\/([\w-]+)(\s|$)/.exec(text)?.[1];
    if (!name) return thread.send(text);
    const command = builtinCommands.find((candidate) => candidate.name === name);
    if (command) return command.run();
    if (allCommands.some((candidate) => candidate.name === name)) return thread.command(text);
    throw new HookcellError("command-unknown", `There is no command /${name}.`, "See /help.");
  };
}

function togglePlan(thread: Thread): string {
  thread.setMode(thread.mode === "plan" ? "default" : "plan");
  return `Plan mode is ${thread.mode === "plan" ? "on" : "off"} from the next turn.`;
}

function formatCommandHelp({ name, usage = "", description }: Session["commands"][number]): string {
  const synopsis = `/${name} ${usage}`.trim();
  return (
    (synopsis.length + 2 > DESCRIPTION_COLUMN
      ? `${synopsis}\n${" ".repeat(DESCRIPTION_COLUMN)}`
      : synopsis.padEnd(DESCRIPTION_COLUMN)) + description
  );
}
