import type { LanguageModelV4FilePart, LanguageModelV4ToolResultPart } from "@ai-sdk/provider";
import { describeImage } from "../../../system/image.ts";
import type { Model } from "../state/model.ts";
import type { Prompt } from "../state/prompt.ts";
import type { PromptImage } from "../state/prompt-images.ts";

type UserContent = (Prompt[number] & { role: "user" })["content"];

/** The protocols that allow an image inside a tool result. Chat Completions allows one only in a user message. */
const INLINE_IMAGE_PROTOCOLS = /^anthropic\.|\.responses$/;

/** Returns `prompt` with each of `images`, or a note on its omission, added to its tool result. */
export function attachImages(prompt: Prompt, images: readonly PromptImage[], model: Model): Prompt {
  if (images.length === 0) return prompt;
  const imagesByResult = Map.groupBy(images, ({ result }) => result);
  const allowsInlineImages = INLINE_IMAGE_PROTOCOLS.test(model.provider);
  return prompt.flatMap((message): Prompt => {
    if (message.role !== "tool") return [message];
    const userContent: UserContent = [];
    const content = message.content.map((part) => {
      if (part.type !== "tool-result") return part;
      const attached = attachToResult(part, imagesByResult.get(part) ?? [], allowsInlineImages);
      userContent.push(...attached.userContent);
      return attached.result;
    });
    const toolMessage = { ...message, content };
    return userContent.length > 0 ? [toolMessage, { role: "user", content: userContent }] : [toolMessage];
  });
}

function attachToResult(
  result: LanguageModelV4ToolResultPart,
  entries: readonly PromptImage[],
  allowsInlineImages: boolean,
): { result: LanguageModelV4ToolResultPart; userContent: UserContent } {
  const { output, toolName } = result;
  if (entries.length === 0 || (output.type !== "text" && output.type !== "error-text"))
    return { result, userContent: [] };
  const notes = entries.flatMap(({ image, omissionReason }) =>
    omissionReason ? `[image omitted (${describeImage(image)}): ${omissionReason}]` : [],
  );
  const text = [output.value, ...notes].join("\n");
  const files = entries.filter(({ omissionReason }) => !omissionReason).map(toFilePart);
  const textResult = { ...result, output: { ...output, value: text } };
  if (files.length === 0) return { result: textResult, userContent: [] };
  // The SDK has no `content` output that is marked as an error.
  if (allowsInlineImages && output.type === "text") {
    const value = [{ type: "text" as const, text }, ...files];
    return { result: { ...result, output: { type: "content", value } }, userContent: [] };
  }
  const label = `The following images are the output of the tool ${toolName}, not a message from the user.`;
  return { result: textResult, userContent: [{ type: "text", text: label }, ...files] };
}

function toFilePart({ image: { mediaType, base64 } }: PromptImage): LanguageModelV4FilePart {
  return { type: "file", mediaType, data: { type: "data", data: base64 } };
}
