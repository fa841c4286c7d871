import type { Source } from "../../schemas/verdict.ts";
import { formatProblem, HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { expandPath } from "../../system/paths.ts";
import { createSecretRedactor } from "../../system/redact.ts";
import { type Declaration, getDeclaredValues, isMod } from "../discovery/declaration.ts";
import { describeSkipCause } from "../dispatch/apply-policy.ts";
import { ConfigMonitor } from "../planning/config-monitor.ts";
import { filterEnvironment } from "../planning/environment.ts";
import { planRun } from "../planning/plan.ts";
import { prepareRun } from "../planning/prepare-run.ts";
import { refreshWorkspace } from "../planning/workspace.ts";
import { type AttachedProcess, spawnAttached } from "../sandbox/attach.ts";
import { resolveAllServers } from "../session/listing.ts";
import {
  getEffectiveVersion,
  persistPolicyApproval,
  type ResolvedServer,
  resolveHook,
} from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import { describeEmptyVariables, expandValues, expandVariables, getAccessibleVariables } from "./mcp-variables.ts";

/** An MCP server from the user's config, a plugin or the project, or an error in a server declaration. */
export type DeclaredServer = ParsedServer | { problem: string };

type ParsedServer = {
  name: string;
  id: string;
  source: Source;
  file: string;
  /** The reason the server is skipped, with the command that fixes the cause. */
  skipped?: string;
  toolFilter?: Declaration["toolFilter"];
} & (
  | { transport: "http"; url: string; headers: Record<string, string> }
  /** The server receives `excludedVariables` only if its entry sets them, even when unsandboxed. */
  | { transport: "stdio"; start(excludedVariables?: readonly string[]): Promise<RunningServer> }
);

export interface RunningServer extends AttachedProcess {
  /** Redacts the values of the server's granted variables in `text`. */
  mask(text: string): string;
  /**
   * Marks the start of a call. Agent config created earlier is not attributed to the server, since the user may have
   * created it.
   */
  watch(): void;
  /** Describes the config that appeared since the last `watch` or since startup, where the sandbox cannot refuse it. */
  planted(): string[];
}

/** Lists the servers in overlay order: the user's, the project's, then the plugins'. */
export function listServers(session: HookSession): DeclaredServer[] {
  const resolvedServers = resolveAllServers(session).filter(({ declaration }) => !isMod(declaration.definition));
  const servers = resolvedServers.map((hook): ParsedServer => {
    const { id, source, file, toolFilter } = hook.declaration;
    const { name, transport } = getEffectiveVersion(hook).definition;
    const metadata = { name, id, source, file, toolFilter, ...(hook.skip && { skipped: formatSkipMessage(hook) }) };
    if (transport.type === "stdio")
      return {
        ...metadata,
        transport: "stdio",
        start: (excludedVariables = []) => startServer(session, hook, excludedVariables),
      };
    const variables = hook.skip ? {} : getAccessibleVariables(session, hook);
    return {
      ...metadata,
      transport: "http",
      url: expandVariables(transport.url, variables),
      headers: expandValues(transport.headers, variables),
    };
  });
  const problems = session
    .getConfig()
    .discovery.problems.filter(({ code, file }) => code === "server-invalid" || file.endsWith("/.mcp.json"));
  const warnings = resolvedServers.flatMap((hook) =>
    hook.skip ? [] : [...describeEmptyVariables(session, hook), ...describeIgnoredKeys(hook)],
  );
  return [...servers, ...[...problems.map(formatProblem), ...warnings].map((problem) => ({ problem }))];
}

async function startServer(
  session: HookSession,
  { declaration }: ResolvedServer,
  excludedVariables: readonly string[],
): Promise<RunningServer> {
  // Resolve `declaration` again, because its approval may have been revoked since `listServers`.
  const snapshot = session.getSnapshot();
  const hook = persistPolicyApproval(session, snapshot, resolveHook(session, declaration));
  if (hook.skip) throw new HookcellError("server-skipped", formatSkipMessage(hook), "");
  await refreshWorkspace(snapshot, { cwd: undefined, masks: hook.policy.mask, isLongLived: true });
  const { spec, secrets } = prepareRun(snapshot, planRun(snapshot, hook, { payload: {}, cwd: undefined }));
  const variables = getAccessibleVariables(session, hook);
  const declared = Object.keys(getDeclaredValues(getEffectiveVersion(hook).definition)).map(
    (name): [string, string] => [name, spec.env[name] ?? ""],
  );
  const [program = "", ...args] = spec.argv;
  const env = expandValues(Object.fromEntries(declared), variables);
  const cwd =
    env.PWD && declaration.source !== "project" ? expandPath(env.PWD, session.places.home, spec.cwd) : spec.cwd;
  const monitor = new ConfigMonitor(snapshot, spec);
  const attached = await spawnAttached(
    {
      ...spec,
      // An approval pins the literal program path, so variables in `program` are expanded only for a user's server.
      argv: [
        declaration.source === "user" ? expandVariables(program, variables) : program,
        ...args.map((word) => expandVariables(word, variables)),
      ],
      env: {
        ...filterEnvironment(spec.env, (name) => !excludedVariables.includes(name)),
        ...secrets,
        ...env,
        PWD: cwd,
      },
      cwd,
    },
    monitor.start,
  );
  return {
    ...attached,
    mask: createSecretRedactor(secrets),
    watch: () => monitor.restart(),
    planted: () => [monitor.describeChanges() ?? []].flat(),
    stop: () => attached.stop().then(() => void monitor.finish()),
  };
}

function formatSkipMessage(hook: ResolvedServer): string {
  return `The MCP server "${hook.declaration.definition.name}" ${describeSkipCause(hook)}`;
}

function describeIgnoredKeys({ declaration: { definition, ignoredKeys = [] } }: ResolvedServer): string[] {
  if (ignoredKeys.length === 0) return [];
  return [escapeLine(`The MCP server "${definition.name}" has keys that hookcell ignores: ${ignoredKeys.join(", ")}.`)];
}
