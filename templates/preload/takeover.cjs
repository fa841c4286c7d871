// The start barrier of a standby interpreter. templates/standby/client.pl sends the request.
const { closeSync, readFileSync, writeSync } = require("node:fs");

const MAX_REQUEST_BYTES = 65536;
const [F_GETFL, F_SETFL] = [3, 4];
delete require.cache[__filename];

// node:ffi warns that it is experimental.
const { emitWarning } = process;
process.emitWarning = () => {};
const ffi = require("node:ffi");
const { functions: libc } = ffi.dlopen(null, {
  recvmsg: { arguments: ["i32", "buffer", "i32"], return: "i64" },
  setsid: { arguments: [], return: "i32" },
  dup2: { arguments: ["i32", "i32"], return: "i32" },
  fcntl: { arguments: ["i32", "i32", "i32"], return: "i32" },
  close: { arguments: ["i32"], return: "i32" },
  _exit: { arguments: ["i32"] },
});
process.emitWarning = emitWarning;

/** The status flags of the client's standard streams, which Node changes and other processes share. */
const streamFlags = [];

/** Blocks until a client sends its standard streams, arguments and environment, and adopts them. */
exports.waitForRequest = function waitForRequest() {
  const request = Buffer.alloc(MAX_REQUEST_BYTES);
  // A `struct msghdr` in words 0 to 6, its `struct iovec` in 7 and 8, and the control message in 9 to 12.
  const words = new BigUint64Array(new ArrayBuffer(13 * 8));
  const getWordAddress = (index) => ffi.getRawPointer(words.buffer) + BigInt(8 * index);
  words.set([getWordAddress(7), 1n, getWordAddress(9), 32n, 0n, ffi.getRawPointer(request), BigInt(request.length)], 2);
  const length = Number(libc.recvmsg(3, words, 0));
  if (length <= 0) process.kill(process.pid, "SIGKILL");

  for (const [standardFd, fd] of new Int32Array(words.buffer, 11 * 8, 3).entries()) {
    libc.dup2(fd, standardFd);
    closeSync(fd);
    streamFlags.push(libc.fcntl(standardFd, F_GETFL, 0));
  }
  const [clientPid, isDetached, argumentCount, ...fields] = request.toString("utf8", 0, length).split("\0");
  if (isDetached) libc.setsid();
  process.argv.push(...fields.splice(0, Number(argumentCount)));
  for (const edit of fields) {
    const [, name, value] = /^([^=]*)(?:=(.*))?$/s.exec(edit);
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  Object.defineProperty(process, "ppid", {
    get: () => Number(/.*\) \S (\d+)/s.exec(readFileSync(`/proc/${clientPid}/stat`, "latin1"))[1]),
  });
  writeSync(3, "+");
};

/** Closes the standard streams and sends the wait status, so that the client need not wait for the process to end. */
exports.exitEarly = function exitEarly(code) {
  for (const [fd, flags] of streamFlags.entries()) {
    libc.fcntl(fd, F_SETFL, flags);
    libc.close(fd);
  }
  writeSync(3, `status ${code << 8}`);
  libc._exit(code);
};
