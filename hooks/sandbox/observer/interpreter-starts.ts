import type { InterpreterStart } from "../observation.ts";
import type { Notification } from "../seccomp/notification.ts";
import { resolveInSandbox } from "./absolute-path.ts";

const INTERPRETER_PATH = /\/(python[\d.]*|node(js)?)$/;
const INTERPRETER_VARIABLE = /^(PYTHON|NODE_)/;
/** The options and the script come first. */
const MAX_WORD_COUNT = 8;
const MAX_VARIABLE_COUNT = 512;

/** Reads the `execve` of `path`. Returns `undefined` unless `path` is an existing Python or Node. */
export function readInterpreterStart(call: Notification, path: string): InterpreterStart | undefined {
  const realPath = INTERPRETER_PATH.test(path) && resolveInSandbox(call.pid, path);
  const cwd = realPath && call.readDescriptorPath();
  if (!realPath || !cwd) return undefined;
  const words = readStrings(call, 1, MAX_WORD_COUNT);
  const unreadableIndex = words.indexOf(undefined);
  return {
    path,
    realPath,
    cwd,
    argv: words.filter((word) => word !== undefined).slice(0, unreadableIndex < 0 ? undefined : unreadableIndex),
    variables: readStrings(call, 2, MAX_VARIABLE_COUNT).flatMap((entry = "") =>
      INTERPRETER_VARIABLE.test(entry) ? [entry] : [],
    ),
  };
}

/** Reads the NULL-terminated array in the argument at `index`. A string that is too long to read is `undefined`. */
function readStrings(call: Notification, index: number, maxCount: number): (string | undefined)[] {
  const pointers = call.readMemory(call.getPointer(index), 8 * maxCount);
  const strings: (string | undefined)[] = [];
  for (let offset = 0; offset + 8 <= pointers.length && pointers.readBigUInt64LE(offset) !== 0n; offset += 8)
    strings.push(call.readString(pointers.readBigUInt64LE(offset)));
  return strings;
}
