const NEWLINE = 0x0a;

/**
 * Splits `input` at LF only, since JSON may contain U+2028. Yields `null` as soon as a line exceeds `limitBytes`, and
 * skips the rest of that line.
 */
export async function* readLines(
  input: AsyncIterable<Uint8Array>,
  limitBytes: number,
): AsyncIterable<Uint8Array | null> {
  let parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of input) {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const part = chunk.subarray(start, newline < 0 ? undefined : newline);
      const wasWithinLimit = size <= limitBytes;
      size += part.length;
      start += part.length + 1;
      if (size <= limitBytes) parts.push(part);
      else if (wasWithinLimit) yield null;
      if (newline < 0) continue;
      if (size <= limitBytes) yield Buffer.concat(parts);
      parts = [];
      size = 0;
    }
  }
  if (size > 0 && size <= limitBytes) yield Buffer.concat(parts);
}
