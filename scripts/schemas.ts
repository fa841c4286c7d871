import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { Ajv } from "ajv";
import standalone from "ajv/dist/standalone/index.js";
import { IsSchema, type TSchema } from "typebox";
import { buildEventSchemas } from "./reference.ts";

/**
 * For each schema `Name` that `schemas/definitions/FILE.ts` exports, writes the validator `isName` to
 * `schemas/generated/FILE.js` and the JSON Schema to `dist/schemas`. So neither ajv nor typebox loads at run time.
 */
export async function compileSchemas(): Promise<void> {
  rmSync("schemas/generated", { recursive: true, force: true });
  for (const directory of ["schemas/generated", "dist/schemas/events"]) mkdirSync(directory, { recursive: true });

  for (const file of readdirSync("schemas/definitions")) {
    const module: Record<string, unknown> = await import(`../schemas/definitions/${file}`);
    const schemas = Object.entries(module).filter(
      (entry): entry is [string, TSchema] => /^[A-Z][a-z]/.test(entry[0]) && IsSchema(entry[1]),
    );
    writeValidators(file.replace(/\.ts$/, ""), schemas);
    for (const [name, schema] of schemas) writeJsonSchema(name, schema);
  }
  for (const [name, schema] of buildEventSchemas()) writeJsonSchema(`events/${name}`, schema);
}

function writeValidators(file: string, schemas: [string, TSchema][]): void {
  const ajv = new Ajv({
    code: { source: true, esm: true },
    allErrors: true,
    allowUnionTypes: true,
    unicode: false,
    logger: false,
  });
  for (const [name, schema] of schemas) ajv.addSchema(schema, name);
  const code = standalone.default(ajv, Object.fromEntries(schemas.map(([name]) => [`is${name}`, name])));
  if (code.includes("require(")) throw new Error(`A schema in ${file}.ts uses a keyword that needs ajv at run time.`);
  writeFileSync(`schemas/generated/${file}.js`, code);
  writeFileSync(
    `schemas/generated/${file}.d.ts`,
    [
      'import type { Static } from "typebox";',
      `import type * as definitions from "../definitions/${file}.ts";`,
      'import type { Validator } from "../validate.ts";',
      ...schemas.flatMap(([name]) => [
        `export type ${name} = Static<typeof definitions.${name}>;`,
        `export declare const is${name}: Validator<${name}>;`,
      ]),
    ].join("\n"),
  );
}

function writeJsonSchema(name: string, schema: TSchema): void {
  const document = { $schema: "http://json-schema.org/draft-07/schema#", ...schema };
  writeFileSync(`dist/schemas/${name}.json`, `${JSON.stringify(document, null, 2)}\n`);
}
