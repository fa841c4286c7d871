import type { PathIndex } from "../../../system/path-index.ts";
import { subscribeToIndex } from "../../../system/path-index-monitor.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import type { AccessRule } from "../../sandbox/access.ts";
import type { Mask, MaskSource } from "../../sandbox/mask-source.ts";
import { type InspectionScope, listRootPatterns } from "./inspect-root.ts";
import { findMaskedFiles, listRoots, type MaskOptions } from "./plan-masks.ts";
import { openProjectIndex } from "./project-index.ts";

export interface SerializedMasks {
  context: ProjectContext;
  options: MaskOptions;
}

/** Makes the rules of `access` for the checkouts of `options` mask the secrets that appear during a run. */
export function addLiveMasks(
  access: readonly AccessRule[],
  context: ProjectContext,
  options: MaskOptions,
): AccessRule[] {
  const maskSource = new LiveMasks(context, options);
  return access.map((rule) =>
    (rule.kind === "read" || rule.kind === "write") && options.checkouts.some(({ root }) => root === rule.path)
      ? { ...rule, maskSource }
      : rule,
  );
}

/** Repeats the search of `planMasks` while a sandbox runs. */
export class LiveMasks implements MaskSource {
  readonly #context: ProjectContext;
  readonly #options: MaskOptions;
  #indexes: PathIndex[] = [];

  constructor(context: ProjectContext, options: MaskOptions) {
    this.#context = context;
    this.#options = options;
  }

  get isBackground(): boolean {
    return this.#options.grants.includes("background");
  }

  subscribe(listener: () => void): () => void {
    const { checkouts, masks } = this.#options;
    this.#indexes = listRoots(this.#context, checkouts, masks).map((root) =>
      openProjectIndex(root, listRootPatterns(this.#context, root, masks)),
    );
    const subscriptions = this.#indexes.map((index) => subscribeToIndex(index, listener));
    return () => {
      for (const unsubscribe of subscriptions) unsubscribe();
    };
  }

  isCandidate(path: string): boolean {
    return this.#indexes.some((index) => index.isMatch(path));
  }

  createLister(isMasked: (path: string) => boolean): () => Mask[] {
    const scope: InspectionScope = { isMasked, inspections: new WeakMap() };
    return () => {
      const { hiddenPaths, redactedSecrets } = findMaskedFiles(this.#context, this.#options, scope);
      return [
        ...hiddenPaths.map((path) => ({ path })),
        ...redactedSecrets.map(({ realPath, redactedText }) => ({ path: realPath, content: redactedText })),
      ];
    };
  }

  serialize(): SerializedMasks {
    const { places, project, env } = this.#context;
    const { GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME } = env;
    return { context: { places, project, env: { GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME } }, options: this.#options };
  }

  /** A warm sandbox is selected by the JSON of its spec, whose rules do not show the grants and masks of missing files. */
  toJSON(): unknown {
    return [this.#options.grants, this.#options.masks];
  }
}
