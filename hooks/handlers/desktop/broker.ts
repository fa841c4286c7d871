import { closeSync } from "node:fs";
import { resolve } from "node:path";
import { StringDecoder } from "node:string_decoder";
import type { DeniedAttempt } from "../../../policies/denials.ts";
import { escapeLine } from "../../../system/escape.ts";
import type { DenialContext } from "../../denials/context.ts";
import { findPathDenials } from "../../denials/paths.ts";
import { findDesktopPrograms } from "../../planning/desktop.ts";
import { buildAllowedCommand } from "./commands.ts";
import {
  isHostPathWritable,
  isTmuxSocketTrusted,
  runTmux,
  startProgram,
  type TmuxResult,
  writeToTerminal,
} from "./host.ts";
import { type ProgramRequest, parseStream } from "./parse-stream.ts";
import { openSoundFile } from "./sound-file.ts";
import { filterTerminalText, findIncompleteSequence } from "./terminal-sequences.ts";

/** The limits for one run. */
const MAX_PROGRAM_COUNT = 16;
const MAX_SEQUENCE_COUNT = 32;
const MAX_DENIAL_COUNT = 16;
const MAX_REQUEST_LENGTH = 8192;
const MAX_TARGET_LENGTH = 200;

/** Validates and performs the desktop requests of one run. */
export class DesktopBroker {
  readonly #context: DenialContext;
  readonly #denials = new Map<string, DeniedAttempt>();
  readonly #decoder = new StringDecoder();
  #incompleteRequest = "";
  #incompleteSequence = "";
  #programCount = 0;
  #sequenceCount = 0;

  constructor(context: DenialContext) {
    this.#context = context;
  }

  /** Handles the next `chunk` of the channel. Must not be called again before the result settles. */
  async handleChunk(chunk: Buffer, sendReply: (line: string) => void): Promise<void> {
    const { requests, terminalText, remainder } = parseStream(this.#incompleteRequest + this.#decoder.write(chunk));
    this.#incompleteRequest = remainder;
    const text = this.#incompleteSequence + terminalText;
    const endIndex = findIncompleteSequence(text);
    this.#incompleteSequence = text.slice(endIndex);
    this.#handleTerminalText(text.slice(0, endIndex));
    for (const request of requests) {
      const { exitCode = 1, output = "" } = (await this.#handleRequest(request)) ?? {};
      if (request.program === "tmux") sendReply(`${request.pid} ${exitCode} ${output.replaceAll("\n", " ")}\n`);
    }
  }

  /** Returns the requests that were not performed. `isTruncated` means that the channel discarded data. */
  finish(isTruncated: boolean, redactSecrets: (text: string) => string): DeniedAttempt[] {
    if (isTruncated || this.#incompleteRequest || this.#incompleteSequence) this.#addDenial("write", "/dev/tty");
    return Array.from(this.#denials.values(), (denial) => ({
      ...denial,
      target: escapeLine(redactSecrets(denial.target), MAX_TARGET_LENGTH),
    }));
  }

  #handleTerminalText(text: string): void {
    const { sequences, rejectedText } = filterTerminalText(text);
    const allowedSequences = sequences.slice(0, MAX_SEQUENCE_COUNT - this.#sequenceCount);
    this.#sequenceCount += allowedSequences.length;
    if (allowedSequences.length > 0) writeToTerminal(this.#context.workspace, allowedSequences.join(""));
    // `echo` appends a newline, whose loss changes nothing.
    if (rejectedText.trim() || allowedSequences.length < sequences.length) this.#addDenial("write", "/dev/tty");
  }

  async #handleRequest({ program, args, cwd }: ProgramRequest): Promise<TmuxResult | undefined> {
    const { workspace, spec } = this.#context;
    const commandLine = [program, ...args].join(" ");
    const denyRequest = (): undefined => void this.#addDenial("execute", commandLine);
    const realPath = findDesktopPrograms(workspace).get(program);
    const isWithinLimits = ++this.#programCount <= MAX_PROGRAM_COUNT && commandLine.length <= MAX_REQUEST_LENGTH;
    const command = isWithinLimits && buildAllowedCommand(program, args, workspace.env.TMUX_PANE);
    if (!realPath || !command) return denyRequest();
    // A multi-call executable selects its mode by the name of the symlink.
    const path = resolve(realPath, "..", program);
    if (isHostPathWritable(resolve(realPath, ".."), spec.access)) return denyRequest();
    if (program === "tmux")
      return isTmuxSocketTrusted(workspace, spec.access) ? runTmux(workspace, path, command.args) : denyRequest();
    if (command.isPartial) this.#addDenial("write", "a notification's icon or hint");
    if (command.soundPath === undefined) return void startProgram(workspace, path, command.args);

    const soundPath = resolve("/", cwd, command.soundPath);
    const file = openSoundFile(soundPath, spec.access);
    if (file.kind === "opened") {
      startProgram(workspace, path, command.args, file.fd);
      return void closeSync(file.fd);
    }
    const [deniedRead] = findPathDenials(
      [{ operation: "read", path: soundPath }],
      { hasFailed: false, hasRefused: false },
      this.#context,
    );
    if (deniedRead) return void this.#denials.set(commandLine, deniedRead);
    return file.kind === "rejected" ? denyRequest() : undefined;
  }

  #addDenial(operation: "execute" | "write", target: string): void {
    if (this.#denials.size < MAX_DENIAL_COUNT)
      this.#denials.set(target, { operation, target, grant: "desktop", isOffered: false });
  }
}
