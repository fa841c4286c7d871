import { dirname } from "node:path";
import { decodePlaceholder, resolvePath, START_DIRECTORY } from "./paths.ts";
import type { Argument, State, WordPosition } from "./state.ts";

export interface ScriptWord {
  /** An absolute path, or a path that starts with a placeholder such as `{project}`. */
  path: string;
  /** Whether `path` depends on the hook's initial working directory. */
  relative: boolean;
  /** Whether the script is ignored if `path` does not exist, as for an argument of another script. */
  optional: boolean;
  /** Whether the script is executed directly, so that its shebang selects the interpreter. */
  direct: boolean;
  /** Position of the word in the command; `undefined` inside a nested `sh -c`. */
  at: WordPosition | undefined;
  /** Whether the script is not a plain operand's first candidate. Such a script affects the digest only by its pin. */
  isIndirect: boolean;
  /** The script runs only if none of these directories exists, after a failed `cd`. */
  missingDirectories: string[];
}

/** A path from which code may load. `label` is reported unless a pin covers `path`. */
export interface Reference {
  path: string;
  label: string;
  /** Whether the reference is ignored if `path` does not exist. */
  optional: boolean;
}

/** The shell state and command position at which a script is used. */
export interface Usage {
  state: State;
  /** The offsets of the enclosing simple commands, outermost first. */
  offsets: readonly number[];
  isIndirect: boolean;
}

type Candidate = ScriptWord & { lastChangeOffset: number; operand: string };

interface WordCandidates {
  offsets: readonly number[];
  candidates: Candidate[];
  /** The greatest `lastChangeOffset` among the states in which the word's value is unknown. */
  unknownOffset: number;
}

/** Collects the results of analyzing one command. */
export class Findings {
  readonly unpinned = new Set<string>();
  readonly programs = new Set<string>();
  readonly references: Reference[] = [];
  writesFiles = false;
  readonly #startDirectory: string;
  readonly #words = new Map<string, WordCandidates>();

  constructor(startDirectory: string) {
    this.#startDirectory = startDirectory;
  }

  addUnpinned(text: string, reason: string): void {
    this.unpinned.add(`${text.replace(/[\ue000\ue001]/g, "").slice(0, 200)} (${reason})`);
  }

  addScript(word: Argument, { state, offsets, isIndirect }: Usage, { optional = false, direct = false } = {}): void {
    const { value, isUncertain, isGlob, ...resolved } = resolvePath(word, word.directory ?? state.directory);
    // The directory's pin covers every match of a glob in the last segment.
    const path = isGlob && value ? dirname(value) : value;
    const key = `${offsets.join()} ${word.offset}`;
    const entry = this.#words.getOrInsertComputed(key, () => ({ offsets, candidates: [], unknownOffset: -Infinity }));
    if (!path || /^\/+(dev|proc)\//.test(path) || (isGlob && /[*?[]/.test(path))) {
      this.addUnpinned(word.text, "a path computed at run time");
      entry.unknownOffset = Math.max(entry.unknownOffset, state.lastChangeOffset);
      return;
    }
    if (isUncertain || /\$\{\w/.test(path)) this.addUnpinned(word.text, "it may resolve to another path at run time");
    entry.candidates.push({
      path: this.formatPath(path),
      relative: path.startsWith(START_DIRECTORY),
      optional,
      direct,
      at: isGlob ? undefined : word.at,
      isIndirect: Boolean(isIndirect || resolved.isIndirect || isGlob),
      missingDirectories: state.missingDirectories.map((directory) => this.formatPath(directory)),
      lastChangeOffset: state.missingDirectories.length > 0 ? -2 : state.lastChangeOffset,
      operand: word.value ?? "",
    });
  }

  addReference(word: Argument, state: State, reason: string, optional = false): void {
    const { value, isUncertain } = resolvePath(word, state.directory);
    if (value === undefined || isUncertain) this.addUnpinned(word.text, reason);
    else this.references.push({ path: this.formatPath(value), label: `${word.text} (${reason})`, optional });
  }

  formatPath(path: string): string {
    return decodePlaceholder(path.replace(START_DIRECTORY, () => this.#startDirectory));
  }

  /** Digests depend on this order: one script for each word in source order, then the indirect ones. */
  listScripts(): ScriptWord[] {
    const scripts = [...this.#words.values()]
      .sort((a, b) => compareOffsets(a.offsets, b.offsets))
      .flatMap(({ candidates, unknownOffset }) => {
        const sorted = candidates
          .toReversed()
          .sort((a, b) => Number(a.isIndirect) - Number(b.isIndirect) || b.lastChangeOffset - a.lastChangeOffset);
        const seen = new Set<string>();
        return sorted.flatMap(({ lastChangeOffset, operand, ...script }, index) => {
          // If a directory disappears later, so does the script in it, and placement then repoints or refuses the run.
          const isFallback =
            !operand.includes("..") &&
            sorted
              .slice(0, index)
              .some(
                (other) =>
                  other.operand === operand && other.missingDirectories.length < script.missingDirectories.length,
              );
          const missingDirectories = isFallback ? script.missingDirectories : [];
          const key = [script.path, ...missingDirectories].join("\0");
          if (seen.has(key) || seen.has(script.path)) return [];
          seen.add(key);
          const relative = candidates.some((other) => other.path === script.path && other.relative);
          // A value that a later assignment replaces with an unknown one is usually an initial value.
          const isReplaced = lastChangeOffset <= unknownOffset;
          return {
            ...script,
            optional: script.optional || isReplaced,
            relative,
            missingDirectories,
            isIndirect: script.isIndirect || isReplaced || index > 0,
          };
        });
      });
    return scripts.sort((a, b) => Number(a.isIndirect) - Number(b.isIndirect));
  }
}

function compareOffsets(a: readonly number[], b: readonly number[]): number {
  const index = a.findIndex((offset, depth) => offset !== b[depth]);
  return index < 0 ? a.length - b.length : (a[index] ?? 0) - (b[index] ?? -1);
}
