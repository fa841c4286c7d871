import type { Awaitable, TurnError, Usage } from "../../extensions/api/index.ts";
import { ModelFailure } from "../host/model/failure.ts";
import type { Model } from "../host/state/model.ts";

/** A string ends the turn, `{ tool, input }` makes one call, and `{ text, calls }` can express any reply. */
export type ScriptedReply =
  | string
  | ((ScriptedCall | { calls?: readonly ScriptedCall[] }) & {
      text?: string;
      /** Default: 100 input tokens and 10 output tokens. */
      usage?: Partial<Usage>;
      /** Fails the request with this error. The host retries a `retryable` error, using the session's `clock`. */
      error?: TurnError;
    });

export interface ScriptedCall {
  tool: string;
  /** A string is sent verbatim, so it can be malformed JSON. */
  input?: object | string;
}

type Responder = (request: SeenRequest) => Awaitable<ScriptedReply>;

/** One entry for each request, or one function for all. A request past the end of a list fails its turn. */
export type Script = readonly (ScriptedReply | Responder)[] | Responder;

export interface SeenRequest {
  /** The zero-based index of the request. */
  readonly index: number;
  readonly system: string;
  readonly tools: readonly string[];
  /** Each message after the system prompt, as text. */
  readonly messages: readonly { role: string; text: string }[];
  /** The text of all `messages`, joined with newlines. */
  readonly text: string;
  readonly signal: AbortSignal | undefined;
  /** The raw AI SDK call options. */
  readonly options: Options;
}

export type ScriptedModel = Model & { readonly requests: readonly SeenRequest[] };

type Options = Parameters<Model["doStream"]>[0];
type Generated = Awaited<ReturnType<Model["doGenerate"]>>;
type Chunk = Awaited<ReturnType<Model["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;

/** Creates a model that replies from `script`, and records each request in `requests`. */
export function scriptedModel(script: Script): ScriptedModel {
  const requests: SeenRequest[] = [];
  async function generateChunks(options: Options): Promise<Chunk[]> {
    const request = createSeenRequest(options, requests.length);
    requests.push(request);
    const reply = await resolveReply(request, typeof script === "function" ? script : script[request.index]);
    return toChunks(reply, request.index);
  }

  return {
    specificationVersion: "v4",
    provider: "scripted",
    modelId: "scripted",
    supportedUrls: {},
    requests,
    doGenerate: async (options) => toGenerateResult(await generateChunks(options)),
    async doStream(options) {
      const chunks = await generateChunks(options);
      return {
        stream: new ReadableStream({
          start(controller) {
            for (const chunk of chunks) controller.enqueue(chunk);
            controller.close();
          },
        }),
      };
    },
  };
}

async function resolveReply(
  request: SeenRequest,
  entry: ScriptedReply | Responder | undefined,
): Promise<ScriptedReply> {
  if (entry === undefined) throw new ModelFailure("invalid-request", `The script has no reply ${request.index + 1}.`);
  try {
    return typeof entry === "function" ? await entry(request) : entry;
  } catch (cause) {
    // A failed assertion in a script must not be retried as if it were a dropped connection.
    throw new ModelFailure("invalid-request", `The script threw: ${cause}`, { cause });
  }
}

function toChunks(scriptedReply: ScriptedReply, index: number): Chunk[] {
  const reply = typeof scriptedReply === "string" ? { text: scriptedReply } : scriptedReply;
  const { text, usage, error } = reply;
  if (error) throw new ModelFailure(error.kind, error.message, { retryAt: error.retryAt, cause: error });
  const calls = "tool" in reply ? [reply] : (reply.calls ?? []);
  const { input = 100, cachedInput = 0, output = 10, reasoning = 0 } = usage ?? {};
  const id = "text";
  const textChunks: Chunk[] = [
    { type: "text-start", id },
    { type: "text-delta", id, delta: text ?? "" },
    { type: "text-end", id },
  ];
  return [
    ...(text ? textChunks : []),
    ...calls.map(
      ({ tool, input = {} }, callIndex): Chunk => ({
        type: "tool-call",
        toolCallId: `call_${index}_${callIndex}`,
        toolName: tool,
        input: typeof input === "string" ? input : JSON.stringify(input),
      }),
    ),
    {
      type: "finish",
      finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop", raw: undefined },
      usage: {
        inputTokens: { total: input, noCache: input - cachedInput, cacheRead: cachedInput, cacheWrite: 0 },
        outputTokens: { total: output, text: output - reasoning, reasoning },
      },
    },
  ];
}

function toGenerateResult(chunks: readonly Chunk[]): Generated {
  const content: Generated["content"] = [];
  for (const chunk of chunks) {
    if (chunk.type === "text-delta") content.push({ type: "text", text: chunk.delta });
    if (chunk.type === "tool-call") content.push(chunk);
    if (chunk.type === "finish") return { content, finishReason: chunk.finishReason, usage: chunk.usage, warnings: [] };
  }
  throw new Error("A scripted reply always finishes.");
}

/** `messages` and `text` are getters, so that a long history does not slow down each request. */
function createSeenRequest(options: Options, index: number): SeenRequest {
  const [first] = options.prompt;
  return {
    index,
    options,
    system: first?.role === "system" ? first.content : "",
    tools: options.tools?.map(({ name }) => name) ?? [],
    signal: options.abortSignal,
    get messages() {
      return options.prompt.flatMap(({ role, content }) =>
        role === "system" ? [] : { role, text: content.map(formatPart).join("\n") },
      );
    },
    get text() {
      return this.messages.map(({ text }) => text).join("\n");
    },
  };
}

function formatPart(part: Exclude<Options["prompt"][number]["content"], string>[number]): string {
  if (part.type === "tool-call") return `${part.toolName} ${JSON.stringify(part.input)}`;
  if (part.type === "tool-result") return "value" in part.output ? String(part.output.value) : "";
  return "text" in part ? part.text : "";
}
