import { type InstallRecord, isInstallRecord } from "../../schemas/generated/install.js";
import { type FileEdit, readTextFile } from "./files.ts";
import { parseJsonc } from "./settings.ts";

/** Returns `undefined` for an invalid record, because `uninstall` can edit the files without one. */
export function readRecord(path: string): InstallRecord | undefined {
  const record = parseJsonc(readTextFile(path));
  return isInstallRecord(record) ? record : undefined;
}

/** The mode is 0o600 because `record` contains settings, which can include secrets. */
export function createRecordEdit(path: string, record: InstallRecord | undefined): FileEdit {
  return {
    path,
    before: readTextFile(path),
    after: record ? `${JSON.stringify(record, null, 2)}\n` : null,
    mode: 0o600,
  };
}
