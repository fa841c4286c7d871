const HEADER_LENGTH = 12;
const CLASS_INTERNET = 1;
export const MAX_QUERY_LENGTH = 512;

/** Returns the hostname that `message` asks for, or `undefined` if `message` is not a standard DNS query. */
export function parseDnsQuery(message: Buffer): string | undefined {
  if (message.length <= HEADER_LENGTH) return undefined;
  const isStandardQuery = (message.readUInt8(2) & 0xf8) === 0;
  const hasOnlyOneQuestion = message.readUInt16BE(4) === 1 && message.readUInt32BE(6) === 0;
  if (!isStandardQuery || !hasOnlyOneQuestion) return undefined;

  const labels: string[] = [];
  let offset = HEADER_LENGTH;
  for (let length = message[offset]; length; length = message[offset]) {
    labels.push(message.toString("latin1", offset + 1, offset + 1 + length));
    offset += 1 + length;
  }
  const isComplete = offset + 5 <= message.length && message.readUInt16BE(offset + 3) === CLASS_INTERNET;
  const isHostname = labels.length > 0 && labels.every((label) => /^[\w-]{1,63}$/.test(label));
  return isComplete && isHostname ? labels.join(".").toLowerCase() : undefined;
}
