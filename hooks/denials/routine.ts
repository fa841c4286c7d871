import { PACKAGE_PATHS } from "../planning/autoload-paths.ts";

// What programs attempt on their own, whatever the hook asked of them.

/** Kernel file systems, devices, hookcell's own files, and the directories in which libc looks up daemons and caches. */
export const SYSTEM_RUNTIME_PATH =
  /^\/((proc|sys|dev|run|var\/(run|cache|db|lib\/(sss|dbus|systemd)))(\/|$)(?!media\/|secrets\/)|etc\/(g?shadow|ssh|ssl\/private))/;

/** The directories that every Linux system has, so that their metadata tells a run nothing. */
export const STANDARD_DIRECTORY = /^\/(boot|home|media|mnt|root|srv|var(\/(lib|log|spool|tmp))?)$/;

/** Caches, and directories for scratch files, at any depth. */
export const CACHE_PATH =
  /\/(__pycache__|\.(cache|(ruff|pytest|mypy)_cache|eslintcache|hypothesis|vite(-temp)?)|node-compile-cache)(\/|$)|\.tsbuildinfo$/;

/** The start-up files of shells and common tools, relative to HOME. */
const TOOL_CONFIG =
  /^(\.((ba|z|k)shrc|(bash_|z)?profile|(bash_|z)log(in|out)|bash_aliases|zshenv|inputrc|terminfo|jq|(curl|wget|sqlite|gem|yarn|ripgrep)rc|yarnrc\.yml|bunfig\.toml|pydistutils\.cfg|pip|gitconfig|gitignore(_global)?|gitattributes|locale?\.conf)|\.config\/(git|pip|pnpm|npm|go|curlrc|configstore))(\/|$)/;

/** The config files that can hold credentials, each with the names of the programs that load it whenever they start. */
export const CONFIG_OWNERS: readonly (readonly [config: RegExp, programs: RegExp])[] = [
  [/(\.git\/.*config(\.worktree)?|gitconfig|\.gitmodules|\.lfsconfig)$/, /^(git(-lfs)?|gh|cargo|uvx?)$/],
  [/(npmrc|yarnrc(\.yml)?|bunfig\.toml)$/, /^(p?np[mx]|yarn|bunx?|corepack|deno)$/],
  [/(pip\.(conf|ini)|uv\.toml|condarc)$/, /^(pip[\d.x]*|uvx?|conda|(micro)?mamba)$/],
  [/(gemrc|\.bundle\/config)$/, /^(gem|bundler?)$/],
  [/\.cargo\/config(\.toml)?$/, /^cargo$/],
  [/(gradle\.properties|settings\.xml)$/, /^java$/],
  [/nuget\.config$/i, /^dotnet$/],
];

/** The records that a version manager's shim updates whenever it starts, relative to HOME. */
const TOOL_RECORDS = /^\.local\/state\/mise\/tracked-/;

const PACKAGE_DIRECTORIES = PACKAGE_PATHS.map((name) => name.replace(/\/?$/, "/")).filter(
  (name) => name !== ".local/bin/",
);

/** The names that git, interpreters and package managers search for in each ancestor of a script or working directory. */
const ANCESTOR_LOOKUP =
  /\/(\.git|node_modules|\.venv|\.cargo)(\/|$)|\/(\.(git|rg|fd)?ignore|\.(editorconfig|npmrc|nvmrc|tool-versions|(python|node|ruby)-version)|package(-lock)?\.json|[jt]sconfig\.json|(pyproject|uv|Cargo)\.toml|pyvenv\.cfg|go\.(mod|work))$/;

/** The names of files in which a hook keeps its own records, as opposed to rules that the user wrote. */
export const STATE_PATH =
  /(?<![a-z])(logs?|jsonl|state|count(er)?s?|cache|lock|pid|sessions?|stats|metrics|history|tmp)(?![a-z])/i;

/** The remainder of a killed watchdog, and the helper processes of common tools. */
export const ROUTINE_PROCESS =
  /^(\S*\/)?(sleep [\d.]+[smh]?$|esbuild --service|git (fsmonitor--daemon|maintenance|gc)\b)/;

/** The sockets of libc's name services and of syslog. */
export const ROUTINE_SOCKET = /\/(nscd|\.nscd_socket|systemd|sss|avahi-daemon|nslcd)(\/|$)|^\/dev\/log$/;

/** Whether tools look up `homePath`, which is relative to HOME, whenever they start. */
export function isToolPath(homePath: string): boolean {
  return (
    TOOL_CONFIG.test(homePath) ||
    TOOL_RECORDS.test(homePath) ||
    PACKAGE_DIRECTORIES.some((name) => `${homePath}/`.startsWith(name))
  );
}

/** Whether `path` is what a search through the ancestors of one of `startPaths` looks for. */
export function isAncestorLookup(path: string, startPaths: readonly string[]): boolean {
  const match = ANCESTOR_LOOKUP.exec(path);
  return match !== null && startPaths.some((start) => start.startsWith(path.slice(0, match.index + 1)));
}
