/** The command-line syntax of a program that runs scripts. */
export interface Interpreter {
  name: RegExp;
  /** Flags after which the code is in the command itself. */
  inline?: RegExp;
  /** Flags after which the code is looked up at run time. */
  module?: RegExp;
  /** Flags after which the code is read from stdin. */
  stdin?: RegExp;
  /** Flags that take the next word as their value. */
  valueFlags?: RegExp;
  /** Flags that take the next two words. */
  twoValueFlags?: RegExp;
  /** Flags whose value is a script. */
  scriptFlags?: RegExp;
  /** Flags that load no code. Any other flag is reported as unrecognized. */
  inertFlags?: RegExp;
  /** Splits a word into a flag and its value, as in `--require=x` or `-mx`. */
  joinedFlag?: RegExp;
  /** Matches inline code that may load other code. If `undefined`, all inline code is assumed to. */
  loadsCode?: RegExp;
  /** Extensions that the interpreter appends to a script path that does not exist. */
  impliedExtensions?: readonly string[];
  /** Only the value of one of `scriptFlags` is a script, never an operand. */
  byFlagOnly?: true;
  /** The subcommand that precedes the script, such as `run`. */
  subcommand?: string;
  /** Whether the interpreter also runs packages from outside the script's directory. */
  fetchesPackages?: true;
}

export const SHELL = /^(sh|bash|dash|zsh|ksh|ash)$/;

const LOADS_CODE =
  /require|import|exec|spawn|open|eval|compile|system|fork|load|binding|__\w+__|getattr|globals|constructor|\b(Function|Worker|Bun|module)\b|getBuiltinModule/;

const INTERPRETERS: readonly Interpreter[] = [
  {
    name: SHELL,
    inline: /^-[a-zA-Z]*c[a-zA-Z]*$/,
    stdin: /^-[a-zA-Z]*s[a-zA-Z]*$/,
    valueFlags: /^([-+][a-zA-Z]*[oO]|--rcfile|--init-file)$/,
    inertFlags: /^([-+][abcefhmnpsuvxBCEPTo]+|--(norc|noprofile|posix))$/,
  },
  {
    name: /^(python|pypy)[\d.]*$/,
    inline: /^-[a-zA-Z]*c$/,
    module: /^-[a-zA-Z]*m$/,
    valueFlags: /^-[bBdEIOPqsSuv]*[WX]$/,
    joinedFlag: /^(-[bBdEIOPqsSuv]*[cmWX])(.+)$/s,
    inertFlags: /^-[bBdEIOPqsSuv]*[cmWX]?$/,
    loadsCode: LOADS_CODE,
  },
  {
    name: /^(node|nodejs|tsx|ts-node|bun)$/,
    inline: /^(-[ep]|-pe|--eval|--print)$/,
    scriptFlags: /^(-r|--require|--import|--(experimental-)?loader|--preload)$/,
    valueFlags: /^--(env-file|conditions|tsconfig|input-type)$/,
    joinedFlag: /^(--[\w-]+)=(.*)$/s,
    inertFlags:
      /^--(no-[\w-]+|trace-[\w-]+|max[-_][\w-]+|stack-size|enable-source-maps|disable-warning|input-type|conditions|unhandled-rejections|use-\w+-ca|experimental-(strip-types|transform-types|sqlite|vm-modules|modules))$|^(-[ep]|-pe|--eval|--print)$/,
    loadsCode: LOADS_CODE,
    impliedExtensions: [".js", ".ts"],
    subcommand: "run",
  },
  {
    name: /^deno$/,
    fetchesPackages: true,
    inline: /^eval$/,
    valueFlags: /^(-c|--config)$/,
    subcommand: "run",
    loadsCode: /Deno|import|eval/,
  },
  {
    name: /^uv$/,
    fetchesPackages: true,
    module: /^(-m|tool)$/,
    valueFlags: /^(--(with|python|project|directory|extra|group|index|env-file|with-requirements|cache-dir)|-[pw])$/,
    subcommand: "run",
  },
  { name: /^go$/, fetchesPackages: true, subcommand: "run" },
  {
    name: /^(perl|ruby|lua|Rscript|fish|pwsh)$/,
    inline: /^-[a-z]*[eEc]$/,
    valueFlags: /^-[Ir]$/,
    inertFlags: /^-[wnpaeE]+$/,
  },
  { name: /^php$/, inline: /^-r$/, inertFlags: /^-[rfn]$/ },
  {
    name: /^jq$/,
    scriptFlags: /^(-[a-z]*f|--from-file)$/,
    valueFlags: /^(--indent|-L)$/,
    twoValueFlags: /^--(arg|argjson|slurpfile|rawfile)$/,
    inertFlags: /^(-[acejnrsCMRS]+|--(?!from-file|library-path|run-tests)[a-z0-]+)$/,
    loadsCode: /\b(import|include)\s*"/,
    byFlagOnly: true,
  },
  {
    name: /^[gm]?awk$/,
    inline: /^(-e|--source)$/,
    scriptFlags: /^(-[a-z]*f|--file)$/,
    valueFlags: /^-[Fv]$/,
    joinedFlag: /^(-[Fvf]|--file(?==)|--source(?==))=?(.+)$/s,
    inertFlags: /^(-[Fve]|--source)$/,
    loadsCode: /system|@|(?<!\|)\|&?\s*(getline|["(\w$])/,
    byFlagOnly: true,
  },
  {
    name: /^sed$/,
    inline: /^(-[nErsuz]*e|--expression)$/,
    scriptFlags: /^(-[a-z]*f|--file)$/,
    joinedFlag: /^(-[nErsuz]*[ef]|--file(?==)|--expression(?==))=?(.+)$/s,
    inertFlags: /^(-[nErsuz]*(e|i.*)?|--(expression|quiet|silent|regexp-extended|in-place))$/,
    // The `e` command, and the `e` flag of `s`.
    loadsCode: /(^|[^A-Za-z\\])[gpiImM]*e[gpiImM\d]*(\s|[;}]|$)|(^|[;{\n])[\s\d$,]*e/,
    byFlagOnly: true,
  },
];

/** Builtins that run no code and change no variable. */
export const PLAIN_BUILTIN = /^(echo|printf|true|false|:|test|\[|return|break|continue|kill|pwd|type|umask)$/;

/** Programs whose arguments are never run. */
export const PLAIN_TOOL =
  /^(echo|printf|true|false|test|cat|grep|egrep|head|tail|tr|cut|wc|sort|tee|date|sleep|kill|mkdir|touch|rm|cp|mv|ls|pwd|dirname|basename|which)$/;

export const SCRIPT_EXTENSION = /\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|go)$/;

export function findInterpreter(name: string): Interpreter | undefined {
  return INTERPRETERS.find((interpreter) => interpreter.name.test(name));
}

/** A parsed interpreter command line. `rest` starts at the code operand, and `kind` classifies that operand. */
export interface Invocation<Word> {
  loaded: Word[];
  unrecognized: Word[];
  kind: "script" | "inline" | "module" | "command" | "stdin";
  /** With `byFlagOnly`, the pieces of the inline program. */
  rest: Word[];
}

export function parseInvocation<Word extends { value: string | undefined }>(
  interpreter: Interpreter,
  args: readonly Word[],
): Invocation<Word> {
  const result: Invocation<Word> = { loaded: [], unrecognized: [], kind: "script", rest: [] };
  const words = [...args];
  let isAfterSubcommand = false;
  let isAfterOptions = false;
  for (let word = words.shift(); word; word = words.shift()) {
    const text = word.value ?? "./";
    const [, flag = text, joinedValue] = interpreter.joinedFlag?.exec(text) ?? [];
    const joined =
      joinedValue === undefined ? undefined : { ...word, value: joinedValue, at: undefined, isIndirect: true };
    const isOption = !isAfterOptions && /^[-+]./.test(text);
    if (isOption && text === "--") isAfterOptions = true;
    else if (isOption && interpreter.scriptFlags?.test(flag)) {
      const script = joined ?? words.shift();
      if (script) result.loaded.push(script);
    } else if (isOption || interpreter.inline?.test(text) || interpreter.module?.test(text)) {
      if (!interpreter.inertFlags?.test(flag)) result.unrecognized.push(word);
      if (interpreter.twoValueFlags?.test(flag)) words.splice(0, 2);
      else if (!joined && interpreter.valueFlags?.test(flag)) words.shift();
      if (interpreter.inline?.test(flag)) result.kind = "inline";
      else if (interpreter.module?.test(flag)) result.kind = "module";
      else {
        if (interpreter.stdin?.test(flag) && result.kind === "script") result.kind = "stdin";
        continue;
      }
      // A shell's `-c` takes no value: the code is the first operand after all options.
      if (interpreter.name === SHELL) continue;
      const code = joined ?? words.shift();
      if (code) result.rest.push(code);
      if (interpreter.byFlagOnly) continue;
      // Except in Python, options may follow the code.
      if (!interpreter.module)
        result.unrecognized.push(...words.slice(0, 1).filter(({ value }) => /^-[^-]|^--./.test(value ?? "")));
      return { ...result, rest: [...result.rest, ...words] };
    } else if (text === interpreter.subcommand && !isAfterSubcommand) isAfterSubcommand = true;
    else if (interpreter.byFlagOnly) {
      if (result.rest.length === 0) result.rest.push(word);
    } else {
      // `uv run pytest` and `uv run python3.12 x.py` name a program, not a file.
      const isProgram =
        isAfterSubcommand && (!/[./]/.test(text) || findInterpreter(text) !== undefined) && text !== ".";
      return { ...result, kind: isProgram ? "command" : result.kind, rest: [word, ...words] };
    }
  }
  return result;
}
