import type { DesktopChannel } from "../../desktop-channel.ts";
import type { FilteringProxy } from "../../proxy.ts";
import type { SandboxSpec } from "../../spec.ts";
import type { Supervision } from "../../supervision.ts";
import type { SuspendedChild } from "../suspended-child.ts";
import type { SandboxFileSystems } from "./file-systems.ts";
import type { ForkServer } from "./fork-server.ts";
import type { Limitations } from "./limitations.ts";
import type { MountGuard } from "./mount-guard.ts";
import type { PidRange } from "./pid-range.ts";

/** One bubblewrap process, and the resources that all of its runs share. */
export interface Sandbox {
  spec: SandboxSpec;
  child: SuspendedChild;
  /** The limitations that were assumed when the sandbox started. */
  limitations: Limitations;
  pidRange: PidRange;
  mountGuard: MountGuard;
  supervision: Supervision | undefined;
  proxy: FilteringProxy | undefined;
  desktopChannel: DesktopChannel | undefined;
  /** Set at the first start barrier, if `spec` has limits. */
  fileSystems?: SandboxFileSystems;
  /** Set at the first start barrier, if the sandbox can serve further runs. */
  server?: ForkServer;
  /** Closes every connection to the sandbox and, unless `keepDescendants`, kills its processes. Call once. */
  disconnect(keepDescendants: boolean): void;
  /** Call once no process of the sandbox can run. */
  releaseResources(): void;
}
