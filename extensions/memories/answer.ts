import { isMemoriesAnswer } from "../../schemas/generated/memories.js";
import { parseJsonReply } from "../../system/json-reply.ts";
import { type Capabilities, HookcellError, type Item, type ThreadInfo } from "../api/index.ts";
import { collapseWhitespace, isValidLength, type ProposedNote } from "./notes.ts";

const MAX_NOTES_PER_ANSWER = 10;
/** A shorter quote occurs in almost any message. */
const MIN_QUOTE_CHARACTERS = 8;

/**
 * Returns the redacted notes in the model's `reply` about `items`. A note gets the user's scope only if it quotes a
 * message of the user and does not name the project's path, so that text in a file or a tool's result stays in `thread.project`.
 */
export function parseAnswer(
  { redactSecrets, clock }: Capabilities,
  reply: string,
  { id: threadId, project }: ThreadInfo,
  items: readonly Item[],
): ProposedNote[] {
  const answer = parseJsonReply(reply);
  if (!isMemoriesAnswer(answer))
    throw new HookcellError(
      "memories-answer",
      "The model's reply is not a JSON object with a valid list of notes.",
      "",
    );
  const userMessages = items.flatMap((item) => (item.type === "user" ? collapseWhitespace(item.text) : []));
  const isUserQuote = (quote: string): boolean =>
    quote.length >= MIN_QUOTE_CHARACTERS && userMessages.some((message) => message.includes(quote));

  return answer.notes
    .map(({ text, scope, quote, replaces = null }) => {
      const isAboutUser = scope === "user" && isUserQuote(collapseWhitespace(quote ?? "")) && !text.includes(project);
      const redactedText = collapseWhitespace(redactSecrets(text));
      return { text: redactedText, project: isAboutUser ? null : project, threadId, updatedAt: clock.now(), replaces };
    })
    .filter(({ text }) => isValidLength(text))
    .slice(0, MAX_NOTES_PER_ANSWER);
}
