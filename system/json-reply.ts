/**
 * Parses a model's `reply`, all of which must be JSON, optionally in a code fence: an object embedded in other text
 * could be quoted from the model's input. Returns `undefined` for any other reply.
 */
export function parseJsonReply(reply: string): unknown {
  try {
    return JSON.parse(reply.trim().replace(/^```(?:json)?\s(.*)```$/s, "$1"));
  } catch {
    return undefined;
  }
}
