import { sha256 } from "../../system/hash.ts";
import type { AnyDeclaration, AnyDefinition } from "../discovery/declaration.ts";
import { flattenDefinition } from "../discovery/flat-definition.ts";
import type { CodeManifest } from "./code.ts";

/** Serializes the fields of `definition` that an approval covers. */
export function serializeDefinition(definition: AnyDefinition): string {
  return JSON.stringify(flattenDefinition(definition));
}

/**
 * Computes the digest of a hook. `code` is `undefined` if the hook is removed or its code is unreadable. The project's
 * path is not an input, so one digest identifies the same hook on every machine.
 */
export function computeDigest(declaration: AnyDeclaration, code: CodeManifest | undefined): string {
  const { source, plugin, definition, digestOverrides } = declaration;
  const pinnedCode = code && [
    code.pins.map(({ path, hash }) => [path, hash]),
    code.scripts.map(({ path, missing }) => [path, missing]),
  ];
  const fields = [
    JSON.stringify(source),
    JSON.stringify(plugin?.name ?? null),
    JSON.stringify({ ...flattenDefinition(definition), ...digestOverrides }),
    JSON.stringify(pinnedCode ?? null),
  ];
  return `sha256:${sha256(`[${fields.join(",")}]`)}`;
}
