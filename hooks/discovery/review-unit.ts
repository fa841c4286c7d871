import { escapeLine } from "../../system/escape.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { type AnyDeclaration, formatHookSelector } from "./declaration.ts";

/** Returns the path of the review unit of `declaration`: its plugin's root, or else its config file. */
export function getUnitPath({ plugin, file }: AnyDeclaration): string {
  return plugin?.root ?? file;
}

/** Names the review unit of `declaration`, in one escaped line. */
export function formatUnitLabel({ plugin, file }: AnyDeclaration): string {
  return plugin ? `plugin ${escapeLine(plugin.name, 60)}` : escapeLine(file);
}

/** Formats the arguments that select the review unit of `declaration` in commands such as `hookcell trust`. */
export function formatUnitSelector(declaration: AnyDeclaration): string {
  const name = declaration.plugin?.name ?? "";
  // A plugin chooses its own name, which must not be parsed as a flag or as another hook's id.
  const isUnambiguous = /^\w[\w.-]{0,59}$/.test(name) && !/^[0-9a-f]{4,12}$/.test(name);
  const id = isUnambiguous ? name : quoteShellWord(getUnitPath(declaration));
  return escapeLine(formatHookSelector({ ...declaration, id }));
}
