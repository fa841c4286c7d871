import { readFileSync } from "node:fs";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { GRANTS, resolveGrants } from "../../policies/grants.ts";
import { DEFAULTS, findUnknownKeys } from "../../policies/policy.ts";
import { PolicyFile } from "../../schemas/definitions/policy.ts";
import { isPolicyFile } from "../../schemas/generated/policy.js";
import { SOURCES } from "../../schemas/verdict.ts";
import { ROOT } from "../support/environment.ts";
import { runGuide } from "../support/guide.ts";
import { readPage, readTableRows } from "../support/pages.ts";

test("the policy reference lists every key of the schema, with its default, values and bounds", () => {
  const listKeys = ({ properties }, prefix = "") =>
    Object.entries(properties).flatMap(([key, schema]) =>
      schema.properties ? listKeys(schema, `${key}.`) : [[prefix + key, schema]],
    );
  const rows = { ...readTableRows("reference/policy", "Settings"), ...readTableRows("reference/policy", "Lists") };
  expect(Object.keys(rows).sort()).toEqual(
    listKeys(PolicyFile)
      .map(([key]) => key)
      .sort(),
  );

  for (const [key, schema] of listKeys(PolicyFile)) {
    const [defaultValue, values] = rows[key];
    expect(key in DEFAULTS, key).toBe(schema.type !== "array");
    expect(defaultValue, key).toBe(schema.type === "array" ? "empty" : (JSON.stringify(DEFAULTS[key]) ?? "unset"));
    if (schema.enum) expect(JSON.parse(`[${values}]`).sort(), key).toEqual(schema.enum.toSorted());
    const bounds = [schema.minimum, schema.exclusiveMinimum, schema.maximum].filter((bound) => bound !== undefined);
    expect(values.match(/\d+/g)?.map(Number) ?? [], key).toEqual(bounds);
  }
});

test("the policy reference lists every grant, with the sources that have it by default", () => {
  const listDefaultSources = (grant) =>
    SOURCES.filter((source) => resolveGrants(source, [], []).includes(grant)).join(", ");
  expect(readTableRows("reference/policy", "Forbidding grants")).toEqual(
    Object.fromEntries(Object.entries(GRANTS).map(([grant, meaning]) => [grant, [meaning, listDefaultSources(grant)]])),
  );
});

test("the presets, and the policies in the docs, are valid", () => {
  const examples = ["guides/operators", "reference/policy", "reference/log", "reference/audit"].flatMap((name) =>
    readPage(name).match(/(?<=```toml\n).*?(?=```)/gs),
  );
  const presets = ["managed-only", "strict", "fail-open"].map((name) =>
    readFileSync(`${ROOT}/policies/presets/${name}.toml`, "utf8"),
  );
  for (const text of [...examples, ...presets]) {
    expect(isPolicyFile(parse(text)), text).toBe(true);
    expect(findUnknownKeys(parse(text)), text).toEqual([]);
  }
});

test("the log reference lists every option, and its commands run", async () => {
  const { fixture } = await runGuide("docs/reference/log.md");
  const extractFlags = (text) => text.match(/--[a-z]+/g).sort();
  const help = (await fixture.cli(["log", "--help"])).stdout;
  expect(extractFlags(Object.keys(readTableRows("reference/log", "Options")).join(" "))).toEqual(extractFlags(help));
});
