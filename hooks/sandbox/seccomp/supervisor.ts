import { closeSync } from "node:fs";
import { constants } from "node:os";
import { getEventLoopFd, watchFd } from "../../../system/fd-watcher.ts";
import { createErrnoError, defineNativeFunctions, getAddress, getErrno, O_CLOEXEC } from "../../../system/ffi.ts";
import type { ErrnoName } from "./bpf.ts";
import { Notification } from "./notification.ts";

/**
 * `continue` runs the call. `succeed` returns 0 and an errno name returns that error, both without running it. `decoy`
 * returns a new descriptor that refers to no file or socket. `forwarded` means that another process responds.
 */
export type Response = "continue" | "succeed" | "decoy" | "forwarded" | ErrnoName;

const [NOTIF_RECV, NOTIF_SEND, NOTIF_ADDFD, NOTIF_SET_FLAGS] = [0xc0502100n, 0xc0182101n, 0x40182103n, 0x40082104n];
const [FLAG_CONTINUE, ADDFD_FLAG_SEND, FD_SYNC_WAKE_UP] = [1, 2, 1n];
const POLLIN = 1;
/** The longest time for which one sandbox's calls keep the event loop from other work. */
const TIME_SLICE_MS = 2;
const NEXT_CALL_TIMEOUT_NS = 1_000_000;

const getNative = defineNativeFunctions({
  ioctl: { arguments: ["i32", "u64", "u64"], return: "i32" },
  ppoll: { arguments: ["u64", "u64", "u64", "u64"], return: "i32" },
  eventfd: { arguments: ["u32", "i32"], return: "i32" },
});

/** Calls are handled one at a time, so all supervisors share these buffers. */
let buffers: ReturnType<typeof allocateBuffers> | undefined;

/**
 * Responds to the calls for which a seccomp filter returns `NOTIFY`. Runs on the event loop, and serves each sandbox for
 * one time slice per iteration, so that no sandbox can starve another.
 */
export class Supervisor {
  readonly #listenerFd: number;
  readonly #onReadable: (isDisconnected: boolean) => void;
  #stopWatching: (() => void) | undefined;

  /** Takes ownership of `listenerFd`. Pauses and calls `onError` if `handleCall` throws or a call gets no response. */
  constructor(listenerFd: number, handleCall: (call: Notification) => Response, onError: (error: unknown) => void) {
    this.#listenerFd = listenerFd;
    // From Linux 6.6, the caller and the supervisor then switch on one CPU, which avoids two wake-ups for each call.
    getNative().ioctl(listenerFd, NOTIF_SET_FLAGS, FD_SYNC_WAKE_UP);
    this.#onReadable = (isDisconnected) => {
      try {
        if (isDisconnected) this.pause();
        else this.#serveCalls(handleCall);
      } catch (error) {
        this.pause();
        onError(error);
      }
    };
    this.resume();
  }

  /** Leaves all further calls suspended, until `resume`. */
  pause(): void {
    this.#stopWatching?.();
    this.#stopWatching = undefined;
  }

  resume(): void {
    this.#stopWatching ??= watchFd(this.#listenerFd, this.#onReadable);
  }

  /** Makes each notified call of a remaining process fail with ENOSYS. Call once. */
  close(): void {
    this.pause();
    closeSync(this.#listenerFd);
  }

  /** Calls come in bursts. Only a direct wait for the next one switches on one CPU; the event loop's epoll does not. */
  #serveCalls(handleCall: (call: Notification) => Response): void {
    const deadline = performance.now() + TIME_SLICE_MS;
    do this.#serveCall(handleCall);
    while (performance.now() < deadline && this.#waitForCall());
  }

  /** Returns `false` as soon as another descriptor of the event loop is ready, unless a call is too. */
  #waitForCall(): boolean {
    buffers ??= allocateBuffers();
    const { pollRequest, pollAddress, timeoutAddress } = buffers;
    pollRequest[0] = this.#listenerFd;
    return getNative().ppoll(pollAddress, 2n, timeoutAddress, 0n) > 0 && (pollRequest[1] ?? 0) >> 16 === POLLIN;
  }

  #serveCall(handleCall: (call: Notification) => Response): void {
    buffers ??= allocateBuffers();
    const { call, callAddress, replyWords, replyIntegers, replyAddress } = buffers;
    call.words.fill(0n);
    if (!this.#sendRequest(NOTIF_RECV, callAddress)) return;
    let response = handleCall(call);
    if (response === "forwarded") return;
    replyWords.fill(0n)[0] = call.words[0] ?? 0n;
    if (response === "decoy") {
      if (this.#sendDecoy(replyIntegers, replyAddress)) return;
      response = "EMFILE";
    }
    if (response === "continue") replyIntegers[5] = FLAG_CONTINUE;
    else if (response !== "succeed") replyIntegers[4] = -constants.errno[response];
    while (!this.#sendRequest(NOTIF_SEND, replyAddress) && getErrno() === constants.errno.EINTR);
  }

  /** Fills `request` as a `struct seccomp_notif_addfd`. Returns `false` if either process has no free descriptor. */
  #sendDecoy(request: Int32Array, address: bigint): boolean {
    const decoyFd = getNative().eventfd(0, O_CLOEXEC);
    if (decoyFd < 0) return false;
    request.set([ADDFD_FLAG_SEND, decoyFd, 0, O_CLOEXEC], 2);
    const isSent = getNative().ioctl(this.#listenerFd, NOTIF_ADDFD, address) >= 0;
    request.fill(0, 2);
    closeSync(decoyFd);
    return isSent;
  }

  /** Returns `false` if a signal interrupted the request, or if its call no longer exists. */
  #sendRequest(request: bigint, address: bigint): boolean {
    if (getNative().ioctl(this.#listenerFd, request, address) >= 0) return true;
    const errno = getErrno();
    if (errno === constants.errno.ENOENT || errno === constants.errno.EINTR) return false;
    throw createErrnoError("ioctl on the seccomp listener", errno);
  }
}

function allocateBuffers() {
  const call = new Notification();
  const reply = new ArrayBuffer(24);
  // Two `struct pollfd`, then a `struct timespec`.
  const pollRequest = new Int32Array(new ArrayBuffer(32));
  pollRequest.set([-1, POLLIN, getEventLoopFd(), POLLIN, 0, 0, NEXT_CALL_TIMEOUT_NS]);
  return {
    pollRequest,
    pollAddress: getAddress(pollRequest),
    timeoutAddress: getAddress(pollRequest) + 16n,
    call,
    callAddress: getAddress(call.words),
    replyWords: new BigUint64Array(reply),
    replyIntegers: new Int32Array(reply),
    replyAddress: getAddress(reply),
  };
}
