import { closeSync } from "node:fs";
import { getErrorMessage } from "../../system/errors.ts";
import { Broker } from "./broker/broker.ts";
import { buildBrokerRules, buildUnsupportedCallRules, isBrokeredCall } from "./broker/calls.ts";
import { encodeFields, listBrokerFields, writesToHost } from "./broker/config.ts";
import type { Observation } from "./observation.ts";
import { diagnoseObserverFailure, getUnobservableReason } from "./observer/availability.ts";
import { buildObserverRules } from "./observer/filter.ts";
import { Observer } from "./observer/observer.ts";
import { assembleSupervisedFilter, FilterInstaller } from "./seccomp/installer.ts";
import { Supervisor } from "./seccomp/supervisor.ts";
import type { SandboxSpec } from "./spec.ts";

/** The result of supervising one run. */
export interface SupervisionReport {
  observation?: Observation | undefined;
  /** The paths that the broker refused to write. */
  refusedPaths: readonly string[];
  /** Why supervision stopped early. The run is then a failure, whatever its exit code. */
  failure?: string | undefined;
}

const filters = new Map<string, Buffer>();

/** The observer and the broker of one sandbox. They share a filter, because Linux allows a process only one listener. */
export class Supervision {
  readonly installer: FilterInstaller;
  readonly observer: Observer | undefined;
  /** Whether a broker enforces `SandboxSpec.writeProtection`. */
  readonly isBrokered: boolean;
  /** Called if supervision fails. Must kill the sandbox, whose supervised calls no longer return. */
  onFailure: () => void = () => {};
  #supervisor: Supervisor | undefined;
  #broker: Broker | undefined;
  #failure: string | undefined;
  #isStopped = false;

  /** Returns `undefined` if `spec` needs no supervision, or if this machine cannot supervise. */
  static create(spec: SandboxSpec, needsServer: boolean): Supervision | undefined {
    // A filter cannot be removed, so a descendant that outlived the observer could no longer open a file.
    const isObserved = spec.observe === true && !spec.background;
    const protection = spec.access.some(writesToHost) ? spec.writeProtection : undefined;
    if (!(isObserved || protection || needsServer) || getUnobservableReason() !== undefined) return undefined;
    return new Supervision(
      spec,
      isObserved,
      protection && encodeFields(listBrokerFields(spec.access, protection, isObserved)),
    );
  }

  private constructor({ network }: SandboxSpec, isObserved: boolean, brokerConfig: Buffer | undefined) {
    this.observer = isObserved ? new Observer(network) : undefined;
    this.isBrokered = brokerConfig !== undefined;
    const filter = filters.getOrInsertComputed([network, isObserved, this.isBrokered].join(), () =>
      assembleSupervisedFilter([
        ...(brokerConfig ? buildUnsupportedCallRules() : []),
        ...(isObserved ? buildObserverRules(network) : []),
        ...(brokerConfig ? buildBrokerRules() : []),
      ]),
    );
    this.installer = new FilterInstaller(filter, (listenerFd) => this.#start(listenerFd, brokerConfig), this.#fail);
  }

  /** Suspends each process at its next observed call, until `resume`. */
  pause(): void {
    this.#supervisor?.pause();
  }

  resume(): void {
    this.#supervisor?.resume();
  }

  /** Call after each run, once its processes are killed or `stop` has been called. */
  finishRun(): SupervisionReport {
    if (!this.#isStopped) this.#broker?.readReport();
    const refusedPaths = this.#broker?.refusedPaths ?? [];
    return { observation: this.observer?.stopRecording(), refusedPaths, failure: this.#failure };
  }

  /** Call once, before killing the sandbox. */
  stop(): void {
    this.#isStopped = true;
    this.pause();
    this.#broker?.close();
  }

  /** Call once, after killing the sandbox. */
  close(): void {
    this.installer.close();
    this.#supervisor?.close();
  }

  /** If `stderr` of a failed start shows that supervision caused it, disables supervision and returns `true`. */
  diagnoseStartFailure(stderr: string): boolean {
    return diagnoseObserverFailure(this.#failure ?? (this.observer?.isAttached ? "" : stderr));
  }

  #start(listenerFd: number, brokerConfig: Buffer | undefined): void {
    const { observer } = this;
    using descriptors = new DisposableStack();
    descriptors.adopt(listenerFd, closeSync);
    if (this.#isStopped) return;
    const broker = brokerConfig && new Broker(listenerFd, brokerConfig, this.#fail);
    this.#broker = broker;
    if (!observer) return;
    descriptors.move();
    this.#supervisor = new Supervisor(
      listenerFd,
      (call) => {
        const response = observer.handleCall(call);
        if (response !== "continue" || !broker || !isBrokeredCall(call)) return response;
        broker.forward(call);
        return "forwarded";
      },
      this.#fail,
    );
  }

  readonly #fail = (error: unknown): void => {
    if (this.#isStopped) return;
    this.#failure = getErrorMessage(error).trim();
    this.onFailure();
  };
}
