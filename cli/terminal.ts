import { styleText } from "node:util";
import { formatProblem, type Problem } from "../system/errors.ts";
import { escapeControlCharacters, escapeLine } from "../system/escape.ts";
import { eraseProgress } from "./progress.ts";

/** Writes `text` to stdout unescaped. Pass untrusted text through `escapeControlCharacters` or `colorizeText` first. */
export function printLine(text = ""): void {
  eraseProgress();
  process.stdout.write(`${text}\n`);
}

export function printError(text: string): void {
  eraseProgress();
  process.stderr.write(`${escapeControlCharacters(text)}\n`);
}

export function printJson(value: unknown, indent = 2): void {
  printLine(formatJson(value, indent));
}

/** Serializes `value`, and also escapes DEL, C1 controls, line separators and bidirectional formatting characters. */
export function formatJson(value: unknown, indent = 2): string {
  const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    escapeCharacter,
  );
}

/** Escapes the control characters in `text`, and applies `style` if stdout is a terminal. */
export function colorizeText(style: "bold" | "dim" | "red" | "green" | "yellow" | "cyan", text: string): string {
  return styleText(style, escapeControlCharacters(text));
}

export function formatProblemLine(problem: Problem): string {
  const label = colorizeText(problem.severity === "error" ? "red" : "yellow", `${problem.severity}:`);
  return `${label} ${escapeLine(formatProblem(problem))}`;
}

export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}

/** Prompts with `question` on the terminal. Resolves to `true` only for "y" or "yes", in any case. */
export async function promptForConfirmation(question: string): Promise<boolean> {
  return /^y(es)?$/.test(await promptForAnswer(`${question} [y/N]`));
}

/** Prompts with `question` on the terminal. Resolves to the trimmed answer in lower case, or `""` at end of input. */
export async function promptForAnswer(question: string): Promise<string> {
  const { createInterface } = await import("node:readline");
  const reader = createInterface({ input: process.stdin, output: process.stdout });
  return new Promise((resolve) => {
    reader.once("close", () => resolve(""));
    // `reader` emits an error when leaving raw mode fails on a disconnected terminal.
    reader.on("error", () => resolve(""));
    // Readline intercepts Ctrl-C. Re-raise SIGINT, so that the command exits instead of reading a "no".
    reader.once("SIGINT", () => {
      reader.close();
      process.kill(process.pid, "SIGINT");
    });
    reader.question(`${escapeControlCharacters(question)} `, (answer) => {
      resolve(answer.trim().toLowerCase());
      reader.close();
    });
  });
}
