/** One call of a program in the sandbox. Every field is the hook's own claim. */
export interface ProgramRequest {
  pid: string;
  cwd: string;
  program: string;
  args: string[];
}

export interface ParsedStream {
  requests: ProgramRequest[];
  /** The text outside the requests, which the hook wrote to /dev/tty. */
  terminalText: string;
  /** An incomplete request at the end of the stream. */
  remainder: string;
}

const REQUEST_HEADER = /\0(?<pid>\d{1,7})\0(?<argumentCount>\d{1,5})\0/y;
const INCOMPLETE_HEADER = /\0\d{0,7}(\0\d{0,5})?$/y;

/** Separates the requests of `templates/desktop/request.sh` in `stream` from terminal output. */
export function parseStream(stream: string): ParsedStream {
  const requests: ProgramRequest[] = [];
  let terminalText = "";
  let offset = 0;
  for (let start = stream.indexOf("\0"); start >= 0; start = stream.indexOf("\0", offset)) {
    terminalText += stream.slice(offset, start);
    REQUEST_HEADER.lastIndex = INCOMPLETE_HEADER.lastIndex = start;
    const { pid, argumentCount } = REQUEST_HEADER.exec(stream)?.groups ?? {};
    if (pid === undefined) {
      if (INCOMPLETE_HEADER.test(stream)) return { requests, terminalText, remainder: stream.slice(start) };
      // Terminals ignore a NUL.
      offset = start + 1;
      continue;
    }
    const fieldCount = Number(argumentCount) + 2;
    const fields = stream.slice(REQUEST_HEADER.lastIndex).split("\0", fieldCount + 1);
    if (fields.length <= fieldCount) return { requests, terminalText, remainder: stream.slice(start) };
    fields.pop();
    offset = REQUEST_HEADER.lastIndex + fields.join("\0").length + 1;
    const [cwd = "", program = "", ...args] = fields;
    requests.push({ pid, cwd, program, args });
  }
  return { requests, terminalText: terminalText + stream.slice(offset), remainder: "" };
}
