import { type Command, parse } from "unbash";

/** Returns every simple command in `text`, including nested ones, in source order. */
export function parseSimpleCommands(text: string): { commands: Command[]; wellFormed: boolean } {
  const commands: Command[] = [];
  let wellFormed = true;
  try {
    const script = parse(text);
    // The tree computes some fields lazily, and serialization is the one traversal that visits them all.
    JSON.stringify(script, function (key, plain) {
      if (plain?.type === "Command") commands.push(this[key]);
      // Each substitution has a separate `errors` array.
      if (key === "errors" && plain?.length > 0) wellFormed = false;
      return plain;
    });
    return { commands, wellFormed };
  } catch {
    return { commands, wellFormed: false };
  }
}
