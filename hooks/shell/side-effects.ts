import type { ParsedScript, SyntaxNode } from "unbash";

/** The side effects of evaluating syntax nodes. */
export interface SideEffects {
  /** The outermost command and process substitutions. */
  scripts: ParsedScript[];
  /** Variables that arithmetic may assign. */
  assignedNames: string[];
  /** Variables that `${name:=value}` assigns if they are empty. */
  defaultedNames: string[];
  /** Variables that `local`, `declare` or `typeset` declares. */
  declaredNames: string[];
  /** Expansions that the analysis cannot follow. */
  unsupported: string[];
  writesFiles: boolean;
}

const cachedEffects = new WeakMap<object, SideEffects>();

/** `nodes` is a syntax node or an array of them. The result is cached, since a node is visited once in each state. */
export function findSideEffects(nodes: object): SideEffects {
  return cachedEffects.getOrInsertComputed(nodes, computeSideEffects);
}

function computeSideEffects(nodes: object): SideEffects {
  const effects: SideEffects = {
    scripts: [],
    assignedNames: [],
    defaultedNames: [],
    declaredNames: [],
    unsupported: [],
    writesFiles: false,
  };
  // The tree computes some fields lazily, and serialization is the one traversal that visits them all.
  JSON.stringify(nodes, function (key, plain) {
    const node: SyntaxNode | undefined = this[key];
    if (node?.type === "Script") {
      effects.scripts.push(node);
      return undefined;
    }
    if (node?.type) recordSideEffects(node, effects);
    return plain;
  });
  return effects;
}

function recordSideEffects(node: SyntaxNode, effects: SideEffects): void {
  switch (node.type) {
    case "ArithmeticWord":
      effects.assignedNames.push(...(node.value.match(/[A-Za-z_]\w*/g) ?? []));
      break;
    case "ParameterExpansion":
      if (node.operation?.type === "Default" && node.operation.operator.endsWith("="))
        effects.defaultedNames.push(node.parameter);
      if (node.operation?.type === "Unknown" || node.text.endsWith("@P}")) effects.unsupported.push(node.text);
      break;
    case "CommandExpansion":
    case "ProcessSubstitution":
    case "ArithmeticCommandExpansion":
      // `${ command; }` runs in the current shell.
      if (!node.script || node.text.startsWith("${")) effects.unsupported.push(node.text);
      break;
    case "Redirect":
      effects.writesFiles ||= node.operator.includes(">") && !/^(\/dev\/\w+|\d|-)$/.test(node.target?.text ?? "");
      break;
    case "Command":
      if (/^(local|declare|typeset)$/.test(node.name?.value ?? ""))
        effects.declaredNames.push(...node.args.map((word) => (word.type === "Word" ? word.value : word.name)));
      break;
  }
}
