import { relative } from "node:path";
import { pathToFileURL } from "node:url";
import type { CheckResult } from "../../hooks/tools/check/check.ts";
import { RULES } from "../../hooks/tools/check/rules.ts";
import manifest from "../../package.json" with { type: "json" };
import { isWithin } from "../../system/paths.ts";
import { formatFindingMessage } from "./text.ts";

/** Builds a SARIF 2.1.0 log. Paths are relative to `root`, since code hosts resolve them from the repository root. */
export function createSarifLog({ problems }: CheckResult, root: string): object {
  const names = Object.keys(RULES);
  const rules = Object.entries(RULES).map(([id, { severity, description }]) => ({
    id,
    shortDescription: { text: description },
    defaultConfiguration: { level: severity },
  }));
  const results = problems.map((finding) => {
    const { code, severity, file, line, column } = finding;
    const artifactLocation = isWithin(file, root)
      ? { uri: relative(root, file).split("/").map(encodeURIComponent).join("/"), uriBaseId: "SRCROOT" }
      : { uri: pathToFileURL(file).href };
    return {
      ruleId: code,
      ruleIndex: names.indexOf(code),
      level: severity,
      // Escape brackets and braces, which SARIF parses as links and placeholders.
      message: {
        text: formatFindingMessage(finding)
          .replace(/[[\]]/g, "\\$&")
          .replace(/\{\d+\}/g, "{$&}"),
      },
      locations: [
        { physicalLocation: { artifactLocation, region: { startLine: line ?? 1, startColumn: column ?? 1 } } },
      ],
    };
  });
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "hookcell", version: manifest.version, rules } },
        originalUriBaseIds: { SRCROOT: { uri: pathToFileURL(`${root}/`).href } },
        columnKind: "utf16CodeUnits",
        results,
      },
    ],
  };
}
