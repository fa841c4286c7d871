import type { Context } from "./context.ts";
import { resolvePath } from "./paths.ts";
import { type Argument, markUncertain, type State, setVariable } from "./state.ts";

/** A program whose operands are another command. */
interface Wrapper {
  /** Flags without a separate value that do not affect which code runs. */
  flags?: RegExp;
  /** Flags that take the next word as their value and do not affect which code runs. */
  valueFlags?: RegExp;
  /** The number of operands before the command. */
  operandCount?: number;
}

const WRAPPERS = new Map<string, Wrapper>([
  ["env", { flags: /^(-i?|--ignore-environment|-u\w+|--unset=\w+)$/, valueFlags: /^(-u|--unset)$/ }],
  ["exec", { valueFlags: /^-a$/ }],
  ["command", { flags: /^-p$/ }],
  ["nohup", {}],
  ["nice", { flags: /^(-n?-?\d+|--adjustment=.*)$/, valueFlags: /^(-n|--adjustment)$/ }],
  ["time", { flags: /^-[pv]$/, valueFlags: /^-[fo]$/ }],
  [
    "timeout",
    {
      flags: /^(-[vfp]|-[sk].+|--(foreground|preserve-status|verbose|signal=.*|kill-after=.*))$/,
      valueFlags: /^(-[sk]|--signal|--kill-after)$/,
      operandCount: 1,
    },
  ],
  ["setsid", { flags: /^(-[cfw]+|--(ctty|fork|wait))$/ }],
  ["stdbuf", { flags: /^(-[ioe].+|--(input|output|error)=.*)$/, valueFlags: /^-[ioe]$/ }],
]);

/** Returns the command that `program` starts and its state, or `undefined` if `program` is not a wrapper. */
export function unwrapCommand(
  program: string,
  args: readonly Argument[],
  initial: State,
  { findings }: Context,
): { words: Argument[]; state: State } | undefined {
  const wrapper = WRAPPERS.get(program);
  if (!wrapper) return undefined;
  if (program === "command" && /^-[vV]$/.test(args[0]?.value ?? "")) return { words: [], state: initial };
  const isEnv = program === "env";
  const words = [...args];
  let state = initial;
  let operandCount = wrapper.operandCount ?? 0;
  for (let word = words.shift(); word; word = words.shift()) {
    const text = word.value ?? word.text;
    const assignedName = isEnv ? /^([^-=][^=]*)=/.exec(text)?.[1] : undefined;
    const directoryFlag = isEnv ? /^(-C|--chdir=?)/.exec(text)?.[0] : undefined;
    if (assignedName && (word.value !== undefined || /^\w+$/.test(assignedName))) {
      const { isUncertain } = word;
      const value = word.value?.slice(assignedName.length + 1);
      state = setVariable(state, assignedName, { value, isUncertain, isIndirect: true, isExported: true });
    } else if (directoryFlag) {
      const target =
        text === directoryFlag ? words.shift() : { ...word, value: word.value?.slice(directoryFlag.length) };
      state = { ...state, directory: resolvePath(target ?? { value: undefined }, initial.directory) };
    } else if (text.startsWith("-")) {
      if (wrapper.valueFlags?.test(text)) words.shift();
      else if (text !== "--" && !wrapper.flags?.test(text))
        findings.addUnpinned(`${program} ${word.text}`, "an option that may change which code runs");
      if (isEnv && /^(-$|-[iu]|--[iu])/.test(text)) state = markUncertain(state, () => true);
    } else if (operandCount-- <= 0) return { words: [word, ...words], state };
  }
  return { words: [], state };
}
