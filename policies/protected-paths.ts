import { compileGlobs, expandBraces } from "../system/glob.ts";

/**
 * Globs for the last segments of the paths that a program later loads or executes with the user's authority, without the
 * user asking to run them. A directory is protected with its content. The supported agents' definitions add theirs.
 */
const PROTECTED_PATHS = {
  git: [".git", ".gitconfig", ".githooks", ".git-hooks"],
  gitHookManagers: [
    "{.husky,.huskyrc,.huskyrc.*,husky.config.*}",
    "{,.}lefthook{,-local}.{yml,yaml,toml,json,jsonc}",
    "{.lefthook,.lefthook-local,.config/lefthook{,-local}.*}",
    "{.pre-commit-config.{yaml,yml},prek.toml,.overcommit.yml,captainhook.json,grumphp.yml,hk.pkl}",
    "{,.}simple-git-hooks.{js,cjs,mjs,json}",
    "{.lintstagedrc,.lintstagedrc.*,lint-staged.config.*,.cargo-husky,{,.}rusty-hook.toml}",
  ],
  shells: [
    "{.envrc,.envrc.{local,private},.direnv,.autoenv,.autoenv.zsh,.autoenv_leave.zsh,.rvmrc}",
    "{{,.}mise{,.local}.toml,.config/mise.toml,.mise/config.toml,.rtx.toml}",
    "{.bashrc,.bash_profile,.profile,.zshrc,.zshenv,.zprofile,.gdbinit,.lldbinit,.Rprofile}",
  ],
  editors: [
    ".vscode/{tasks,settings,launch,mcp,extensions}.json",
    "{*.code-workspace,.zed/{tasks,settings,debug}.json,.helix/{config,languages}.toml,*.sublime-project}",
    ".idea/{workspace.xml,watcherTasks.xml,startup.xml,externalDependencies.xml,runConfigurations,tools}",
    "{.nvim.lua,.nvimrc,.exrc,.vimrc,.lvimrc,.lazy.lua,.dir-locals.el,.dir-locals-2.el}",
  ],
  devContainers: ["{.devcontainer,.devcontainer.json,.gitpod.yml,.replit,.idx/dev.nix}"],
  otherAgents: [
    ".cursor/{hooks.json,hooks,mcp.json,environment.json,cli.json,worktrees.json}",
    "{.windsurf/hooks.json,.clinerules/hooks,.roo/mcp.json,.kilocode/mcp.json,.kiro/{hooks,settings,agents}}",
    "{opencode.json,opencode.jsonc,.opencode/{plugin,plugins,tool,tools,opencode.json},.aider.conf.yml,{,.}crush.json}",
    "{.factory/{settings.json,mcp.json,hooks},.amazonq/{mcp.json,cli-agents},.continue/mcpServers}",
  ],
} as const;

/** Packages ship editor and hook config, which no program loads from these directories. */
export const DEPENDENCY_DIRECTORIES = ["node_modules", "site-packages", "dist-packages", "bower_components"];
const DEPENDENCY_PATH = new RegExp(`(^|/)(${DEPENDENCY_DIRECTORIES.join("|")})/`);

/** The globs of every protected path, at any depth. `agentPaths` are relative to a directory of a project. */
export function listProtectedGlobs(agentPaths: readonly string[]): string[] {
  return [...Object.values(PROTECTED_PATHS).flat(), ...agentPaths].map((glob) => `**/${glob}`);
}

/**
 * Returns a predicate for whether a path, relative to the project root, is protected or is below a protected directory.
 * The path need not exist.
 */
export function createProtectedPathMatcher(agentPaths: readonly string[]): (relativePath: string) => boolean {
  const pattern = compileGlobs(
    listProtectedGlobs(agentPaths)
      .flatMap(expandBraces)
      .flatMap((glob) => [glob, `${glob}/**`]),
  );
  return (relativePath) => !isDependencyPath(relativePath) && pattern.test(relativePath);
}

/** Whether a package manager owns `relativePath`. */
export function isDependencyPath(relativePath: string): boolean {
  return DEPENDENCY_PATH.test(relativePath);
}
