import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { isMachineReport } from "../../../schemas/generated/report.js";
import { parseWithSchema } from "../../../schemas/validate.ts";
import { getErrorMessage, HookcellError, isRecord } from "../../../system/errors.ts";
import { tryStat } from "../../../system/stat.ts";
import { readJsonFile } from "../files.ts";
import { extractReport, type ReportExtract } from "./extract.ts";

export interface RejectedFile {
  file: string;
  message: string;
}

const ERROR_FIELDS = { code: "report-invalid", hint: "" } as const;

/** Reads the reports in `paths`, each a file or a directory. Only each report's extract stays in memory. */
export function readReports(paths: readonly string[]): { extracts: ReportExtract[]; rejected: RejectedFile[] } {
  const extracts: ReportExtract[] = [];
  const rejected: RejectedFile[] = [];
  for (const file of paths.flatMap(listReportFiles)) {
    try {
      const content = readJsonFile(file, ERROR_FIELDS);
      // An earlier merge may have written its output among its inputs.
      if (isRecord(content) && "hookcellFleetReport" in content) {
        if (!paths.includes(file)) continue;
        throw new HookcellError("report-invalid", `${file} is a merged report, not the report of a machine.`, "");
      }
      const report = parseWithSchema(isMachineReport, content, { ...ERROR_FIELDS, subject: `The report ${file}` });
      extracts.push(extractReport(report, file));
    } catch (error) {
      if (!(error instanceof HookcellError)) throw error;
      rejected.push({ file, message: error.message });
    }
  }
  return { extracts, rejected };
}

function listReportFiles(path: string): string[] {
  if (!tryStat(path, statSync)?.isDirectory()) return [path];
  try {
    return readdirSync(path, { withFileTypes: true })
      .flatMap((entry) => {
        const child = join(path, entry.name);
        if (entry.isDirectory()) return listReportFiles(child);
        // Reading a FIFO would block. A dangling link is kept, so that it is reported.
        return /\.json$/i.test(entry.name) && tryStat(child, statSync)?.isFile() !== false ? child : [];
      })
      .sort();
  } catch (error) {
    if (error instanceof HookcellError) throw error;
    throw new HookcellError("report-invalid", `${path} cannot be listed: ${getErrorMessage(error)}.`, "");
  }
}
