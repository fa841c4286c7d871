import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { signThinking } from "./provider-rules/anthropic.ts";
import { findRequestError } from "./provider-rules/index.ts";
import { encryptReasoning } from "./provider-rules/openai.ts";

/**
 * Starts a loopback server for OpenAI's Responses, Anthropic's Messages and Chat Completions, selected by path. A reply
 * is `{ text }`, `{ tool, args }`, `{ refusal }`, `{ status, body, headers }`, or a function from the request to one of
 * those. `cut` (`"end"` or `"reset"`) ends the stream early, and `hang` leaves it open. `{ chunks }` is streamed
 * verbatim, and `{ status, json }` is sent verbatim. `thinking` adds reasoning, `blocks` lists the blocks of an
 * Anthropic reply, and `truncated` ends a reply at the output limit.
 *
 * A request that the real service would reject gets status 400 and uses no reply. It also fails the test, unless the
 * test removes the error from `rejections`.
 */
export async function startProviderServer(replies) {
  const requests = [];
  const rejections = [];
  const server = createServer(async (request, response) => {
    const recordedRequest = { path: request.url, headers: request.headers, body: await json(request) };
    const rejection = findRequestError(recordedRequest);
    const scriptedEntry = typeof replies === "function" ? replies : replies[requests.length];
    const entry = rejection ? { status: 400, code: "invalid_request_error", body: rejection } : scriptedEntry;
    if (rejection) rejections.push(rejection);
    else requests.push(recordedRequest);
    const reply = (typeof entry === "function" ? await entry(recordedRequest) : entry) ?? {
      status: 400,
      body: "No reply left.",
    };
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      const error = { type: reply.code ?? "error", code: reply.code ?? null, message: reply.body ?? "Failed." };
      return response.end(JSON.stringify(reply.json ?? { type: "error", error }));
    }
    const chunks =
      reply.chunks ?? PROTOCOLS[request.url.split("/").at(-1)](reply, `call_${requests.length}`, recordedRequest);
    const sentChunks =
      reply.cut || reply.hang ? chunks.slice(0, chunks.findIndex((chunk) => chunk.isMidpoint) + 1) : chunks;
    response.writeHead(200, { "content-type": "text/event-stream" });
    const text = sentChunks.map(({ isMidpoint: _, ...chunk }) => `data: ${JSON.stringify(chunk)}\n\n`).join("");
    if (reply.cut === "reset") response.write(text, () => response.destroy());
    else if (reply.hang) response.write(text);
    else response.end(text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    expect(rejections, "requests that the real service would reject").toEqual([]);
  });
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, rejections };
}

const splitInHalf = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
const createDeltas = (text, createDelta) =>
  splitInHalf(text).map((half, index) => ({ ...createDelta(half), isMidpoint: index === 0 }));

/** Each protocol reports 100 input tokens (40 cached) and 7 output tokens. */
const PROTOCOLS = {
  responses({ text = "", tool, args, refusal, thinking, truncated }, id, request) {
    const reasoning = { type: "reasoning", id: `rs_${id}`, encrypted_content: encryptReasoning(request) };
    const reason = refusal ? "content_filter" : truncated && "max_output_tokens";
    const item = tool
      ? { type: "function_call", id: `fc_${id}`, call_id: id, name: tool, arguments: args, status: "completed" }
      : { type: "message", id: `msg_${id}` };
    const kind = tool ? "function_call_arguments" : "output_text";
    const usage = { input_tokens: 100, input_tokens_details: { cached_tokens: 40 }, output_tokens: 7 };
    return [
      { type: "response.created", response: { id, created_at: 1, model: "m" } },
      ...(thinking ? ["added", "done"] : []).map((stage) => ({
        type: `response.output_item.${stage}`,
        output_index: 1,
        item: reasoning,
      })),
      { type: "response.output_item.added", output_index: 0, item: tool ? { ...item, arguments: "" } : item },
      ...createDeltas(args ?? text, (delta) => ({
        type: `response.${kind}.delta`,
        item_id: item.id,
        output_index: 0,
        delta,
      })),
      { type: "response.output_item.done", output_index: 0, item },
      reason
        ? { type: "response.incomplete", response: { usage, incomplete_details: { reason } } }
        : { type: "response.completed", response: { usage } },
    ];
  },

  messages({ text = "", tool, args, refusal, thinking, truncated, stopReason, blocks }, id, request) {
    const usage = { input_tokens: 60, cache_read_input_tokens: 40, output_tokens: 1 };
    const content = blocks ?? [
      ...(thinking ? [{ thinking }] : []),
      ...(thinking && !tool && !text ? [] : [{ text, tool, args }]),
    ];
    const starts = content.map(({ thinking, tool }, index) => {
      if (tool) return { type: "tool_use", id: blocks ? `${id}_${index}` : id, name: tool, input: {} };
      return thinking === undefined ? { type: "text", text: "" } : { type: "thinking", thinking: "" };
    });
    const createBlockDeltas = ({ thinking, text, tool, args }, index) =>
      thinking === undefined
        ? createDeltas(args ?? text, (half) =>
            tool ? { type: "input_json_delta", partial_json: half } : { type: "text_delta", text: half },
          )
        : [
            { type: "thinking_delta", thinking },
            { type: "signature_delta", signature: signThinking(request, thinking, starts.slice(0, index)) },
          ];
    const normalStop = content.some((block) => block.tool) ? "tool_use" : "end_turn";
    return [
      { type: "message_start", message: { id, model: "m", role: "assistant", usage } },
      ...content.flatMap((block, index) => [
        { type: "content_block_start", index, content_block: starts[index] },
        ...createBlockDeltas(block, index).map(({ isMidpoint, ...delta }) => ({
          type: "content_block_delta",
          index,
          delta,
          isMidpoint,
        })),
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: stopReason ?? (refusal ? "refusal" : truncated ? "max_tokens" : normalStop) },
        usage: { output_tokens: 7 },
      },
      { type: "message_stop" },
    ];
  },

  completions({ text = "", tool, args, refusal, truncated, uncounted }, id) {
    const createChunk = (delta, finish_reason = null) => ({ id, choices: [{ index: 0, delta, finish_reason }] });
    const createCallChunk = (fields) => createChunk({ tool_calls: [{ index: 0, ...fields }] });
    return [
      tool
        ? createCallChunk({ id, type: "function", function: { name: tool, arguments: "" } })
        : createChunk({ role: "assistant" }),
      ...createDeltas(args ?? text, (half) =>
        tool ? createCallChunk({ function: { arguments: half } }) : createChunk({ content: half }),
      ),
      createChunk({}, refusal ? "content_filter" : truncated ? "length" : tool ? "tool_calls" : "stop"),
      {
        id,
        choices: [],
        usage: { prompt_tokens: 100, prompt_tokens_details: { cached_tokens: 40 }, completion_tokens: 7 },
      },
    ].filter(({ usage }) => !(usage && uncounted));
  },
};
