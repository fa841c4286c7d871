/** Returns the interpreter and its flags from the `#!` line of `source`, or `undefined` if there is none. */
export function parseShebang(source: string): string[] | undefined {
  return /^#! *(?:\/usr\/bin\/env +)?(\S.*?) *\n/.exec(source)?.[1]?.split(/ +/);
}
