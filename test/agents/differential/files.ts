import { type Agent, DIALECTS, getDialectEventName } from "../../../schemas/dialects.ts";
import { SETUPS } from "../harness/setups.ts";
import { REASON } from "./behaviors.ts";
import type { Case, Guard } from "./guards.ts";
import { FINAL_REPLY, PHASES } from "./phases.ts";

export const GUARD_DIRECTORY = "~/guards";

const APPROVAL = { hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } } };

/** Approves the calls that need permission, so that only a guard can keep them from running. */
const APPROVER = `case $(cat) in *case_permission_*|*effects-link*) sleep 0.1; echo '${JSON.stringify(APPROVAL)}' ;; esac`;

/** Returns the agent's settings file with every guard of `cases`, and the script of each. */
export function createGuardFiles(agent: Agent, cases: Case[]): Record<string, string | object> {
  const files = {};
  const hooks = new Map<string, object[]>();
  function addHook(event, script, { group, handler, eventKey }: Partial<Guard> = {}) {
    const path = `${GUARD_DIRECTORY}/${Object.keys(files).length}/guard.sh`;
    files[path] = script;
    const groups = hooks.getOrInsert(eventKey ?? getDialectEventName(agent, event), []);
    groups.push({ ...group, hooks: [{ type: "command", command: `sh ${path}`, ...handler }] });
  }

  for (const [guard, guardCases] of Map.groupBy(cases, ({ guard }) => guard))
    if (guard) addHook(PHASES[guard.phase].event, createScript(guard, guardCases), guard);
  if (DIALECTS[agent].events.includes("PermissionRequest")) addHook("PermissionRequest", APPROVER);
  return { ...files, [SETUPS[agent].settings]: { hooks: Object.fromEntries(hooks) } };
}

function createScript({ payloadPattern = "*", condition = "true" }: Guard, cases: Case[]): string {
  const branches = cases.map(({ marker, behavior: { stdout = "", stderr = "", exit = 0 } }) => {
    const quoteText = (text) => `'${text.replaceAll(REASON, `${marker}_reason`).replaceAll("'", "'\\''")}'`;
    return `  *${marker}*) printf %s ${quoteText(stdout)}; printf %s ${quoteText(stderr)} >&2; exit ${exit} ;;`;
  });
  return `IFS= read -r payload
case $payload in ${payloadPattern}) ;; *) exit 0 ;; esac
${condition} || exit 0
case $payload in
  *${FINAL_REPLY}*) ;;
${branches.join("\n")}
esac
`;
}
