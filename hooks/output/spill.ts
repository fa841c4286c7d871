import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { redactTokens } from "../../system/redact.ts";
import { cutToTokens } from "../../system/tokens.ts";

const MAX_AGE_MS = 7 * 24 * 3600 * 1000;
const MAX_TOTAL_BYTES = 256 * 1024 * 1024;

/**
 * Truncates `text` to `tokenLimit` tokens. On truncation, writes the full text, without credentials, to a private
 * file, which `spillNotice` names.
 */
export async function truncateAndSpill(
  text: string,
  tokenLimit: number,
  directory: string,
): Promise<{ text: string; spillNotice?: string }> {
  let spillNotice: string | undefined;
  const truncated = await cutToTokens(text, tokenLimit, () => {
    spillNotice = writeSpillFile(redactTokens(text), directory);
    return `Cut to ${tokenLimit} tokens. ${spillNotice}`;
  });
  return spillNotice === undefined ? { text } : { text: truncated, spillNotice };
}

/**
 * Returns the spill directory of `project`. Each project has a separate one, so that the model cannot read the hook
 * output of another project.
 */
export function getSpillDirectory({ spill }: UserDirectories, project: string): string {
  return join(spill, sha256(project).slice(0, 16));
}

/**
 * Writes `text` to `directory`, and returns the notice for the model. The file name is a content hash, so repeated
 * output yields an identical notice.
 */
function writeSpillFile(text: string, directory: string): string {
  const file = join(directory, `${sha256(text).slice(0, 16)}.txt`);
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    pruneSpillFiles(dirname(directory));
    writeFileSync(file, text, { mode: 0o600 });
    return `The whole text is in ${file}`;
  } catch (error) {
    return `The whole text could not be saved: ${getErrorMessage(error)}`;
  }
}

function pruneSpillFiles(directory: string): void {
  const files = readdirSync(directory, { recursive: true, encoding: "utf8" }).flatMap((name) => {
    const stats = statSync(join(directory, name), { throwIfNoEntry: false });
    return stats?.isFile() ? { name, size: stats.size, age: Date.now() - stats.mtimeMs } : [];
  });
  let totalBytes = 0;
  for (const { name, size, age } of files.sort((a, b) => a.age - b.age)) {
    totalBytes += size;
    if (age > MAX_AGE_MS || totalBytes > MAX_TOTAL_BYTES) rmSync(join(directory, name), { force: true });
  }
}
