import { defineNativeFunctions, loadFfi } from "./ffi.ts";

const UV_POLL = 8;
const [UV_READABLE, UV_DISCONNECT] = [1, 4];

const getNative = defineNativeFunctions({
  malloc: { arguments: ["u64"], return: "pointer" },
  free: { arguments: ["pointer"] },
  uv_handle_size: { arguments: ["i32"], return: "u64" },
  uv_poll_init: { arguments: ["pointer", "pointer", "i32"], return: "i32" },
  uv_poll_start: { arguments: ["pointer", "i32", "pointer"], return: "i32" },
  uv_backend_fd: { arguments: ["pointer"], return: "i32" },
  uv_unref: { arguments: ["pointer"] },
  uv_close: { arguments: ["pointer", "pointer"] },
});

type Listener = (isDisconnected: boolean) => void;

/** The listener of each open `uv_poll_t`, by its address. */
const listeners = new Map<bigint, Listener>();
let dispatcher: { library: object; address: bigint } | undefined;

/**
 * Calls `listener` from the event loop while `fd` is readable or disconnected, for descriptors that Node cannot wrap in
 * a stream. Does not keep the event loop alive. Returns a function that stops watching; call it before closing `fd`.
 *
 * `listener` must not throw, and promises that it settles continue only after Node's next own callback. For the main
 * thread only: Node aborts if a worker thread ends with an open handle.
 */
export function watchFd(fd: number, listener: Listener): () => void {
  const native = getNative();
  const handle = native.malloc(native.uv_handle_size(UV_POLL));
  const status = native.uv_poll_init(loadFfi().getCurrentEventLoop(), handle, fd);
  if (status < 0) {
    native.free(handle);
    throw new Error(`uv_poll_init failed for descriptor ${fd} with error ${status}`);
  }
  native.uv_unref(handle);
  listeners.set(handle, listener);
  startPolling(handle);
  let isClosed = false;
  return () => {
    if (!isClosed) closeHandle(handle);
    isClosed = true;
  };
}

/** Returns the event loop's epoll descriptor, which is readable while any descriptor that the loop watches is ready. */
export function getEventLoopFd(): number {
  return getNative().uv_backend_fd(loadFfi().getCurrentEventLoop());
}

function startPolling(handle: bigint): void {
  dispatcher ??= registerDispatcher();
  getNative().uv_poll_start(handle, UV_READABLE | UV_DISCONNECT, dispatcher.address);
}

function closeHandle(handle: bigint): void {
  if (listeners.delete(handle)) getNative().uv_close(handle, getNative().free.pointer);
}

/** The callback's `address` is valid for as long as `library` is referenced. */
function registerDispatcher(): { library: object; address: bigint } {
  const library = new (loadFfi().DynamicLibrary)(null);
  const address = library.registerCallback({ arguments: ["pointer", "i32", "i32"] }, (handle, status, events) => {
    // libuv stops polling after POLLERR, which a signal during the kernel's poll can cause.
    if (status < 0) startPolling(handle as bigint);
    else listeners.get(handle as bigint)?.((events & UV_DISCONNECT) !== 0);
  });
  // Node runs the event loop during its teardown, when JavaScript can no longer be called.
  process.once("exit", () => [...listeners.keys()].forEach(closeHandle));
  return { library, address };
}
