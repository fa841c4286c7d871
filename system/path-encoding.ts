import { isUtf8 } from "node:buffer";

// Node replaces the bytes of a name that are not valid UTF-8, after which the name finds no file. As in Python's
// `surrogateescape`, these functions represent such a name with a lone surrogate for each byte outside ASCII.

const SURROGATE_BASE = 0xdc00;

/** Returns a string from which `encodePath` restores `name`. */
export function decodeName(name: Buffer): string {
  if (isUtf8(name)) return name.toString();
  return String.fromCharCode(...[...name].map((byte) => (byte < 0x80 ? byte : SURROGATE_BASE + byte)));
}

/** Returns `path`, whose names may come from `decodeName`, as an argument for `node:fs`. */
export function encodePath(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  return Buffer.concat(
    [...path].map((character) =>
      character.isWellFormed() ? Buffer.from(character) : Buffer.of(character.charCodeAt(0) - SURROGATE_BASE),
    ),
  );
}
