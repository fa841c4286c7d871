/** Counts and cuts text in real (o200k) tokens. */
export interface Tokenizer {
  /** Stops counting soon after `limit`. */
  count(text: string, limit?: number): number;
  /** The longest start or end of `text` that fits in `limit` tokens. */
  take(text: string, limit: number, from: "start" | "end"): string;
}

/** The tokenizer is quadratic in the length of an unbroken run, so text is passed in chunks of about this many characters. */
const CHUNK_LENGTH = 1000;

/** No token is shorter than a byte, so short text fits without loading the tokenizer, which takes 200 ms. */
export function fitsByByteLength(text: string, limit: number): boolean {
  return text.length <= limit && Buffer.byteLength(text) <= limit;
}

export async function loadTokenizer(): Promise<Tokenizer> {
  const { countTokens } = await import("gpt-tokenizer/encoding/o200k_base");
  const plainText = { disallowedSpecial: new Set<string>() };
  const countChunkTokens = (chunk: string): number => countTokens(chunk, plainText);

  return {
    count(text, limit = Number.POSITIVE_INFINITY) {
      let total = 0;
      for (const chunk of splitIntoChunks(text, "start")) {
        total += countChunkTokens(chunk);
        if (total > limit) break;
      }
      return total;
    },
    take(text, limit, from) {
      const sliceText = (source: string, length: number): string =>
        from === "start"
          ? source.slice(0, alignToCodePoint(source, length))
          : source.slice(alignToCodePoint(source, source.length - length));
      let remainingTokens = limit;
      let length = 0;
      for (const chunk of splitIntoChunks(text, from)) {
        const cost = countChunkTokens(chunk);
        if (cost > remainingTokens) {
          let size = Math.floor((chunk.length * remainingTokens) / cost);
          while (size > 0 && countChunkTokens(sliceText(chunk, size)) > remainingTokens) size = Math.floor(size * 0.8);
          return sliceText(text, length + size);
        }
        remainingTokens -= cost;
        length += chunk.length;
      }
      return text;
    },
  };
}

/**
 * Returns `text` if it fits in `limit` tokens. Otherwise its head and tail around `notice()`, within the limit unless
 * the notice alone exceeds it.
 */
export async function cutToTokens(text: string, limit: number, createNotice: () => string): Promise<string> {
  if (fitsByByteLength(text, limit)) return text;
  const { count, take } = await loadTokenizer();
  if (count(text, limit) <= limit) return text;
  const middle = `\n[${createNotice()}]\n`;
  // Text can tokenize differently where it is joined, hence the margin.
  const half = Math.max(0, Math.floor((limit - count(middle) - 8) / 2));
  return take(text, half, "start") + middle + take(text, half, "end");
}

/** Splits `text` into chunks, preferably before a space that follows a word, since no token spans that position. */
function* splitIntoChunks(text: string, from: "start" | "end"): Generator<string> {
  const findBoundary = (offset: number): number => {
    if (offset <= 0 || offset >= text.length) return Math.max(0, Math.min(offset, text.length));
    const space = text.slice(offset - 1, offset + 100).search(/\S /);
    return space < 0 ? alignToCodePoint(text, offset) : offset + space;
  };
  for (let consumedLength = 0; consumedLength < text.length;) {
    const chunk =
      from === "start"
        ? text.slice(consumedLength, findBoundary(consumedLength + CHUNK_LENGTH))
        : text.slice(findBoundary(text.length - consumedLength - CHUNK_LENGTH), text.length - consumedLength);
    consumedLength += chunk.length;
    yield chunk;
  }
}

/** Returns `offset`, or `offset - 1` if it would split a surrogate pair. */
function alignToCodePoint(text: string, offset: number): number {
  return offset > 0 && (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}
