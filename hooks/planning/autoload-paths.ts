// Paths from which programs implicitly load code, or configuration that references code. A trailing slash marks a
// directory.

export const PYTHON_USER_LIBRARY = ".local/lib/";

/** The paths that `prepare` writes, relative to HOME. */
export const PREPARED_PATHS = [".npm/", ".npmrc", ".cache/uv/", ".config/uv/", ".local/share/uv/"];

/** Installed packages and package caches, relative to HOME. */
export const PACKAGE_PATHS = [
  ...PREPARED_PATHS,
  PYTHON_USER_LIBRARY,
  ...[".local/bin/", "node_modules/", ".node_modules/", ".node_libraries/", ".venv/", "go/", "perl5/", "R/"],
  ...[".bun/", ".deno/", ".yarn/", ".gem/", ".bundle/", ".luarocks/", ".cargo/", ".rustup/", ".m2/", ".gradle/"],
  ...["pnpm", "gem", "mise", "pipx", "virtualenv"].map((name) => `.local/share/${name}/`),
  ...["pip", "pypoetry", "pre-commit", "go-build", "deno", "node", "pnpm", "yarn"].map((name) => `.cache/${name}/`),
];

/** All autoload paths that are relative to HOME. */
export const HOME_PATHS = [
  ...PACKAGE_PATHS,
  ...[".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".kshrc"],
  ...[".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".cshrc", ".tcshrc"],
  ...[".jq", ".curlrc", ".wgetrc", ".sqliterc", ".psqlrc", ".hgrc", ".gemrc", ".Rprofile", ".Renviron"],
  ...[".bunfig.toml", ".pydistutils.cfg", ".pylintrc", ".mypy.ini", ".shellcheckrc", ".config/curlrc"],
  ...[".pip/", ".ssh/", ".docker/", ".kube/", ".aws/", ".pyenv/", ".rbenv/", ".asdf/", ".nvm/", ".volta/"],
  ...["git", "gh", "go", "pip", "pnpm", "mise", "fish", "powershell", "direnv", "ruff", "mypy"].map(
    (name) => `.config/${name}/`,
  ),
];

/** Compilation caches, relative to /tmp. */
export const TMP_PATHS = [
  "node-compile-cache/",
  `tsx-${process.getuid?.()}/`,
  `v8-compile-cache-${process.getuid?.()}/`,
];

/** Paths that programs look up in every ancestor of a script or of the working directory. */
export const ANCESTOR_PATHS = [
  ...["node_modules/", "package.json", "tsconfig.json", "deno.json", ".yarnrc", ".yarnrc.yml"],
  ...[".venv/", "pyproject.toml", "uv.toml", ".python-version", "Gemfile", ".ruby-version", "go.work"],
  ...[".tool-versions", "mise.toml", ".mise.toml", "rust-toolchain.toml", ".cargo/"],
];
