import { clearScreenDown, createInterface, cursorTo, type Interface, moveCursor } from "node:readline";
import { escapeControlCharacters, escapeLine } from "../../system/escape.ts";
import { colorizeText } from "../terminal.ts";

const MAX_PARTIAL_ROWS = 4;

/** Terminal UI: completed lines, followed by a redrawn area with the streaming line, the status line and the input. */
export class Screen {
  readonly reader: Interface = createInterface({ input: process.stdin, output: process.stdout, prompt: "" });
  #partial = "";
  #status = "";
  #question: string | undefined;
  #closed = false;

  constructor() {
    this.reader.once("close", () => {
      this.#erasePrompt();
      this.#closed = true;
    });
  }

  /** Prints `text` as a completed line. The caller must escape control characters. */
  printLine(text: string): void {
    this.endStream();
    this.#redrawScreen(`${text}\n`);
  }

  streamText(text: string): void {
    const lines = (this.#partial + text).split("\n");
    this.#partial = lines.pop() ?? "";
    // The streaming line is redrawn whole, and rows that have scrolled off the screen cannot be erased.
    const maxLength = MAX_PARTIAL_ROWS * (process.stdout.columns || 80);
    while (this.#partial.length > maxLength) {
      const start = this.#partial.slice(0, maxLength).replace(/(?<= )\S{1,40}$|\p{Surrogate}$/u, "");
      lines.push(start);
      this.#partial = this.#partial.slice(start.length);
    }
    this.#redrawScreen(escapeControlCharacters(lines.map((line) => `${line}\n`).join("")));
  }

  endStream(): void {
    if (this.#partial) this.streamText("\n");
  }

  setStatus(text: string): void {
    if (text === this.#status) return;
    this.#status = text;
    this.#redrawScreen("");
  }

  /** Calls `onEntry` with each submitted input. Lines received in the same tick, as in a paste, form one entry. */
  listenForInput(onEntry: (text: string) => void): void {
    const lines: string[] = [];
    this.reader.on("line", (line) => {
      // After Enter, the multi-line prompt remains on screen. Erase it and reprint only the input line.
      const rows = (this.reader.getPrompt() + line).split("\n").map((row) => this.#countWrappedRows(row));
      moveCursor(process.stdout, 0, -rows.reduce((sum, count) => sum + count));
      clearScreenDown(process.stdout);
      process.stdout.write(`${colorizeText("bold", `${this.#question ?? "> "}${line}`)}\n`);
      if (this.#question !== undefined) this.reader.emit("answer", line);
      else if (lines.push(line) === 1) setImmediate(() => onEntry(lines.splice(0).join("\n")));
      this.#renderPrompt();
    });
    this.#renderPrompt();
  }

  /** Prompts with `question`. Pending input is saved and later restored, so it cannot be submitted as the answer. */
  askQuestion(question: string, signal: AbortSignal): Promise<string> {
    const savedInput = this.clearInput();
    this.#question = question;
    this.#redrawScreen("");
    return new Promise((resolve) => {
      const onAnswer = (answer: string): void => {
        signal.removeEventListener("abort", onAbort);
        this.reader.off("answer", onAnswer);
        this.#question = undefined;
        setImmediate(() => this.#closed || this.reader.write(savedInput));
        resolve(answer);
      };
      const onAbort = (): void => void this.dismissQuestion();
      signal.addEventListener("abort", onAbort);
      this.reader.once("answer", onAnswer);
    });
  }

  /** Resolves the pending question with an empty answer. Returns whether a question was pending. */
  dismissQuestion(): boolean {
    if (this.#question === undefined) return false;
    this.clearInput();
    return this.reader.emit("answer", "");
  }

  clearInput(): string {
    const { line } = this.reader;
    if (!this.#closed) for (const name of ["e", "u"]) this.reader.write(null, { ctrl: true, name });
    return line;
  }

  #redrawScreen(completedText: string): void {
    if (this.#closed) return void process.stdout.write(completedText);
    const rows = this.#erasePrompt();
    // Readline moves the cursor up by its previous row count, so pad the text with that many newlines.
    process.stdout.write(completedText + "\n".repeat(rows));
    this.#renderPrompt();
  }

  #erasePrompt(): number {
    const { rows } = this.reader.getCursorPos();
    moveCursor(process.stdout, 0, -rows);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
    return rows;
  }

  #renderPrompt(): void {
    const status = this.#status && colorizeText("dim", escapeLine(this.#status, (process.stdout.columns || 80) - 1));
    this.reader.setPrompt(
      [escapeControlCharacters(this.#partial), status, this.#question ?? "> "].filter(Boolean).join("\n"),
    );
    this.reader.prompt(true);
  }

  #countWrappedRows(row: string): number {
    // Readline measures wide characters and ANSI escapes only in its prompt, so set `row` as the prompt temporarily.
    const prompt = this.reader.getPrompt();
    this.reader.setPrompt(row);
    const { rows, cols } = this.reader.getCursorPos();
    this.reader.setPrompt(prompt);
    return Math.max(1, rows + (cols > 0 ? 1 : 0));
  }
}
