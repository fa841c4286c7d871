import { basename, dirname, join } from "node:path";
import { isWithin } from "../system/paths.ts";
import { collectFromAgents } from "./index.ts";

// All paths are relative to HOME. hookcell suggests no grant for a credential path or a shared directory, but the user
// can still grant one.

const CREDENTIALS =
  /^(\.(ssh|aws|azure|gnupg|kube|docker|password-store|netrc|npmrc|pypirc|pgpass|vault-token|git-credentials|\w*_history|(ba|z)shrc|(bash_|z)?profile|zshenv)|\.config\/(gh|gcloud|op|hookcell)|\.local\/(share\/keyrings|state\/hookcell))(\/|$)|(^|\/)(\.?credentials(\.\w+)?|oauth_creds\.json|\.env|id_(rsa|ed25519|ecdsa))$/;

const AGENT_DIRECTORIES = collectFromAgents(({ userDirectory }) => userDirectory.defaultPath);
const AGENT_CREDENTIALS = collectFromAgents(({ userDirectory, credentialPaths, protectedPaths }) => [
  ...credentialPaths.userEntries.map((name) => join(userDirectory.defaultPath, name)),
  ...protectedPaths.inHome,
]);
const SENSITIVE_AGENT_PATHS = collectFromAgents(({ userDirectory, credentialPaths }) =>
  credentialPaths.sensitiveEntries.map((name) => join(userDirectory.defaultPath, name)),
);

/** In any agent's directory: settings, which can hold API keys, and the data of every conversation or plugin. */
const SENSITIVE_ENTRY =
  /^(settings(\.local)?\.json|config\.toml|history\.jsonl|projects(\/.*)?|tmp|extensions|plugins(\/(cache|data|marketplaces))?)$/;

/** The config of coding agents that have no `AgentDefinition`. */
const OTHER_AGENT_CONFIG = /^\.(cursor|(config|local\/share)\/opencode)(\/(mcp-)?(config|mcp)\.json)?$/;

/** Whether `path` contains credentials or conversation history, which a guard references only to protect them. */
export function isCredentialPath(path: string): boolean {
  return (
    CREDENTIALS.test(path) ||
    OTHER_AGENT_CONFIG.test(path) ||
    SENSITIVE_AGENT_PATHS.includes(path) ||
    AGENT_CREDENTIALS.some((credential) => isWithin(path, credential)) ||
    AGENT_DIRECTORIES.some(
      (directory) => isWithin(path, directory) && SENSITIVE_ENTRY.test(path.slice(directory.length + 1)),
    )
  );
}

/** Whether `path` is an agent's JSON settings, which are a credential only if the user has put one there. */
export function isAgentSettings(path: string): boolean {
  return AGENT_DIRECTORIES.includes(dirname(path)) && /^settings(\.local)?\.json$/.test(basename(path));
}

/** Whether `path` is a directory shared by many programs, of which a hook needs at most a subdirectory. */
export function isSharedDirectory(path: string): boolean {
  return AGENT_DIRECTORIES.includes(path) || /^(|\.(config|cache|local(\/(share|state))?))$/.test(path);
}
