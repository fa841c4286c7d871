import { cpSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import { isCovered, parseGrant } from "../../../policies/grant-coverage.ts";
import { getGrantValues } from "../../../policies/grants.ts";
import type { Denial } from "../../../schemas/verdict.ts";
import { expandPath, isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { type AccessRule, isHostPathVisible, isWritable } from "../../sandbox/access.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";

/** Limits on the copy of one path that a `write:` grant names. Files beyond them are missing from the copy. */
const MAX_COPY_BYTES = 32 * 1024 * 1024;
const MAX_COPY_ENTRIES = 2000;

/** Replaces the grants of one hook with access that has no effect outside `trialDirectory`. */
export class TrialAccess {
  /** The grants to plan the run with. */
  readonly plannedGrants: string[];
  readonly #context: ProjectContext;
  readonly #realStateDirectory: string;
  readonly #trialDirectory: string;
  readonly #heldGrants: string[];
  /** The grants that the run has, or gets a writable copy for. */
  readonly #simulatedGrants: string[];

  constructor(
    context: ProjectContext,
    realStateDirectory: string,
    trialDirectory: string,
    grants: readonly string[],
    isOwnCode: boolean,
  ) {
    this.#context = context;
    this.#realStateDirectory = realStateDirectory;
    this.#trialDirectory = trialDirectory;
    this.#heldGrants = grants.map((grant) => this.#expandGrant(grant));
    const simulatedKinds = [
      ...(isWithin(context.project.root, trialDirectory) ? ["project-write", "git-write"] : []),
      ...(isOwnCode ? ["read", "write"] : []),
    ];
    this.#simulatedGrants = this.#heldGrants.filter((grant) => simulatedKinds.includes(parseGrant(grant)[0]));
    // Planning a `write:` grant would create its path.
    this.plannedGrants = this.#simulatedGrants.map((grant) => grant.replace(/^write:/, "read:"));
  }

  readonly transformSpec = (spec: SandboxSpec): SandboxSpec => {
    const access = [
      ...spec.access.map((rule) => this.#makeReadOnly(rule)),
      ...getGrantValues(this.#simulatedGrants, "write").map((path) => this.#createWritableCopy(path)),
    ];
    const statePath = this.#realStateDirectory;
    if (tryStat(statePath) && isHostPathVisible(statePath, access)) access.push({ kind: "deny", path: statePath });
    return { ...spec, access, observe: true };
  };

  /** Separates the distinct `denials` that a real run would get from those that only the trial caused. */
  partitionDenials(denials: readonly Denial[]): { denials: Denial[]; untestedGrants: string[] } {
    const isAllowedBy = ({ operation, target, grant }: Denial, grants: readonly string[]): boolean =>
      [grant ?? [], `${operation}:${target}`].flat().some((needed) => isCovered(this.#expandGrant(needed), grants));
    const distinct = [...new Map(denials.map((denial) => [JSON.stringify(denial), denial])).values()].filter(
      (denial) => !isAllowedBy(denial, this.#simulatedGrants) && !denial.grant?.includes(this.#trialDirectory),
    );
    const untested = distinct.filter((denial) => isAllowedBy(denial, this.#heldGrants));
    return {
      denials: distinct.filter((denial) => !untested.includes(denial)),
      untestedGrants: [...new Set(untested.map(({ operation, target, grant }) => grant ?? `${operation}:${target}`))],
    };
  }

  #expandGrant(grant: string): string {
    const [kind, value] = parseGrant(grant);
    const { places, project } = this.#context;
    return value && (kind === "read" || kind === "write")
      ? `${kind}:${expandPath(value, places.home, project.root)}`
      : grant;
  }

  /** Keeps `rule` writable only if it stores its data in the trial's directory. */
  #makeReadOnly(rule: AccessRule): AccessRule {
    if (!isWritable(rule) || isWithin(rule.source ?? rule.path, this.#trialDirectory)) return rule;
    const { path, source } = rule;
    return source === undefined ? { kind: "read", path } : { kind: "alias", path, source, writable: false };
  }

  #createWritableCopy(path: string): AccessRule {
    const source = join(mkdtempSync(join(this.#trialDirectory, "copy-")), "content");
    const realPath = resolveRealPath(path);
    let [byteCount, entryCount] = [0, 0];
    const isCopied = (entry: string): boolean => {
      const stats = tryStat(entry);
      if (!stats || isWithin(entry, this.#realStateDirectory) || isWithin(entry, this.#trialDirectory)) return false;
      byteCount += stats.size;
      const isCopyable = stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
      return isCopyable && byteCount <= MAX_COPY_BYTES && ++entryCount <= MAX_COPY_ENTRIES;
    };
    if (tryStat(realPath)) cpSync(realPath, source, { recursive: true, verbatimSymlinks: true, filter: isCopied });
    if (tryStat(realPath)?.isDirectory() ?? !extname(path)) mkdirSync(source, { recursive: true });
    else writeFileSync(source, "", { flag: "a" });
    return { kind: "private", path, source };
  }
}
