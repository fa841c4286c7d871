import { readlinkSync } from "node:fs";
import { defineNativeFunctions, getAddress } from "../../../system/ffi.ts";

const AT_FDCWD = -100;
const PATH_MAX = 4096;
/** Most paths fit in the first length, which is faster to read. */
const STRING_READ_LENGTHS = [256, PATH_MAX];

const TRANSFER_SIGNATURE = { arguments: ["i32", "u64", "u64", "u64", "u64", "u64"], return: "i64" } as const;
const getNative = defineNativeFunctions({
  process_vm_readv: TRANSFER_SIGNATURE,
  process_vm_writev: TRANSFER_SIGNATURE,
});

/** A system call that is suspended until its supervisor responds. */
export class Notification {
  /** The `struct seccomp_notif`, which the supervisor fills again for each call. */
  readonly words = new BigUint64Array(new ArrayBuffer(80));
  readonly #integers = new Int32Array(this.words.buffer);
  readonly #data = Buffer.from(new ArrayBuffer(PATH_MAX));
  /** The local and the remote `struct iovec`. */
  readonly #vectors = new BigUint64Array(new ArrayBuffer(32)).fill(getAddress(this.#data), 0, 1);
  readonly #localVector = getAddress(this.#vectors);
  readonly #remoteVector = this.#localVector + 16n;

  /** The id of the calling thread in this process's PID namespace. */
  get pid(): number {
    return this.#integers[2] ?? 0;
  }

  get syscallNumber(): number {
    return this.#integers[4] ?? -1;
  }

  getInteger(index: number): number {
    return this.#integers[8 + 2 * index] ?? 0;
  }

  getPointer(index: number): bigint {
    return this.words[4 + index] ?? 0n;
  }

  /** Returns a copy of the caller's memory at `address`, which is shorter than `length` if part of it is unmapped. */
  readMemory(address: bigint, length: number): Buffer {
    return Buffer.from(this.#data.subarray(0, this.#transfer("process_vm_readv", address, length)));
  }

  writeMemory(address: bigint, bytes: Buffer): void {
    this.#transfer("process_vm_writev", address, bytes.copy(this.#data));
  }

  /** Returns the NUL-terminated string at `address`, or `undefined` if the kernel would reject it as a path. */
  readString(address: bigint): string | undefined {
    for (const length of STRING_READ_LENGTHS) {
      const size = this.#transfer("process_vm_readv", address, length);
      const end = this.#data.indexOf(0);
      if (end >= 0 && end < size) return this.#data.toString("utf8", 0, end);
    }
    return undefined;
  }

  /** Returns the path, as the caller sees it, of its descriptor `fd`, which may be `AT_FDCWD`. */
  readDescriptorPath(fd = AT_FDCWD): string | undefined {
    try {
      const path = readlinkSync(`/proc/${this.pid}/${fd === AT_FDCWD ? "cwd" : `fd/${fd}`}`);
      return path.startsWith("/") ? path : undefined;
    } catch {
      return undefined; // `fd` is not open, or the caller was killed.
    }
  }

  #transfer(name: "process_vm_readv" | "process_vm_writev", address: bigint, length: number): number {
    this.#vectors[1] = this.#vectors[3] = BigInt(Math.max(0, Math.min(length, PATH_MAX)));
    this.#vectors[2] = address;
    return Math.max(0, Number(getNative()[name](this.pid, this.#localVector, 1n, this.#remoteVector, 1n, 0n)));
  }
}
