import type { Agent } from "./dialects.ts";

/** An output field specific to one agent, which hookcell forwards without interpreting. */
interface PassthroughField {
  agent: Agent;
  /** The field changes only what the user sees, so it needs no grant. */
  cosmetic?: true;
  /** The field only withholds data or informs the user, so it is forwarded with a refusal too. */
  despiteRefusal?: true;
}

const cosmeticField = { agent: "claude", cosmetic: true, despiteRefusal: true } as const;

const TABLE = {
  updatedPermissions: { agent: "claude" },
  updatedToolOutput: { agent: "claude", despiteRefusal: true },
  updatedMCPToolOutput: { agent: "claude", despiteRefusal: true },
  classifierContext: { agent: "claude" },
  retry: { agent: "claude" },
  initialUserMessage: { agent: "claude" },
  reloadSkills: { agent: "claude" },
  watchPaths: { agent: "claude" },
  displayContent: { agent: "claude" },
  action: { agent: "claude" },
  content: { agent: "claude" },
  sessionTitle: cosmeticField,
  suppressOriginalPrompt: cosmeticField,
  /** A top-level field on any event. Claude Code accepts only titles, notifications and bells. */
  terminalSequence: cosmeticField,
  llm_request: { agent: "gemini" },
  llm_response: { agent: "gemini" },
  toolConfig: { agent: "gemini" },
  tailToolCallRequest: { agent: "gemini" },
  clearContext: { agent: "gemini", despiteRefusal: true },
} as const satisfies Record<string, PassthroughField>;

export type PassthroughKey = keyof typeof TABLE;

const FIELDS: Readonly<Record<string, PassthroughField>> = TABLE;

/** Returns the fields of `passthrough` that satisfy `predicate`, or `null` if there are none. */
export function filterPassthrough(
  passthrough: Readonly<Record<string, unknown>> | null | undefined,
  predicate: (field: PassthroughField) => boolean | undefined,
): Record<string, unknown> | null {
  const entries = Object.entries(passthrough ?? {}).filter(([key]) => FIELDS[key] && predicate(FIELDS[key]));
  return entries.length > 0 ? Object.fromEntries(entries) : null;
}
