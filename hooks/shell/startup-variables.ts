import type { Context } from "./context.ts";
import { analyzeInterpreterOptions } from "./interpreter-call.ts";
import { findInterpreter } from "./interpreters.ts";
import type { Argument, State } from "./state.ts";

/** Variables that list paths from which a program loads code. */
const SEARCH_PATH =
  /^(PYTHON(PATH|HOME|USERBASE|STARTUP|PYCACHEPREFIX)|NODE_PATH|PERL5?LIB|RUBYLIB|GEM_(HOME|PATH)|LD_(PRELOAD|AUDIT|LIBRARY_PATH)|ZDOTDIR|AWK(LIB)?PATH|PHPRC|PHP_INI_SCAN_DIR|R_PROFILE(_USER)?|GCONV_PATH|HOME)$/;

/** Variables that contain code, or options that load it. */
const CODE_OPTIONS =
  /^(PERL5(OPT|DB)|RUBYOPT|LUA_(INIT|C?PATH).*|BUN_OPTIONS|PYTHON(INSPECT|BREAKPOINT)|PS4|BASH_FUNC_.*)$/;

/** Finds the code that the variables of `state` make a program load at startup. */
export function analyzeStartupVariables(state: State, context: Context): void {
  const { findings } = context;
  // Empty `offsets` record each variable once, regardless of how many programs inherit it.
  const startupContext = { ...context, offsets: [], isIndirect: true };
  for (const [name, { value, isUncertain, isInitial }] of state.variables) {
    if (isInitial || value === "") continue;
    const word: Argument = { value, isUncertain, text: name, offset: -1, at: undefined };
    if (name === "BASH_ENV") {
      // bash expands the value again.
      const path = /[$`~]/.test(value ?? "") ? { ...word, value: undefined } : word;
      findings.addScript(path, { ...startupContext, state });
    } else if (name === "NODE_OPTIONS" && value !== undefined && !/["\\]/.test(value)) {
      const options = value.split(" ").flatMap((option) => (option ? { ...word, value: option, text: option } : []));
      const node = findInterpreter("node");
      if (node) analyzeInterpreterOptions(node, "node", options, state, startupContext);
    } else if (name === "NODE_OPTIONS" || CODE_OPTIONS.test(name)) findings.addUnpinned(name, "it may load code");
    else if (SEARCH_PATH.test(name)) {
      for (const path of value?.split(":") ?? [undefined])
        findings.addReference(
          { ...word, value: path === "" ? "." : path },
          state,
          "code may load from its directories",
        );
    }
  }
}
