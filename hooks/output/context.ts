import { fitsByByteLength, loadTokenizer } from "../../system/tokens.ts";
import { truncateAndSpill } from "./spill.ts";

/** Tokens reserved for the truncation notice, which names the spill file. */
const NOTICE_TOKENS = 150;

/**
 * Deduplicates `contexts` and keeps the leading entries that fit in `tokenLimit`. The remaining entries are joined and
 * truncated as one text.
 */
export async function fitContext(
  contexts: readonly string[],
  tokenLimit: number,
  spillDirectory: string,
): Promise<{ context: string[]; spillNotice?: string | undefined }> {
  const context = [...new Set(contexts)];
  if (fitsByByteLength(context.join(""), tokenLimit)) return { context };
  const { count } = await loadTokenizer();
  const tokenCounts = context.map((text) => count(text, tokenLimit));
  if (tokenCounts.reduce((sum, size) => sum + size, 0) <= tokenLimit) return { context };

  let remainingTokens = tokenLimit;
  const firstTruncatedIndex = tokenCounts.findIndex((size) => {
    if (size > remainingTokens - NOTICE_TOKENS) return true;
    remainingTokens -= size;
    return false;
  });
  const truncated = await truncateAndSpill(
    context.slice(firstTruncatedIndex).join("\n\n"),
    remainingTokens,
    spillDirectory,
  );
  return { context: [...context.slice(0, firstTruncatedIndex), truncated.text], spillNotice: truncated.spillNotice };
}
