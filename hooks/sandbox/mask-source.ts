/** A host path to mask. With `content`, the sandbox sees a read-only file with that text. */
export interface Mask {
  path: string;
  content?: string | undefined;
}

/** Finds the files that become secret while a sandbox runs. */
export interface MaskSource {
  /** Whether the sandbox's processes can outlive hookcell, so that another process must take over its masks. */
  readonly isBackground: boolean;
  /** Calls `listener` when the masks may have changed. Returns a function that ends the subscription. */
  subscribe(listener: () => void): () => void;
  /** A fast test of whether the name of `path` is one that may need a mask. */
  isCandidate(path: string): boolean;
  /** Returns a function that lists the current masks. It does not open a path for which `isMasked` is true. */
  createLister(isMasked: (path: string) => boolean): () => Mask[];
  /** Returns the JSON value from which `hookcell guard-masks` restores this source. */
  serialize(): unknown;
}
