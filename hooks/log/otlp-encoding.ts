import { hostname } from "node:os";
import manifest from "../../package.json" with { type: "json" };
import { escapeControlCharacters } from "../../system/escape.ts";
import { getUserName, readMachineId } from "../../system/machine-identity.ts";

type AttributeValue = string | number | boolean | readonly string[];

/** An attribute without a value is omitted. */
export type Attributes = Record<string, AttributeValue | null | undefined>;

export interface Span {
  /** Encoded with the prefix `hookcell.`, as are the keys of `attributes`. */
  name: string;
  /** 32 and 16 hexadecimal digits. */
  traceId: string;
  spanId: string;
  /** Integer milliseconds since the epoch. */
  startTime: number;
  endTime: number;
  attributes: Attributes;
  /** If set, the span has the status `ERROR`, with this message. */
  error?: string | undefined;
}

const SPAN_KIND_INTERNAL = 1;
/** The W3C flag `sampled`, and the bit that says that the parent is known not to be remote. */
const SPAN_FLAGS = 0x101;
const STATUS_CODE_ERROR = 2;

/** Returns the resource attributes that identify this machine and user. */
export function getSender(): Attributes {
  return { "host.name": hostname(), "user.name": getUserName(), "hookcell.machine_id": readMachineId() };
}

/** Returns the OTLP/JSON text of an `ExportTraceServiceRequest`. */
export function encodeSpans(spans: readonly Span[]): string {
  const { name, version } = manifest;
  const resource = {
    attributes: encodeAttributes({ "service.name": name, "service.version": version, ...getSender() }),
  };
  const scopeSpans = [{ scope: { name, version }, spans: spans.map(encodeSpan) }];
  return JSON.stringify({ resourceSpans: spans.length > 0 ? [{ resource, scopeSpans }] : [] });
}

function encodeSpan({ name, traceId, spanId, startTime, endTime, attributes, error }: Span): object {
  return {
    traceId,
    spanId,
    name: `hookcell.${name}`,
    kind: SPAN_KIND_INTERNAL,
    flags: SPAN_FLAGS,
    startTimeUnixNano: `${startTime}000000`,
    endTimeUnixNano: `${endTime}000000`,
    attributes: encodeAttributes(attributes, "hookcell."),
    status: error === undefined ? { code: 0 } : { code: STATUS_CODE_ERROR, message: sanitizeText(error) },
  };
}

function encodeAttributes(attributes: Attributes, prefix = ""): object[] {
  return Object.entries(attributes).flatMap(([key, value]) =>
    value == null ? [] : { key: prefix + key, value: encodeValue(value) },
  );
}

function encodeValue(value: AttributeValue): object {
  if (typeof value === "string") return { stringValue: sanitizeText(value) };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value === "number") return Number.isInteger(value) ? { intValue: value } : { doubleValue: value };
  return { arrayValue: { values: value.map(encodeValue) } };
}

/** A protobuf string must be valid UTF-8, and truncation can leave half of a surrogate pair. */
function sanitizeText(text: string): string {
  return escapeControlCharacters(text.toWellFormed());
}
