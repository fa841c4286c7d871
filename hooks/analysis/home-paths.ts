import { join } from "node:path";
import { isCredentialPath, isSharedDirectory } from "../../agents/sensitive-paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { CodeFragment } from "./reachable-code.ts";

/** Matches `~/.rules`, `$HOME/.rules`, `${homedir()}/.rules`, `Path.home() / ".rules"` and `join(homedir(), "a", "b")`. */
const HOME_PATH_LITERAL =
  /(?:(?<![\w.])~|\$HOME"?|\$\{HOME\}"?|(?:homedir\(\)|\.HOME)\})(\/[\p{L}\p{M}\w./-]+)|(?:home(?:dir)?\(\)|\.HOME)((?:\s*[/,+]\s*["'`][\p{L}\p{M}\w./-]+["'`]){1,6})/gu;
const REDIRECTION = /(>|\btee( -a)?)\s*"?\s*$/;

/** Returns a `read:` or `write:` grant for each existing file under `home` that `fragments` spell out in full. */
export function findHomeFileGrants(fragments: readonly CodeFragment[], home: string): string[] {
  return fragments.flatMap(({ text }) =>
    Array.from(text.matchAll(HOME_PATH_LITERAL)).flatMap(({ 1: literal, 2: segments = "", index }) => {
      const filePath = join(".", literal ?? segments.replace(/["'`,+\s]+/g, "/")).replace(/\/$/, "");
      const isSensitive = filePath.startsWith("..") || isSharedDirectory(filePath) || isCredentialPath(filePath);
      if (isSensitive || !tryStat(join(home, filePath))?.isFile()) return [];
      return `${REDIRECTION.test(text.slice(Math.max(0, index - 12), index)) ? "write" : "read"}:~/${filePath}`;
    }),
  );
}
