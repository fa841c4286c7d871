import { SocketAddress } from "node:net";
import { defineNativeFunctions } from "../../../system/ffi.ts";
import type { ConnectionAttempt } from "../observation.ts";
import type { Notification } from "../seccomp/notification.ts";
import { AF_INET, AF_INET6, AF_UNIX } from "../seccomp/sockets.ts";
import type { Response } from "../seccomp/supervisor.ts";
import type { SyscallName } from "../seccomp/syscalls.ts";
import type { SandboxSpec } from "../spec.ts";
import { toAbsolutePath } from "./absolute-path.ts";
import { MAX_QUERY_LENGTH, parseDnsQuery } from "./dns-query.ts";
import type { Recorder } from "./recorder.ts";

type SocketCallHandler = (call: Notification, network: SandboxSpec["network"], recorder?: Recorder) => Response;

const DNS_PORT = 53;
const MAX_ADDRESS_LENGTH = 128;
const MESSAGE_HEADER_LENGTH = 32;

const getNative = defineNativeFunctions({
  getxattr: { arguments: ["string", "string", "buffer", "u64"], return: "i64" },
});

/**
 * The socket calls that are observed. A hook can change their memory after it was read, so `continue` must be safe
 * for any address.
 */
export const SOCKET_CALLS: ReadonlyMap<SyscallName, SocketCallHandler> = new Map<SyscallName, SocketCallHandler>([
  // Notified where unix sockets are denied. The decoy lets the caller reach `connect`, which reveals the path.
  ["socket", () => "decoy"],
  ["connect", handleConnect],
  ["bind", handleBind],
  ["sendto", handleSendTo],
  ["sendmsg", handleSendMessage],
  // `struct mmsghdr` starts with a `struct msghdr`. A resolver's further messages ask for the same hostname.
  ["sendmmsg", handleSendMessage],
]);

function handleConnect(call: Notification, network: SandboxSpec["network"], recorder?: Recorder): Response {
  const target = readSocketAddress(call, call.getPointer(1), call.getInteger(2));
  recorder?.addConnection(target);
  if (target?.kind === "ip" && target.port === DNS_PORT) {
    const isReachable = network === "host" || (network === "loopback" && /^(127\.|::1$)/.test(target.address));
    // The socket stays unconnected, so the resolver's `send` fails, but only after it has revealed the hostname.
    if (!isReachable && isUdpSocket(call)) return "succeed";
  }
  if (network === "none") return "ENETUNREACH";
  return target?.kind === "unix" ? "EACCES" : "continue";
}

function handleBind(call: Notification, network: SandboxSpec["network"], recorder?: Recorder): Response {
  const target = readSocketAddress(call, call.getPointer(1), call.getInteger(2));
  if (target?.kind !== "unix") return "continue";
  if (target.path.startsWith("/")) recorder?.addPath("write", target.path);
  return network === "none" ? "continue" : "EACCES";
}

function handleSendTo(call: Notification, _network: unknown, recorder?: Recorder): Response {
  recorder?.addConnection(readSocketAddress(call, call.getPointer(4), call.getInteger(5)));
  recorder?.addConnection(readLookup(call, call.getPointer(1), call.getInteger(2)));
  return "continue";
}

function handleSendMessage(call: Notification, _network: unknown, recorder?: Recorder): Response {
  const header = call.readMemory(call.getPointer(1), MESSAGE_HEADER_LENGTH);
  if (header.length < MESSAGE_HEADER_LENGTH) return "continue";
  recorder?.addConnection(readSocketAddress(call, header.readBigUInt64LE(0), header.readInt32LE(8)));
  const vector = call.readMemory(header.readBigUInt64LE(16), 16);
  if (vector.length === 16) recorder?.addConnection(readLookup(call, vector.readBigUInt64LE(0), vector.readInt32LE(8)));
  return "continue";
}

function readLookup(call: Notification, address: bigint, length: number): ConnectionAttempt | undefined {
  const hostname = length <= MAX_QUERY_LENGTH ? parseDnsQuery(call.readMemory(address, length)) : undefined;
  return hostname === undefined ? undefined : { kind: "lookup", hostname };
}

function readSocketAddress(call: Notification, address: bigint, length: number): ConnectionAttempt | undefined {
  const bytes = call.readMemory(address, Math.min(length, MAX_ADDRESS_LENGTH));
  const family = bytes.length > 2 ? bytes.readUInt16LE() : undefined;
  if (family === AF_INET && bytes.length >= 8)
    return { kind: "ip", address: bytes.subarray(4, 8).join("."), port: bytes.readUInt16BE(2) };
  if (family === AF_INET6 && bytes.length >= 24) {
    const groups = bytes.toString("hex", 8, 24).replace(/.{4}(?!$)/g, "$&:");
    const canonicalAddress = new SocketAddress({ address: groups, family: "ipv6" }).address;
    return { kind: "ip", address: canonicalAddress, port: bytes.readUInt16BE(2) };
  }
  if (family !== AF_UNIX) return undefined;
  const [name = "", abstractName = ""] = bytes.toString("utf8", 2).split("\0");
  return { kind: "unix", path: name ? (toAbsolutePath(call, name) ?? name) : `@${abstractName}` };
}

function isUdpSocket(call: Notification): boolean {
  const protocolName = Buffer.alloc(32);
  getNative().getxattr(`/proc/${call.pid}/fd/${call.getInteger(0)}`, "system.sockprotoname", protocolName, 32n);
  // The Landlock back end substitutes a unix socket, which has another name if it is a stream.
  return /^(UDP|UNIX\0)/.test(protocolName.toString("latin1"));
}
