import { once } from "node:events";
import { text } from "node:stream/consumers";
import pTimeout from "p-timeout";
import { HookcellError } from "../../system/errors.ts";
import { printError } from "../terminal.ts";

const STDIN_TIMEOUT_MS = 1000;

/** Reads the prompt from stdin. With `optional`, as for a resumed thread, waits at most `STDIN_TIMEOUT_MS` for data. */
export async function readPromptFromStdin({ optional }: { optional: boolean }): Promise<string | undefined> {
  const { stdin } = process;
  if (optional && !stdin.isTTY) {
    const isReadable = await pTimeout(once(stdin, "readable"), { milliseconds: STDIN_TIMEOUT_MS, message: false });
    if (!isReadable) {
      stdin.destroy();
      printError(`No prompt received on stdin within ${STDIN_TIMEOUT_MS} ms; continuing without one.`);
      return undefined;
    }
  }
  const prompt = stdin.isTTY ? "" : await text(stdin);
  if (prompt.trim()) return prompt;
  if (optional) return undefined;
  throw createMissingPromptError();
}

export function createMissingPromptError(): HookcellError {
  return new HookcellError("usage", "Received no prompt.", "Pass a prompt as an argument or on stdin.");
}
