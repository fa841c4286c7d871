// The modules that a warm interpreter may import before its event. A run can report any name, so these are allowlists:
// importing a listed module prints nothing, reads no input and loads no code from outside the standard library.

const PYTHON_PACKAGES = new Set(
  `__future__ argparse array ast asyncio base64 binascii bisect bz2 calendar codecs collections concurrent configparser
  contextlib contextvars copy copyreg csv ctypes dataclasses datetime decimal difflib dis email encodings enum fcntl
  filecmp fnmatch fractions functools getopt getpass gettext glob gzip hashlib heapq hmac html http importlib inspect
  ipaddress json keyword linecache locale logging lzma math mimetypes numbers opcode operator pathlib pickle platform
  pprint queue random re reprlib secrets select selectors shlex shutil signal socket sqlite3 ssl statistics string struct
  subprocess tempfile textwrap threading token tokenize tomllib traceback types typing unicodedata urllib uuid weakref
  xml zipfile zlib zoneinfo`.split(/\s+/),
);

const NODE_MODULES = new Set(
  `assert assert/strict buffer child_process crypto events fs fs/promises http https module net os path perf_hooks process
  readline readline/promises stream stream/consumers stream/promises string_decoder timers timers/promises tty url util
  vm worker_threads zlib`.split(/\s+/),
);

/** What a Node run reports if its main script is an ES module. */
export const ES_MODULE_MARKER = "es-module";

/** Excludes submodules that are programs, such as `asyncio.__main__`. */
export function isPythonModule(name: string): boolean {
  return PYTHON_PACKAGES.has(/^(\w+)(\.(?!__)\w+)*$/.exec(name)?.[1] ?? "");
}

export function isNodeModule(name: string): boolean {
  return NODE_MODULES.has(name);
}
