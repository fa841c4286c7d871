import { createErrnoError, defineNativeFunctions, getAddress, O_CLOEXEC } from "./ffi.ts";

const [AF_UNIX, SOCK_STREAM, SOL_SOCKET, SCM_RIGHTS] = [1, 1, 1, 1];
const [MSG_DONTWAIT, MSG_NOSIGNAL, MSG_CMSG_CLOEXEC] = [0x40, 0x4000, 0x40000000];
const CONTROL_HEADER_BYTES = 16;
const MAX_FD_COUNT = 4;

const getNative = defineNativeFunctions({
  socketpair: { arguments: ["i32", "i32", "i32", "buffer"], return: "i32" },
  sendmsg: { arguments: ["i32", "buffer", "i32"], return: "i64" },
  recvmsg: { arguments: ["i32", "buffer", "i32"], return: "i64" },
});

/** Returns two connected stream sockets, both blocking and close-on-exec. */
export function createSocketPair(): [number, number] {
  const fds = new Int32Array(2);
  if (getNative().socketpair(AF_UNIX, SOCK_STREAM | O_CLOEXEC, 0, fds) < 0) throw createErrnoError("socketpair");
  const [firstFd = -1, secondFd = -1] = fds;
  return [firstFd, secondFd];
}

/** Sends one byte that carries up to four `fds`, without blocking. Returns whether the byte was sent. */
export function sendFds(socketFd: number, fds: readonly number[]): boolean {
  const { words, control } = createMessage(fds.length);
  control.set([CONTROL_HEADER_BYTES + 4 * fds.length, 0, SOL_SOCKET, SCM_RIGHTS, ...fds]);
  return getNative().sendmsg(socketFd, words, MSG_DONTWAIT | MSG_NOSIGNAL) === 1n;
}

/** Reads one byte without blocking, and returns the descriptors that it carries, or `undefined` at EOF. */
export function receiveFds(socketFd: number): number[] | undefined {
  const { words, control } = createMessage(MAX_FD_COUNT);
  if (getNative().recvmsg(socketFd, words, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) !== 1n) return undefined;
  return [...control.subarray(CONTROL_HEADER_BYTES / 4, (control[0] ?? 0) / 4)];
}

/** `words` has a `struct msghdr` in 0 to 6, its `struct iovec` in 7 and 8, the data in 9, and `control` from 10 on. */
function createMessage(fdCount: number): { words: BigUint64Array; control: Int32Array } {
  const words = new BigUint64Array(new ArrayBuffer(14 * 8));
  const address = getAddress(words);
  const controlBytes = BigInt(CONTROL_HEADER_BYTES + 4 * fdCount);
  words.set([address + 7n * 8n, 1n, address + 10n * 8n, controlBytes, 0n, address + 9n * 8n, 1n], 2);
  return { words, control: new Int32Array(words.buffer, 10 * 8) };
}
