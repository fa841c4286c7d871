import { createSession, type Session, type SessionOptions } from "../../engine/host/index.ts";
import { HookcellError } from "../../system/errors.ts";
import type { Flags } from "../command.ts";
import { loadExtensionSettings } from "../extensions.ts";

/** The flags of every command that runs the host. */
export const SESSION_OPTIONS = {
  model: { value: "PROVIDER/NAME", help: "openai/…, anthropic/…, or compatible/… with --base-url" },
  "base-url": { value: "URL", help: "The model's server, such as http://localhost:11434/v1" },
  "context-window": { value: "N", help: "The model's window in tokens (default: from its name, or 128000)" },
  "max-output-tokens": { value: "N", help: "The most tokens in one reply (default: from the model's name)" },
  images: { value: "yes|no", choices: ["yes", "no"], help: "Whether the model accepts images" },
  "structured-output": {
    value: "yes|no",
    choices: ["yes", "no"],
    help: "Whether the server can enforce a JSON Schema",
  },
  "concurrent-subagents": { value: "N", help: "The most subagents of one thread that run at once (default: 4)" },
} as const;

/** Creates a session from `flags`, with the policy's extension settings. */
export function createSessionFromFlags(flags: Flags<typeof SESSION_OPTIONS>, options: SessionOptions = {}): Session {
  if (!flags.model) throw new HookcellError("usage", "Missing required flag --model.", "Add --model PROVIDER/NAME.");
  return createSession({
    model: flags.model,
    baseUrl: flags["base-url"],
    limits: {
      contextWindow: parsePositiveInteger("--context-window", flags["context-window"]),
      concurrentSubagents: parsePositiveInteger("--concurrent-subagents", flags["concurrent-subagents"]),
    },
    modelCapabilities: {
      maxOutputTokens: parsePositiveInteger("--max-output-tokens", flags["max-output-tokens"]),
      images: parseYesOrNo("--images", flags.images),
      structuredOutput: parseYesOrNo("--structured-output", flags["structured-output"]),
    },
    settings: loadExtensionSettings,
    ...options,
  });
}

function parsePositiveInteger(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new HookcellError("usage", `Invalid ${flag} value "${text}".`, "Use a whole number above zero.");
}

function parseYesOrNo(flag: string, text: string | undefined): boolean | undefined {
  if (text === undefined) return undefined;
  if (text === "yes" || text === "no") return text === "yes";
  throw new HookcellError("usage", `Invalid ${flag} value "${text}".`, "Use yes or no.");
}
