import { TrackedCache } from "../../system/dependencies.ts";
import { FileStamps } from "../../system/file-stamps.ts";
import { isWithin } from "../../system/paths.ts";
import type { AnyDeclaration } from "../discovery/declaration.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { buildCodeManifest, type TreeHasher } from "./code.ts";
import { resolveScriptPath } from "./code-paths.ts";
import { analyzeHookCommand } from "./command-analysis.ts";
import { isRecentScan, LARGE_TREE_ENTRY_COUNT, scanChangedTree } from "./large-trees.ts";
import { expandRootPlaceholder, getPathRoots, getPluginRoot } from "./path-roots.ts";
import type { TrustStore } from "./store.ts";
import { readTree, scanTree, type Tree, type TreeRules } from "./tree.ts";

type HashedTree = ReturnType<TreeHasher>;
type CodeScan = ReturnType<typeof buildCodeManifest>;

/**
 * The minimum interval between scans of a large tree that cannot be watched or keeps changing. A stale scan selects only
 * an approved snapshot, and unsandboxed hooks use an exact reader.
 */
const LARGE_TREE_RECHECK_MS = 10_000;
const MAX_TRACKED_TREE_COUNT = 64;

/**
 * Returns the code of a hook. One reader scans each tree at most once, so it serves one event or one command. It reuses no
 * scan from before `approvedAt`, the time of the hook's latest approval.
 */
export type CodeReader = (
  declaration: AnyDeclaration,
  ignoredPaths?: readonly string[],
  approvedAt?: number,
) => CodeScan;

/** The inputs of one call of a `CodeReader`. */
interface ReadRequest {
  readerId: symbol;
  exact: boolean;
  approvedAt: number;
}

/** Caches code hashes, and rereads a tree only if its file stats have changed. */
export class CodeHashCache {
  readonly #store: TrustStore;
  readonly #context: ProjectContext;
  readonly #treeCache = new Map<string, { hashed: HashedTree; readerId: symbol; scannedAt: number }>();
  readonly #scanCache = new TrackedCache<Tree | undefined>(MAX_TRACKED_TREE_COUNT);
  readonly #manifestCache = new WeakMap<
    AnyDeclaration,
    { scan: CodeScan; key: string; isCurrent(request: ReadRequest): boolean }
  >();

  constructor(store: TrustStore, context: ProjectContext) {
    this.#store = store;
    this.#context = context;
  }

  /** Unless `exact` is set, the reader may miss a recent change to a large tree. */
  createReader(exact: boolean): CodeReader {
    const readerId = Symbol();
    return (declaration, ignoredPaths = [], approvedAt = 0) =>
      this.#readCode(declaration, { readerId, exact, approvedAt }, ignoredPaths);
  }

  /** The paths of the code are computed again only if one of its scripts or trees has changed. */
  #readCode(declaration: AnyDeclaration, request: ReadRequest, ignoredPaths: readonly string[]): CodeScan {
    const key = ignoredPaths.join("\0");
    const cached = this.#manifestCache.get(declaration);
    if (!request.exact && cached?.key === key && cached.isCurrent(request)) return cached.scan;

    const { definition } = declaration;
    const roots = getPathRoots(declaration, this.#context);
    const stamps = new FileStamps();
    for (const word of analyzeHookCommand(definition, getPluginRoot(declaration) !== undefined).scripts)
      stamps.has(expandRootPlaceholder(resolveScriptPath(word, roots), roots));
    const checks: ((request: ReadRequest) => boolean)[] = [() => definition.pin.length === 0 && !stamps.stale];
    const hashTree: TreeHasher = (...tree) => {
      const hashed = this.#hashTree(request, ...tree);
      checks.push((laterRequest) => this.#hashTree(laterRequest, ...tree) === hashed);
      return hashed;
    };
    const scan = buildCodeManifest(declaration, this.#context, hashTree, ignoredPaths);
    this.#manifestCache.set(declaration, {
      scan,
      key,
      isCurrent: (laterRequest) => checks.every((check) => check(laterRequest)),
    });
    return scan;
  }

  #hashTree(request: ReadRequest, ...[directory, rules, fileName, key]: Parameters<TreeHasher>): HashedTree {
    const { readerId, exact, approvedAt } = request;
    const cached = this.#treeCache.get(key);
    if (cached?.readerId === readerId) return cached.hashed;
    const isLarge = cached && (cached.hashed?.tree.entries.length ?? Number.POSITIVE_INFINITY) > LARGE_TREE_ENTRY_COUNT;
    if (isLarge && !exact && isRecentScan(cached, approvedAt, LARGE_TREE_RECHECK_MS)) return cached.hashed;

    const scanKey = this.#getScanKey(key, directory, rules);
    const scan = (): Tree | undefined => scanTree(directory, rules, fileName === undefined ? undefined : [fileName]);
    let scannedAt = Date.now();
    let tree: Tree | undefined;
    // The first scan shows whether the tree is small enough to track each file.
    if (cached && !isLarge && !exact) tree = this.#scanCache.get(scanKey, scan);
    else if (exact || fileName !== undefined) tree = scan();
    else ({ tree, scannedAt } = scanChangedTree(scanKey, directory, rules, approvedAt));
    let hashed: HashedTree;
    if (tree?.settled && cached?.hashed?.tree.settled && cached.hashed.tree.stamp === tree.stamp)
      hashed = cached.hashed;
    else if (tree) {
      // For 20 entries or fewer, reading the files is faster than a database query, and much faster than a write.
      const shouldPersist = tree.settled && tree.entries.length > 20;
      const stored = shouldPersist ? this.#store.getCachedContents(key, tree.stamp) : undefined;
      const contents = stored ?? readTree(tree);
      if (shouldPersist && !stored) this.#store.cacheContents(key, tree.stamp, contents);
      hashed = { ...contents, tree };
    }
    this.#treeCache.set(key, { hashed, readerId, scannedAt });
    return hashed;
  }

  /** Sessions share scans, so this adds the inputs of `rules` that `key` omits. */
  #getScanKey(key: string, directory: string, { maxBytes }: TreeRules): string {
    const { places, project } = this.#context;
    return [key, maxBytes, places.state, isWithin(project.root, directory) && project.root].join("\0");
  }
}
