import { readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Baseline, isBaseline } from "../../schemas/generated/report.js";
import { parseWithSchema } from "../../schemas/validate.ts";
import type { ErrorCode } from "../../system/error-codes.ts";
import { getErrorCode, getErrorMessage, HookcellError } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import { resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";

/** Output paths of the HTML page and the JSON report. */
export interface ReportDestination {
  page?: string;
  json?: string;
}

/** The property that identifies a machine's report or a merged one. */
type FormatKey = "hookcellReport" | "hookcellFleetReport";

const ENCODINGS_BY_BOM = new Map([
  ["fffe", "utf-16le"],
  ["feff", "utf-16be"],
]);

/**
 * An `outputPath` that ends in `.json` selects JSON only. Any other path selects the HTML page and a sibling
 * `NAME.json`. That implicit file may overwrite only a previous report, and never `baselinePath`, because a second
 * comparison would then find no increase in access.
 */
export function resolveDestination(outputPath: string, formatKey: FormatKey, baselinePath?: string): ReportDestination {
  const parentStats = tryStat(dirname(resolve(outputPath)), statSync);
  if (!parentStats?.isDirectory() || tryStat(outputPath, statSync)?.isDirectory())
    throw new HookcellError(
      "report-unwritable",
      `${outputPath} is a directory, or its parent directory does not exist.`,
      "Set --out to a file path in an existing directory.",
    );
  if (/\.json$/i.test(outputPath)) {
    const isInput = formatKey === "hookcellFleetReport" && tryStat(outputPath, statSync)?.isFile();
    if (!isInput || !containsReport(outputPath, "hookcellReport")) return { json: outputPath };
    const message = `The merged report would replace ${outputPath}, which is a machine's report.`;
    throw new HookcellError("report-unwritable", message, "Nothing was written. Set --out to a different path.");
  }
  const json = `${outputPath.replace(/\.html?$/i, "")}.json`;
  const isBaselineFile =
    baselinePath !== undefined && resolveRealPath(resolve(baselinePath)) === resolveRealPath(resolve(json));
  if (isBaselineFile || tryStat(outputPath, statSync)?.isFile() === false) return { page: outputPath };
  if (tryStat(json, statSync)?.size && !containsReport(json, formatKey)) {
    const message = `The report's JSON would replace ${json}, which is not a report of the same kind.`;
    throw new HookcellError("report-unwritable", message, "Nothing was written. Set --out to a different path.");
  }
  return { page: outputPath, json };
}

export function readBaseline(file: string): Baseline {
  const errorFields = {
    code: "baseline-invalid",
    hint: "Set --against to a JSON file that `hookcell report` wrote.",
  } as const;
  return parseWithSchema(isBaseline, readJsonFile(file, errorFields), {
    ...errorFields,
    subject: `The report ${file}`,
  });
}

/** Parses `file` as UTF-8, or as UTF-16 if it has that BOM, which PowerShell's redirection writes. */
export function readJsonFile(file: string, { code, hint }: { code: ErrorCode; hint: string }): unknown {
  let text = "";
  try {
    const bytes = readFileSync(file);
    text = new TextDecoder(ENCODINGS_BY_BOM.get(bytes.toString("hex", 0, 2))).decode(bytes);
    return JSON.parse(text);
  } catch (error) {
    const cause = getErrorCode(error)
      ? `cannot be read: ${getErrorMessage(error)}`
      : /^\s*(\{|$)/.test(text)
        ? "is truncated or corrupt: it is not complete JSON"
        : "is not JSON";
    throw new HookcellError(code, `${file} ${cause}.`, hint);
  }
}

function containsReport(file: string, formatKey: FormatKey): boolean {
  try {
    return getNestedValue(readJsonFile(file, { code: "report-invalid", hint: "" }), [formatKey]) !== undefined;
  } catch {
    return false;
  }
}

/** Creates `file` with mode 0600, because a report quotes commands, code and reasons. */
export function writeReportFile(file: string, text: string): void {
  try {
    writeFileSync(file, text, { mode: 0o600 });
  } catch (error) {
    throw new HookcellError("report-unwritable", `${file} cannot be written: ${getErrorMessage(error)}.`, "");
  }
}
