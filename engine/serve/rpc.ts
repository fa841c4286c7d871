import { isRpcMessage } from "../../schemas/generated/serve.js";
import { formatValidationErrors, parseWithSchema, type Validator } from "../../schemas/validate.ts";
import { getErrorMessage, HookcellError, isRecord } from "../../system/errors.ts";
import { IGNORED_PARAMS } from "./ignored-params.ts";
import { createUnsupportedError } from "./settings.ts";

export type Id = string | number;
export type Method = (params: unknown) => object | Promise<object>;
export type Methods = Readonly<Record<string, Method>>;

export interface Notification {
  method: string;
  params: object;
}

export type Incoming =
  | { kind: "request"; id: Id; method: string; params: unknown }
  | { kind: "response"; id: Id; result: unknown; error: unknown }
  | { kind: "bad"; id: Id | null; error: HookcellError }
  | { kind: "ignored" };

export const MESSAGE_BYTES = 16 * 2 ** 20;

/** `validator` must reject unknown keys, so that a request never loses a part of its meaning unnoticed. */
export function defineMethod<Params>(
  validator: Validator<Params>,
  run: (params: Params) => ReturnType<Method>,
): Method {
  return (params) => {
    const knownParams = removeUnknownParams(validator, params ?? {});
    return run(parseWithSchema(validator, knownParams, { code: "bad-params", subject: '"params"', hint: "" }));
  };
}

/** Throws if a parameter that `validator` does not know is set, unless `IGNORED_PARAMS` lists it. */
function removeUnknownParams(validator: Validator<unknown>, params: unknown): unknown {
  if (!isRecord(params)) return params;
  validator(params);
  const unknownNames = new Set<string>(
    validator.errors?.flatMap((error) => (error.instancePath === "" ? (error.params.additionalProperty ?? []) : [])),
  );
  const entries = Object.entries(params);
  for (const [name, value] of entries) {
    if (unknownNames.has(name) && value !== null && value !== false && !IGNORED_PARAMS.includes(name))
      throw createUnsupportedError(JSON.stringify(name.slice(0, 80)), "Leave it out.");
  }
  return Object.fromEntries(entries.filter(([name]) => !unknownNames.has(name)));
}

/** Parses one line; `null` represents a line over `MESSAGE_BYTES`. Client notifications are ignored. */
export function readMessage(line: Uint8Array | null): Incoming {
  if (!line) return createBadMessage(null, `The message is over the limit of ${MESSAGE_BYTES} bytes.`);
  let message: unknown;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(line);
    if (!text.trim()) return { kind: "ignored" };
    message = JSON.parse(text);
  } catch (error) {
    const problem = `The line is not JSON in UTF-8: ${getErrorMessage(error)}.`;
    return { kind: "bad", id: null, error: new HookcellError("not-json", problem, "Send one message on each line.") };
  }
  if (!isRpcMessage(message)) {
    const id =
      isRecord(message) && (typeof message.id === "string" || typeof message.id === "number") ? message.id : null;
    return createBadMessage(id, `The message is not valid: ${formatValidationErrors(isRpcMessage, message)}.`);
  }
  const { id = null, method, params, result, error } = message;
  if (method !== undefined) return id === null ? { kind: "ignored" } : { kind: "request", id, method, params };
  if (result === undefined && error === undefined)
    return createBadMessage(id, 'The message has no "method", "result" or "error".');
  return id === null ? { kind: "ignored" } : { kind: "response", id, result, error };
}

const RPC_ERROR_CODES: ReadonlyMap<string, number> = new Map([
  ["not-json", -32700],
  ["method-unknown", -32601],
  ["bad-params", -32602],
]);

export function toRpcError(error: unknown): object {
  if (!(error instanceof HookcellError)) return { code: -32603, message: getErrorMessage(error) };
  return { code: RPC_ERROR_CODES.get(error.code) ?? -32600, message: error.message, data: { code: error.code } };
}

function createBadMessage(id: Id | null, problem: string): Incoming {
  return { kind: "bad", id, error: new HookcellError("bad-message", problem, "") };
}
