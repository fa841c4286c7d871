import { diffVersions, type FileChange } from "../../hooks/analysis/changes.ts";
import { getReviewOrder, type ReviewOrder } from "../../hooks/analysis/review-order.ts";
import { readSnapshotFiles, type SourceFile } from "../../hooks/analysis/sources.ts";
import { flattenDefinition } from "../../hooks/discovery/flat-definition.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import type { CodeManifest } from "../../hooks/trust/code.ts";
import { expandRootPlaceholder, getPathRoots } from "../../hooks/trust/path-roots.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { colorizeText } from "../terminal.ts";
import { wrapText } from "./layout.ts";

/** A whole file, or the diff of a file or declaration. */
export interface CodeSection {
  name: string;
  kind: FileChange["kind"] | "file";
  /** Empty for a binary file. */
  readonly lines: string[];
  /** Whether a hook's command leads to this file. */
  isReachable: boolean;
}

/** The code of one review unit, read from the snapshots that run after approval. Each pin is read once. */
export class UnitCode {
  /** The steps that failed. They are advisory, so the review continues. */
  readonly warnings = new Set<string>();
  readonly #session: HookSession;
  readonly #hooks: readonly AnyResolved[];
  readonly #sources = new Map<string, SourceFile[]>();
  readonly #orders = new Map<AnyResolved, ReviewOrder>();

  constructor(session: HookSession, hooks: readonly AnyResolved[]) {
    this.#session = session;
    this.#hooks = hooks;
  }

  readSources(code: CodeManifest): SourceFile[] {
    const key = JSON.stringify(code.pins);
    return this.#sources.getOrInsertComputed(key, () => readSnapshotFiles(this.#session.places, code));
  }

  resolvePath({ declaration }: AnyResolved, path: string): string {
    return expandRootPlaceholder(path, getPathRoots(declaration, this.#session));
  }

  getOrder(hook: AnyResolved): ReviewOrder {
    return this.#orders.getOrInsertComputed(hook, () => {
      const sources = this.readSources(hook.current.code);
      const fallback = { entryFiles: sources, loaded: [], unpinnedScripts: [] };
      const resolvePath = (path: string): string => this.resolvePath(hook, path);
      return this.tryStep("The reading order", () => getReviewOrder(hook, sources, resolvePath)) ?? fallback;
    });
  }

  tryStep<Result>(subject: string, compute: () => Result): Result | undefined {
    try {
      return compute();
    } catch (error) {
      this.warnings.add(`${subject} is unavailable: ${getErrorMessage(error)}`);
      return undefined;
    }
  }

  /** Returns the diff of each updated hook and the files of each other hook, reachable code first. */
  async listSections(): Promise<CodeSection[]> {
    const hooks = this.#hooks.filter(({ removed }) => !removed);
    const listReachable = (hook: AnyResolved): SourceFile[] => [
      ...this.getOrder(hook).entryFiles,
      ...this.getOrder(hook).loaded,
    ];
    const reachablePaths = new Set(hooks.flatMap(listReachable).map(({ path }) => path));
    // All hooks of a plugin pin one directory, so a hook that an update adds is compared with any approved sibling.
    const pluginBaseline = this.#hooks.find(
      ({ declaration, trust }) => declaration.plugin && trust === "modified",
    )?.approval;
    const sections = new Map<string, CodeSection>();
    const visitedKeys = new Set<string>();

    for (const hook of hooks) {
      const { declaration, current } = hook;
      const getName = (path: string): string =>
        declaration.plugin && path.startsWith("{plugin}/")
          ? path.slice("{plugin}/".length)
          : this.resolvePath(hook, path);
      const addFile = ({ path, text }: SourceFile): void =>
        void sections.getOrInsertComputed(getName(path), (name) => ({
          name,
          kind: "file",
          isReachable: reachablePaths.has(path),
          // A getter, because most of a large plugin is never shown.
          get lines() {
            return text?.trimEnd().split(/\r?\n/) ?? [];
          },
        }));

      const approved = hook.trust === "modified" ? hook.approval : undefined;
      const baseline = approved ?? pluginBaseline;
      const oldFiles = baseline && this.tryStep("The diff", () => this.readSources(baseline.code));
      const key = JSON.stringify([oldFiles && baseline.code.pins, current.code.pins]);
      const isFirstVisit = !visitedKeys.has(key) && Boolean(visitedKeys.add(key));
      if (!oldFiles || !approved) listReachable(hook).forEach(addFile);
      if (!oldFiles && isFirstVisit) this.readSources(current.code).forEach(addFile);
      if (!oldFiles) continue;
      const changes = await diffVersions(
        { definition: flattenDefinition((approved ?? current).definition), files: isFirstVisit ? oldFiles : [] },
        {
          definition: flattenDefinition(current.definition),
          files: isFirstVisit ? this.readSources(current.code) : [],
        },
      );
      for (const { path, kind, lines } of changes) {
        const isFile = path.includes("/");
        const name = isFile ? getName(path) : `${declaration.id}, ${path}`;
        sections.set([name, kind, ...lines].join("\n"), {
          name,
          kind,
          lines,
          isReachable: !isFile || reachablePaths.has(path),
        });
      }
    }
    const getRank = ({ isReachable, name }: CodeSection): number => (isReachable ? 0 : name.endsWith(".md") ? 2 : 1);
    return [...sections.values()].sort((a, b) => getRank(a) - getRank(b));
  }
}

/** Formats `section` for the terminal. Every line of code has a prefix, so that none can imitate a heading. */
export function formatSection({ name, kind, lines }: CodeSection): string[] {
  const heading = kind !== "file" ? `${name} (${kind})` : lines.length > 0 ? name : `${name} (binary)`;
  return [
    ...wrapText(heading, 2).map((line) => `  ${colorizeText("bold", line)}`),
    ...lines.flatMap((line) => {
      const style = kind === "file" ? undefined : line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim";
      return wrapText(line.replace(/\r$/, "").replaceAll("\t", "    "), 6).map(
        (part) => `    │ ${style ? colorizeText(style, part) : part}`,
      );
    }),
  ];
}
